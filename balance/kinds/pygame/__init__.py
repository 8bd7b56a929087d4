"""A pygame script, played as its author wrote it. docs/pygame.md says how."""

from typing import Any

from balance.kinds import host_kind
from balance.kinds.pygame import spec


def _host(reference: str, score: str | None) -> Any:
    from balance.kinds.pygame.host import PygameHost

    return PygameHost(spec.read(reference, score))


KIND = host_kind(_host, spec.recognises, "a pygame script such as game.py")
