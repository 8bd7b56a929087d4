"""The former name of `leftovers.snapshot`."""

from balance.isolation.leftovers.snapshot import SNAPSHOT  # noqa: F401
