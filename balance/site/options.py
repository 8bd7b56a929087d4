"""How a site is run. The server hands these to Django's settings and to its worker, in one variable."""

import os
from functools import cache
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from balance import files
from balance.errors import InputError
from balance.isolation.sandbox import Limits

VARIABLE = "BALANCE_SITE"
SECRET_FILE = "secret-key"
DATABASE_VARIABLE = "BALANCE_DATABASE_URL"


class About(files.Spec):
    """What pages say of the game."""

    name: str = ""
    title: str = ""
    summary: str = ""
    spaces: str = ""
    observation_help: list[str] = Field(default_factory=list)
    actions: list[str] = Field(default_factory=list)
    no_sandbox: str = ""  # why there is none, if there is none


class Options(files.Spec):
    """The arguments of `serve`."""

    game: str
    folder: Path | None = None
    port: int = Field(ge=0, le=65535)
    host: str = Field(min_length=1)
    url: str | None = None
    episodes: int
    timeout: float = Field(gt=0, le=600)
    match_seconds: float = Field(gt=0, le=3600)
    memory: int = Field(ge=300, le=10**6)
    about: About = About()

    @classmethod
    def of(cls, game: str, out: files.PathLike | None, others: dict[str, Any]) -> Self:
        """The options. Raises InputError for one that is out of bounds."""
        return files.validate(cls, {"game": game, "folder": out, **others}, "serve")

    @field_validator("url")
    @classmethod
    def _is_an_origin(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if url is not None and (
            parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/")
        ):
            raise InputError("Write it as https://league.example.org, with no path")
        return url and f"{parts.scheme}://{parts.netloc.lower()}"

    @property
    def home(self) -> Path:
        """Where the site keeps all that it has."""
        return (self.folder or files.RUNS / f"{files.safe_name(self.about.name)}-site").resolve()

    @property
    def limits(self) -> Limits:
        """What a bot may use."""
        return Limits(self.timeout, self.match_seconds, self.memory, (str(self.home), str(Path.cwd())))


@cache
def current() -> Options:
    """The options of the site that this process belongs to."""
    return Options.model_validate_json(os.environ[VARIABLE])
