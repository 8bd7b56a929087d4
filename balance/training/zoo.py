"""Reading RL Zoo's config.yml and args.yml. They are parsed as plain text, so nothing in them runs."""

import re
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from balance import files
from balance.errors import InputError, shorten
from balance.files import size_limits

CONFIG, _ARGUMENTS = "config.yml", "args.yml"
_MAX_BYTES, _MAX_FRAMES = 200_000, 1000
_TAG = "!!python/object/apply:collections.OrderedDict"
_KEYS = re.compile(r"^(normalize|frame_stack|env_wrapper|vec_env_wrapper|n_timesteps):", re.M)
_FROM_CALLBACK = re.compile(r"best_model|_\d+_steps")
_NULL = ("", "~", "null", "none")
_FALSE = (*_NULL, "false", "no", "off", "0")


class _TextLoader(yaml.BaseLoader):
    """A YAML loader that builds only strings, lists and dicts. A Python class becomes its name."""


_TextLoader.add_multi_constructor("tag:yaml.org,2002:python/name:", lambda _, name, __: name)


@dataclass(frozen=True)
class Config:
    """What RL Zoo's files say of how an agent was trained. The defaults are for an agent without them."""

    folder: Path | None = None
    normalises: bool | None = None  # observations; None if it does not say
    is_whole: bool = False  # as the Zoo saved it, so that what it leaves out was not used
    frames: int = 1
    wrappers: str = ""
    env_kwargs: Mapping[str, str] = field(default_factory=dict)  # the game's arguments, as text


def config_for(agent: Path) -> Config:
    """Return the config that belongs to an agent's zip. Raises InputError if it is damaged."""
    if (folder := _folder(agent)) is None:
        return Config()
    path = folder / CONFIG
    table = _table(path)
    arguments = _table(folder / _ARGUMENTS) if (folder / _ARGUMENTS).is_file() else {}
    wrappers = _wrappers(table.get("env_wrapper")) + _wrappers(table.get("vec_env_wrapper"))
    frames = table.get("frame_stack", "")
    if _is_among(frames, _FALSE):
        stack = next((entry for entry in wrappers if entry[0].endswith(".VecFrameStack")), None)
        frames = "1"
        if stack and isinstance(stack[1], dict) and set(stack[1]) == {"n_stack"}:
            frames = stack[1]["n_stack"]
            wrappers.remove(stack)
    if not (isinstance(frames, str) and re.fullmatch(r"[1-9]\d{0,3}", frames)) or int(frames) > _MAX_FRAMES:
        raise InputError(
            f"frame_stack in {path} is {reprlib.repr(frames)}. Make it a whole number up to {_MAX_FRAMES:,}."
        )
    named = (name + (f" {reprlib.repr(options)}" if options else "") for name, options in wrappers[:10])
    given = (source.get("env_kwargs") for source in (arguments, table))  # the command line's prevail
    env_kwargs = next((kwargs for kwargs in given if isinstance(kwargs, dict)), {})
    texts = {name: value for name, value in env_kwargs.items() if isinstance(value, str)}
    listed = shorten(", ".join(named), 200)
    return Config(folder, _normalises(table), "n_timesteps" in table, int(frames), listed, texts)


def _folder(agent: Path) -> Path | None:
    """Return the folder that holds the agent's config.yml, or None if there is not exactly one.

    RL Zoo saves ENV.zip, best_model.zip and checkpoints beside a folder ENV that holds the config. An agent
    that it has uploaded has all its files in one folder.
    """
    if (agent.with_suffix("") / CONFIG).is_file():
        return agent.with_suffix("")
    if (agent.parent / CONFIG).is_file() and _TAG in _text(agent.parent / CONFIG):
        return agent.parent
    # A project has configs of its own, and other agents have theirs.
    folders = [
        path.parent
        for path in agent.parent.glob(f"*/{CONFIG}")
        if _FROM_CALLBACK.search(agent.stem) or not Path(f"{path.parent}.zip").exists()
        if _TAG in (text := _text(path)) or _KEYS.search(text) or path.with_name(_ARGUMENTS).exists()
    ]
    return folders[0] if len(folders) == 1 else None


def _text(path: Path) -> str:
    try:
        return files.read_text(path, _MAX_BYTES)
    except InputError:  # the Zoo did not write it
        return ""


def _table(path: Path) -> dict[str, Any]:
    text = files.read_text(path, _MAX_BYTES)
    size_limits.check_yaml(path, text)
    try:
        tree = yaml.load(text, _TextLoader) or {}
        return tree if isinstance(tree, dict) else dict(tree[0])  # an OrderedDict is a list of pairs
    except (yaml.YAMLError, ValueError, TypeError, RecursionError):
        raise InputError(f"{path} is not as RL Zoo writes it. Restore it, or remove it.") from None


def _is_among(value: Any, words: tuple[str, ...]) -> bool:
    return isinstance(value, str) and value.casefold() in words


def _normalises(table: Mapping[str, Any]) -> bool | None:
    if "normalize" not in table:
        return None
    value = table["normalize"]
    if isinstance(value, dict):
        return not _is_among(value.get("norm_obs"), _FALSE)
    # The Zoo evaluates text, such as dict(norm_obs=False) or {'norm_obs': False}.
    is_off = isinstance(value, str) and re.search(r"""\bnorm_obs["']?\s*[=:]\s*(False|0)\b""", value)
    return not (is_off or _is_among(value, _FALSE))


def _wrappers(value: Any) -> list[tuple[str, Any]]:
    """Return each wrapper's name and options, from the wrapper entry of an RL Zoo config.

    The entry may be a name, a {name: options} dict, or a list of those.
    """
    wrappers: list[tuple[str, Any]] = []
    for entry in value if isinstance(value, list) else [value or ""]:
        if isinstance(entry, dict):
            wrappers += entry.items()
        elif not _is_among(entry, _NULL):
            wrappers.append((entry if isinstance(entry, str) else reprlib.repr(entry), None))
    return wrappers
