"""Detecting a broken pygame: pygame and pygame-ce share one folder, so removing either breaks the other."""

import importlib.util

from balance.errors import InputError


def require_whole() -> None:
    """Raise InputError if pygame's files are missing. This does not import pygame, which is slow."""
    spec = importlib.util.find_spec("pygame")
    if spec is None or spec.origin is None:
        raise InputError(
            "pygame is missing, as it is after pygame or pygame-ce is uninstalled beside the other. "
            "Run `pip uninstall pygame`, then `pip install --force-reinstall pygame-ce`."
        )
