"""Finding and changing the numbers that a script keeps in a JSON, TOML or YAML file."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from balance.workspace import current

_SEPARATOR = "#"  # in a place, between the file and its keys
Keys = tuple[str, ...]


class _Format(NamedTuple):
    parse: Callable[[str], Any]
    write: Callable[[Any], str]


def _parse_yaml(text: str) -> Any:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(error) from None


def _write_yaml(table: Any) -> str:
    import yaml

    return yaml.safe_dump(table, sort_keys=False)


_FORMATS = {".json": _Format(json.loads, json.dumps), ".toml": _Format(tomllib.loads, tomli_w.dumps)}
_FORMATS |= dict.fromkeys((".yaml", ".yml"), _Format(_parse_yaml, _write_yaml))


def is_settings_file(path: str) -> bool:
    """Return whether a path ends in .json, .toml, .yaml or .yml."""
    return path.lower().endswith(tuple(_FORMATS))


def place_of(label: str, keys: Keys) -> str:
    """Return an identifier for the number at these nested keys in the settings file whose path is `label`."""
    return f"{label}{_SEPARATOR}{json.dumps(keys)}"


def numbers_in(text: str, suffix: str) -> Iterator[tuple[Keys, Any]]:
    """Yield (nested keys, value) for each number in a JSON, TOML or YAML text, skipping those in lists."""

    def within(value: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
        if isinstance(value, dict):
            for key in (key for key in value if isinstance(key, str)):
                yield from within(value[key], (*keys, key))
        elif keys and type(value) in (int, float, bool):
            yield keys, value

    return within(_FORMATS[suffix.lower()].parse(text), ())


def span_of(text: str, suffix: str, keys: Keys) -> tuple[int, int] | None:
    """Return the start and end, in a settings file's text, of the number at those keys; None if not found."""
    value = dict(numbers_in(text, suffix)).get(keys)
    for found in re.finditer(r"[-+]?\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d+)?", text):
        with suppress(ValueError):
            if float(found[0]) == value:
                other = f"{text[: found.start()]}{int(value == 0)}{text[found.end() :]}"
                if dict(numbers_in(other, suffix)).get(keys, value) != value:
                    return found.span()
    return None


def parts_of(place: str) -> tuple[str, Keys]:
    """Split a number's identifier, such as `config.json#["player", "speed"]`, into its file and its keys.

    The keys are empty for a number in Python code.
    """
    label, is_in_file, keys = place.partition(f"{_SEPARATOR}[")
    return label, tuple(json.loads(f"[{keys}")) if is_in_file else ()


def apply(root: Path, values: Mapping[str, Any]) -> None:
    """Write swept values into the game's settings files, in the private copy of its folder.

    `values` is keyed by each number's location. Those located in Python code are ignored.
    """
    edits: dict[str, list[tuple[Keys, str]]] = defaultdict(list)
    for place, value in values.items():
        label, keys = parts_of(place)
        if keys:
            edits[str(current.inside(root / label))].append((keys, json.dumps(value)))
    current.required().edit({path: _content(path, tuple(edits[path])) for path in edits})


@lru_cache(maxsize=100)
def _content(path: str, edits: tuple[tuple[Keys, str], ...]) -> bytes:
    """A settings file's bytes after `edits`, each of which is a number's keys and its value as JSON."""
    copy = current.required()
    text = copy.workspace.text(copy.real(path)).removeprefix("\ufeff")
    file_format = _FORMATS[Path(path).suffix.lower()]
    whole = file_format.parse(text)
    for (*outer, last), value in edits:
        table = whole
        for key in outer:
            table = table[key]
        table[last] = json.loads(value)
    return file_format.write(whole).encode()
