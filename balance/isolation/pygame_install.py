"""pygame and pygame-ce install into one folder, so removing either breaks the other."""

import importlib.util

from balance.errors import InputError


def require_whole() -> None:
    """Raise InputError if pygame's files are gone. It is not imported, which takes a while."""
    spec = importlib.util.find_spec("pygame")
    if spec is None or spec.origin is None:
        raise InputError(
            "pygame is missing, as it is after pygame or pygame-ce is uninstalled beside the other. "
            "Run `pip uninstall pygame`, then `pip install --force-reinstall pygame-ce`."
        )
