"""A site's options. They reach Django's settings and the worker through an environment variable."""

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
    """The description of the game that the site's pages show."""

    name: str = ""
    title: str = ""
    summary: str = ""
    spaces: str = ""
    observation_help: list[str] = Field(default_factory=list)
    actions: list[str] = Field(default_factory=list)
    no_sandbox: str = ""  # why this machine has no sandbox; empty if it has one


class Options(files.Spec):
    """The arguments of `balance serve`, which runs the tournament site."""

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
        """Return the validated options. Raises InputError for one that is out of bounds."""
        return files.validate(cls, {"game": game, "folder": out, **others}, "serve")

    @field_validator("url")
    @classmethod
    def _is_an_origin(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        is_origin = parts.scheme in ("http", "https") and parts.hostname and not parts.path.strip("/")
        if url is not None and not is_origin:
            raise InputError("Write it as https://league.example.org, with no path")
        return url and f"{parts.scheme}://{parts.netloc.lower()}"

    @property
    def home(self) -> Path:
        """The folder that holds the site's database and secret key."""
        return (self.folder or files.RUNS / f"{files.safe_name(self.about.name)}-site").resolve()

    @property
    def limits(self) -> Limits:
        """The sandbox's limits on a bot's time and memory, and the folders that are hidden from it."""
        return Limits(self.timeout, self.match_seconds, self.memory, (str(self.home), str(Path.cwd())))


@cache
def current() -> Options:
    """Return the options of the site that this process belongs to."""
    return Options.model_validate_json(os.environ[VARIABLE])
