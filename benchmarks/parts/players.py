"""What a player's limits cost on the compiled path."""

from functools import partial

from parts.common import THESIS_GAMES, play, print_table, rates

from balance import kinds
from balance.players import player
from balance.training import lookup


def steps_played(*arguments: object, **limits: float) -> int:
    return play(*arguments, 960, 3000, **limits)["steps"].sum()


def main() -> None:
    rows = []
    for game in map(kinds.load, THESIS_GAMES):
        (agent,) = lookup.AgentFinder(game, is_limited=True).agents(["ppo"])
        measured = rates(
            {name: partial(steps_played, game, agent, **player.load(name).limits) for name in player.PRESETS},
            3,
        )
        perfect = measured.pop("perfect")
        rows.append([game.name, f"{perfect:,.0f}", *(f"{rate / perfect:.2f}" for rate in measured.values())])
    print_table(["Game", "Perfect, steps/s", *(f"{name} ÷ perfect" for name in player.PRESETS[1:])], rows)
