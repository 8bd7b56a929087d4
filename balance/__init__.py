"""How hard is your game, for whom, and which values should ship? docs/python.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from balance.errors import BalanceError, BalanceWarning, InputError, RunError
from balance.version import __version__

if TYPE_CHECKING:
    from balance.api import (
        calibrate,
        check,
        clean,
        curriculum,
        diff,
        games,
        init,
        levels,
        parallel_env,
        play,
        predict,
        report,
        review,
        serve,
        show,
        solve,
        study,
        sweep,
        tournament,
        train,
        tune,
        watch,
    )
    from balance.envs.adapter import Adapter

__all__ = ["Adapter", "BalanceError", "BalanceWarning", "InputError", "RunError", "__version__"]
__all__ += ["calibrate", "check", "clean", "curriculum", "diff", "games", "init", "levels", "parallel_env"]
__all__ += ["play", "predict", "report", "review", "serve", "show", "solve", "study", "sweep", "tournament"]
__all__ += ["train", "tune", "watch"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'balance' has no attribute '{name}'")
    return getattr(import_module("balance.envs.adapter" if name == "Adapter" else "balance.api"), name)


def __dir__() -> list[str]:
    return __all__
