"""The result file: one NetCDF dataset with a record of every episode. docs/results.md is its schema."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from balance import command_line, files
from balance.errors import InputError, pick

FORMAT_VERSION = 1
MAX_EPISODES = 10_000_000
SERIES = ("agent", "player")
SAMPLE = "sample"

_VARIABLES = ("score", "steps", "seconds", "capped", "failed", "cause")
_LABELS = ("seed", "agent_digest", "player_limits", "player_calibration")
_JSON_ATTRIBUTES: dict[str, type] = {"swept": list, "warnings": list}
_JSON_ATTRIBUTES |= dict.fromkeys(("fixed", "parameters", "changed", "presets", "versions"), dict)
_OF_THE_SCORE = ("casual", "maps")
_DOUBTING_WORDS = re.compile(
    "means? little|does not clearly beat (?!random play \\()|trained on other rules|sees another game|"
    "did not keep|read once, on import|Search sees|uses the real clock: (?!.*(sleep|tick|wait|delay) \\()"
)
_NAMED_SERIES = re.compile(
    r"^As (?P<player>.+?), (?P<agent>.+?) does|^The profile of (?P<agent_>.+?) (?:may )?mean"
)
_ATTRIBUTES = ("game", "game_title", "max_steps", "evaluation_path", "command", "created")


def save(result: xr.Dataset, path: Path) -> None:
    """Write a result, and note its file in `encoding["source"]`."""
    encoding = {
        name: {"zlib": True, "complevel": 1, "shuffle": True}
        for name, variable in result.data_vars.items()
        if variable.dtype != object
    }
    # Built in memory: HDF5 does not survive a failed write to disk cleanly.
    files.write(path, bytes(result.to_netcdf(engine="h5netcdf", encoding=encoding)))
    result.encoding["source"] = str(path)


def load(path: Path) -> xr.Dataset:
    """The result in a file. Raises InputError if it is missing, damaged or from a later release."""
    if not path.is_file():
        raise InputError(f"There is no result file {path}. Give a .nc file that `balance sweep` wrote.")
    try:
        with xr.open_dataset(path, engine="h5netcdf", decode_timedelta=False, phony_dims="access") as stored:
            files.require_version(path, _whole(stored.attrs.get("format_version")), FORMAT_VERSION)
            if any(variable.size > MAX_EPISODES for variable in stored.variables.values()):
                raise InputError(f"{path} holds over {MAX_EPISODES:,} episodes, the limit. Sweep fewer.")
            result = stored.load()
    except InputError:
        raise
    except Exception as error:  # HDF5 reports damage as almost any kind of exception
        raise InputError(f"{path} is damaged, or is not a result. Run its sweep again.") from error
    require_result(result, path)
    result.encoding["source"] = str(path)
    return result


def given(source: files.PathLike | xr.Dataset) -> xr.Dataset:
    """A result, or the one in a file."""
    if not isinstance(source, xr.Dataset):
        return load(Path(source))
    require_result(source, "The Dataset")
    return source


def require_result(result: xr.Dataset, source: object) -> None:
    """Raise InputError unless the Dataset has all that a result has."""
    missing = [name for name in ("format_version", *_ATTRIBUTES) if name not in result.attrs]
    missing += [name for name in (*_VARIABLES, *SERIES, *_LABELS) if name not in result.variables]
    for name, kind in _JSON_ATTRIBUTES.items():
        try:
            missing += [] if isinstance(stored(result, name), kind) else [name]
        except (KeyError, TypeError, ValueError):
            missing.append(name)
    if not missing and not _has_whole_doubts(result):
        missing.append("list of doubts")
    if not missing:
        sizes = result["score"].sizes
        missing += [f"{name} dimension" for name in (*SERIES, "episode") if not sizes.get(name)]
    if missing:
        raise InputError(f"{source} is not a whole result: it has no {missing[0]}. Run its sweep again.")


def _has_whole_doubts(result: xr.Dataset) -> bool:
    try:
        return all(isinstance(doubt[key], str) for doubt in doubts(result) for key in ("text", "command"))
    except (KeyError, TypeError, ValueError):
        return False


def scored_by(result: xr.Dataset, metric: str) -> xr.Dataset:
    """The result with another of its numbers as the score. Raises InputError if it has no such number."""
    names = [str(name) for name, values in result.items() if values.dtype.kind in "fib" and name != "cause"]
    in_info = f"info.{metric.strip()}"
    name = pick("metric", in_info if in_info in names and metric not in names else metric, names)
    if name == "score":
        return result
    attrs = {
        "units": name.removeprefix("info."),
        "key": name,
        "only_rises": 0,
        "low": -np.inf,
        "high": np.inf,
    }
    scored = result.assign(score=(result[name].dims, np.where(result["failed"], np.nan, result[name]), attrs))
    scored.attrs = {key: value for key, value in result.attrs.items() if key not in _OF_THE_SCORE}
    return scored


def doubts(result: xr.Dataset) -> list[dict[str, Any]]:
    """The reasons for which a result gives no verdict: each one's `text`, and any facts that limit it."""
    if "doubts" in result.attrs:
        return list(stored(result, "doubts"))
    # It was stored with its warnings alone.
    train = command_line.on_same_game(result.attrs["command"], "train")
    found = []
    for text in filter(_DOUBTING_WORDS.search, stored(result, "warnings")):
        named = _NAMED_SERIES.search(text)
        limits = {key.rstrip("_"): name for key, name in named.groupdict().items() if name} if named else {}
        is_known = all(name in result[key].values for key, name in limits.items())
        found.append({"text": text, "command": train, **(limits if is_known else {})})
    return found


def stored(result: xr.Dataset, name: str) -> Any:
    """An attribute that is kept as JSON, because NetCDF has no tables."""
    return json.loads(result.attrs[name])


def swept(result: xr.Dataset) -> list[str]:
    """The parameters that vary in a result or its summary."""
    if is_sampled(result):
        return [name for name in stored(result, "swept") if name in result.coords]
    return [str(name) for name in result["mean" if "mean" in result else "score"].dims if _is_swept(name)]


def is_sampled(result: xr.Dataset) -> bool:
    """Whether the result has samples in place of a grid."""
    return SAMPLE in result.dims


def series_name(result: xr.Dataset, agent: str, player: str) -> str:
    """The label of an agent and player: the agent alone if only the perfect player played."""
    return agent if result.sizes["player"] == 1 and player == "perfect" else f"{agent} ({player})"


def _is_swept(dimension: object) -> bool:
    return dimension not in (*SERIES, "episode")


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, np.integer) else value
