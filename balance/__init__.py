"""How hard is your game, for whom, and which values should ship? docs/python.md describes these names."""

from typing import TYPE_CHECKING, Any

from balance.errors import BalanceError, BalanceWarning, InputError, RunError
from balance.version import __version__

if TYPE_CHECKING:
    from balance.api import games, play, report, study, sweep, train, watch

__all__ = [
    "BalanceError",
    "BalanceWarning",
    "InputError",
    "RunError",
    "__version__",
    "games",
    "play",
    "report",
    "study",
    "sweep",
    "train",
    "watch",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'balance' has no attribute '{name}'")
    from balance import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
