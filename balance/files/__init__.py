"""Reading users' files with clear errors, and writing files so that a failure never damages the old one."""

import json
import os
import re
import secrets
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from balance.errors import InputError, RunError, pick, shorten
from balance.files import size_limits

RUNS = Path("runs")
MAX_TEXT_BYTES = 1_000_000

PathLike = str | os.PathLike[str]
Item = TypeVar("Item")
Model = TypeVar("Model", bound=BaseModel)


class Spec(BaseModel):
    """The pydantic base for users' settings: keys match in any letter case, and unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        matched = {pick("key", key.replace("-", "_"), cls.model_fields): item for key, item in table.items()}
        if len(matched) < len(table):
            raise InputError("A key is given twice in different spellings. Keep one.")
        return matched


def dotted(table: Any, prefix: str = "") -> Any:
    """Return a table with nested keys joined by dots, since TOML reads `a.b = 1` as a nested table."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


ByName = Annotated[dict[str, Any], BeforeValidator(dotted)]


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return `base` updated with `changes`, recursively, so that changing one key keeps its siblings."""
    result = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_tables else value
    return result


def without_none(arguments: Mapping[str, Item | None]) -> dict[str, Item]:
    """Return the arguments whose value is not None."""
    return {name: value for name, value in arguments.items() if value is not None}


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's bytes. Raises InputError if it is unreadable or over `limit` bytes."""
    with _reading(path, limit):
        return path.read_bytes()


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Return a UTF-8 file's text. Raises InputError if it is unreadable or over `limit` bytes."""
    with _reading(path, limit):
        return path.read_text(encoding="utf-8-sig")


@contextmanager
def _reading(path: Path, limit: int) -> Iterator[None]:
    if "\0" in str(path):
        raise InputError(f"Cannot read {shorten(repr(str(path)))}: no file has such a name. Check the path.")
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit:,} bytes. Is it the right file?")
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {shorten(path, 300)}: {error.strerror}. Check the path.") from None


def read_json(path: Path, newest_version: int, limit: int = MAX_TEXT_BYTES) -> dict[str, Any] | None:
    """Return the JSON object in a file, or None if it holds none. A newer format version is refused."""
    text = read_text(path, limit)
    size_limits.check_json(path, text)
    try:
        table = json.loads(text)
    except json.JSONDecodeError:
        return None
    if isinstance(table, dict):
        size_limits.check_values(path, table)
        require_version(path, table.get("format_version"), newest_version)
        return table
    return None


def read_toml(path: Path) -> dict[str, Any]:
    """Return the table in a TOML file. Raises InputError if it is not valid."""
    text = read_text(path)
    size_limits.check_toml(path, text)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put text and ranges in straight quotes, "
            "and write decimals with a point, true and false in lower case, and paths with /."
        ) from None
    size_limits.check_values(path, table)
    return table


def validate(model: type[Model], data: Any, source: object) -> Model:
    """Return `data` as a `model`. Raises InputError with one line on the first problem, naming `source`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part) for part in first["loc"])
        message = first["msg"].removeprefix("Value error, ").rstrip(".")
        if first["type"] == "missing":
            raise InputError(f"{source} has no '{where}'. Add it.") from None
        raise InputError(f"{source}: {where + ': ' if where else ''}{shorten(message, 500)}.") from None


def read_spec(model: type[Model], path: Path, newest_version: int) -> Model:
    """Return a TOML file's table as a `model`. A newer format version is refused."""
    table = read_toml(path)
    for key, value in table.items():
        if key.casefold().replace("-", "_") == "format_version":
            require_version(path, value, newest_version)
    return validate(model, table, path)


def require_version(source: object, version: Any, newest: int) -> None:
    """Raise InputError if a stored format version is newer than this release can read."""
    if isinstance(version, int) and version > newest:
        raise InputError(
            f"{source} has format version {version}; this balance reads up to {newest}. Upgrade balance."
        )


def require_writable(path: Path) -> None:
    """Raise InputError if an output file could not be written. Call this before any long work."""
    try:
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only. Choose another output.")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        in_the_way = isinstance(error, FileExistsError | NotADirectoryError)
        reason = "a file stands where its folder should be" if in_the_way else error.strerror
        raise InputError(f"Cannot write {path}: {reason}. Choose another output.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which atomically replaces `path` if the block succeeds."""
    temporary = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        reason = shorten(error.strerror or error)
        raise RunError(
            f"Could not write {path}: {reason}. Fix that and run the same command again."
        ) from error


def write(path: Path, content: str | bytes) -> None:
    """Write a file atomically, so that a failure leaves the old one whole."""
    with replacing(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def beside(spec: Path, name: str) -> str:
    """Resolve `name` against the folder of the settings file `spec`, if it looks like a path."""
    if name[:4].lower() == "gym:":
        return name
    return str(spec.parent / name) if any(mark in name for mark in "./\\") else name


def safe_name(text: str) -> str:
    """Return `text` shortened and cleaned so that it can be part of a file name on any system."""
    return re.sub(r"[^\w.]+", "-", text)[:80]


def spreadsheet_text(text: str) -> str:
    """Return `text`, escaped if a spreadsheet would otherwise run it as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula else text
