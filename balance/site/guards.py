"""Rate limits for visitors, and the content security policy for pages."""

import hashlib
from collections.abc import Callable
from typing import Any

from django.core.cache import cache

_POLICY = (
    "default-src 'none'; style-src 'self'; img-src 'self' data:; form-action 'self'; frame-ancestors 'none'"
)


def content_policy(get_response: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return middleware under which no page runs a script, loads from elsewhere, or is framed."""

    def respond(request: Any) -> Any:
        response = get_response(request)
        response["Content-Security-Policy"] = _POLICY
        return response

    return respond


def is_too_often(most: int, seconds: int, *what: str) -> bool:
    """Count one try under the key `what`. Return whether there were over `most` in a window of `seconds`."""
    cache.add(key := _key(what), 0, seconds)
    try:
        return bool(cache.incr(key) > most)
    except ValueError:  # its time ran out just now
        return False


def forget(*what: str) -> None:
    """Reset the count of tries under the key `what`."""
    cache.delete(_key(what))


def _key(what: tuple[str, ...]) -> str:
    return hashlib.sha256(repr(what).encode()).hexdigest()
