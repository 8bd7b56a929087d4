"""Where things that can be made again are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The user's cache folder for balance, or `BALANCE_CACHE`."""
    return Path(os.environ.get("BALANCE_CACHE") or platformdirs.user_cache_dir("balance"))
