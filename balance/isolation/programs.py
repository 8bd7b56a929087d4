"""The former name of `redirection.programs`."""

from balance.isolation.redirection.programs import started  # noqa: F401
