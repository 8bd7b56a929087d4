"""The former name of `redirection.recording`."""

from balance.isolation.redirection.recording import edited, recording  # noqa: F401
