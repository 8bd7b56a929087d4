"""The former name of `redirection.access`."""

from balance.isolation.redirection.access import READ, gate  # noqa: F401
