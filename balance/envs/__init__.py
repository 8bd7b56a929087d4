"""Games as Gymnasium environments. Importing this registers `balance/Flappy-v0` and its siblings."""

import gymnasium

from balance import builtin

for _name in builtin.names():
    gymnasium.register(
        f"balance/{_name.capitalize()}-v0", "balance.envs.builtin_env:BuiltinEnv", kwargs={"game": _name}
    )
