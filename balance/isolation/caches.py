"""The former name of `leftovers.caches`."""

from balance.isolation.leftovers.caches import caches  # noqa: F401
