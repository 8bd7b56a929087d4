"""Joining a Ray cluster that someone else started."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

from balance.cluster.local import keeping_sigterm_handler
from balance.errors import InputError, RunError, shorten

_CONNECT_SECONDS = 3.0
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\x00\x00\x00\x04\x00\x00\x00\x00\x00"
_ENVIRONMENT = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}


def require_reachable(address: str) -> None:
    """Raise InputError unless a Ray cluster answers at `address`. Ray itself would retry for minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise InputError(f"'{shorten(address)}' is not a Ray address. Write HOST:PORT or auto.")
    fix = "Check the address, and that the cluster is up."
    try:
        with socket.create_connection((host, port), _CONNECT_SECONDS) as connection:
            if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
                connection.sendall(_HTTP2_GREETING)
                if connection.recv(9)[3:4] != b"\x04":  # gRPC answers with its settings
                    raise InputError(f"What listens at {address} is not Ray. {fix}")
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"No Ray cluster answers at {address}: {reason}. {fix}") from None


@contextmanager
def joined(address: str) -> Iterator[None]:
    """Join the cluster at `address` for the length of the block."""
    with patch.dict(os.environ, _ENVIRONMENT):
        import ray

        if ray.is_initialized():
            raise InputError(
                "This program has already started or joined Ray. Leave out the address to use that."
            )
        try:
            with keeping_sigterm_handler():
                try:
                    ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
                except Exception as error:
                    raise RunError(
                        f"Could not join Ray at {address}: {shorten(error, 200)}. It needs the cluster's "
                        "RAY_AUTH_TOKEN, and the same versions of Ray and Python. Run it on one of the "
                        "cluster's machines."
                    ) from error
            yield
        finally:
            ray.shutdown()
