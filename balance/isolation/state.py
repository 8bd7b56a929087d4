"""The former name of `leftovers.state`."""

import sys

from balance.isolation.leftovers import state
from balance.isolation.leftovers.state import State  # noqa: F401

sys.modules[__name__] = state
