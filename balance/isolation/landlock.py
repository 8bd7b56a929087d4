"""The former name of `linux.landlock`."""

from balance.isolation.linux.landlock import unconfined  # noqa: F401
