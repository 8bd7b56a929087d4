"""The result file: one NetCDF dataset with a record of every episode. docs/results.md is its schema."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from balance import command_line, files
from balance.errors import InputError, pick
from balance.methods import METHODS

FORMAT_VERSION = 2
MAX_EPISODES = 10_000_000
SERIES = ("agent", "player")
SAMPLE = "sample"
CASUAL = "casual"
# The variable that holds each field of the casual player's episodes.
CASUAL_VARIABLES = {field: f"casual_{field}" for field in ("score", "steps", "capped", "won")}

_VARIABLES = ("score", "steps", "seconds", "capped", "failed", "cause")
_LABELS = ("seed", "agent_digest", "player_limits", "player_calibration")
_JSON_ATTRIBUTES: dict[str, type] = {"swept": list, "warnings": list}
_JSON_ATTRIBUTES |= dict.fromkeys(("fixed", "parameters", "changed", "presets", "versions"), dict)
_RACE_WINNER_NAMES = ("auto", "ppo")
# For results that were stored without `doubts`: the warnings that withhold a verdict, and whom they name.
_DOUBTING_WORDS = re.compile(
    "means? little|does not clearly beat (?!random play \\()|trained on other rules|sees another game|"
    "did not keep|read once, on import|Search sees|uses the real clock: (?!.*(sleep|tick|wait|delay) \\()"
)
_NAMED_SERIES = re.compile(
    r"^As (?P<player>.+?), (?P<agent>.+?) does|^The profile of (?P<agent_>.+?) (?:may )?mean"
)
_ATTRIBUTES = ("game", "game_title", "max_steps", "evaluation_path", "command", "created")


def save(result: xr.Dataset, path: Path) -> None:
    """Write a sweep's result to a NetCDF file, and record the path in `result.encoding["source"]`."""
    encoding = {
        name: {"zlib": True, "complevel": 1, "shuffle": True}
        for name, variable in result.data_vars.items()
        if variable.dtype != object
    }
    # Built in memory: HDF5 does not survive a failed write to disk cleanly.
    files.write(path, bytes(result.to_netcdf(engine="h5netcdf", encoding=encoding)))
    result.encoding["source"] = str(path)


def load(path: Path) -> xr.Dataset:
    """Read a result file. Raises InputError if it is missing, damaged or from a later release."""
    if not path.is_file():
        raise InputError(f"There is no result file {path}. Give a .nc file that `balance sweep` wrote.")
    try:
        with xr.open_dataset(path, engine="h5netcdf", decode_timedelta=False, phony_dims="access") as stored:
            found = stored.attrs.get("format_version")
            version = int(found) if isinstance(found, np.integer) else found
            files.require_version(path, version, FORMAT_VERSION)
            if any(variable.size > MAX_EPISODES for variable in stored.variables.values()):
                raise InputError(f"{path} holds over {MAX_EPISODES:,} episodes, the limit. Sweep fewer.")
            result = stored.load()
    except InputError:
        raise
    except Exception as error:  # HDF5 reports damage as almost any kind of exception
        raise InputError(f"{path} is damaged, or is not a result. Run its sweep again.") from error
    result.encoding["source"] = str(path)
    return _checked(result, path)


def given(source: files.PathLike | xr.Dataset) -> xr.Dataset:
    """Return a validated sweep result, upgraded to the current format, from a Dataset or a file's path."""
    return _checked(source, "The Dataset") if isinstance(source, xr.Dataset) else load(Path(source))


def _checked(result: xr.Dataset, source: object) -> xr.Dataset:
    """Return the result in today's format. Raises InputError if a required part is missing."""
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
    return _with_casual_migrated(result) if CASUAL in result.attrs else result


def _with_casual_migrated(result: xr.Dataset) -> xr.Dataset:
    """Upgrade a version 1 result, which kept the casual player's episodes in a JSON attribute."""
    migrated = result.assign_attrs(format_version=FORMAT_VERSION)
    del migrated.attrs[CASUAL]
    try:
        old, (name,) = stored(result, CASUAL), swept(result)
        fields = {field: ((name, "episode"), old[field]) for field in CASUAL_VARIABLES if field in old}
        labels = {"agent": old["agent"], name: old["values"], "episode": np.arange(len(old["score"][0]))}
        played = xr.Dataset(fields, labels, {"doubts": json.dumps(old.get("doubts", []))})
        return with_casual(migrated, played.sel({name: result[name].values}))
    except (KeyError, IndexError, TypeError, ValueError):  # it was edited, or is of other values
        return migrated


def _has_whole_doubts(result: xr.Dataset) -> bool:
    try:
        return all(isinstance(doubt[key], str) for doubt in doubts(result) for key in ("text", "command"))
    except (KeyError, TypeError, ValueError):
        return False


def scored_by(result: xr.Dataset, metric: str) -> xr.Dataset:
    """Return the result with the variable `metric` as its score. Raises InputError if there is none."""
    own = result.drop_vars(CASUAL_VARIABLES.values(), errors="ignore")
    names = [str(name) for name, values in own.items() if values.dtype.kind in "fib" and name != "cause"]
    in_info = f"info.{metric.strip()}"
    name = pick("metric", in_info if in_info in names and metric not in names else metric, names)
    if name == "score":
        return result
    units = name.removeprefix("info.")
    attrs = {"units": units, "key": name, "only_rises": 0, "low": -np.inf, "high": np.inf}
    scored = own.assign(score=(result[name].dims, np.where(result["failed"], np.nan, result[name]), attrs))
    return scored.assign_attrs(maps="[]")  # the maps were chosen by the game's score


def with_casual(result: xr.Dataset, played: xr.Dataset) -> xr.Dataset:
    """Return the result with the casual player's episodes, `played`, added as `casual_score` and so on.

    If `played` has fewer episodes than the result, it is padded with NaN.
    """
    padded = played.reindex(episode=result["episode"].values)
    attrs = {"agent": played["agent"].item(), "doubts": played.attrs["doubts"]}
    variables = {
        name: (padded[field].dims, padded[field].values.astype(float), attrs if field == "score" else {})
        for field, name in CASUAL_VARIABLES.items()
        if field in played
    }
    return result.assign(variables)


def casual(result: xr.Dataset) -> xr.Dataset | None:
    """Return the casual player's episodes as a result of their own, or None if the result holds none."""
    fields = {name: field for field, name in CASUAL_VARIABLES.items() if name in result}
    about = result["casual_score"].attrs if "casual_score" in result else {}
    if about.get("agent") not in result["agent"].values.tolist() or len(swept(result)) != 1:
        return None
    played = result[list(fields)].rename(fields).dropna("episode", how="all")
    if not played.sizes["episode"]:
        return None
    for field in fields.values():
        # In the same memory order as any result, so that sums round alike.
        played[field] = played[field].astype(result[field].dtype, order="C").assign_attrs(result[field].attrs)
    played["failed"] = played["score"].isnull()
    played = played.expand_dims(agent=[about["agent"]], player=[CASUAL])
    played = played.assign_coords(result["agent"].sel(agent=[about["agent"]]).coords)
    return played.assign_attrs(doubts=json.dumps(doubts(result) + json.loads(about["doubts"])))


def doubts(result: xr.Dataset) -> list[dict[str, Any]]:
    """Return the reasons why a sweep's verdict is "cannot tell", such as an agent that plays badly.

    Each has a `text` and a `command` that may remove it, and may be limited to an `agent`, a `player` or a
    `span` of values.
    """
    if "doubts" in result.attrs:
        return list(stored(result, "doubts"))
    # An early result has only its warnings, so the doubts are recognised by their wording.
    train = command_line.on_same_game(result.attrs["command"], "train")
    found = []
    for text in filter(_DOUBTING_WORDS.search, stored(result, "warnings")):
        named = _NAMED_SERIES.search(text)
        limits = {key.rstrip("_"): name for key, name in named.groupdict().items() if name} if named else {}
        is_known = all(name in result[key].values for key, name in limits.items())
        found.append({"text": text, "command": train, **(limits if is_known else {})})
    return found


def stored(result: xr.Dataset, name: str) -> Any:
    """Return the value of an attribute that is stored as JSON text, since NetCDF has no nested attributes."""
    return json.loads(result.attrs[name])


def swept(result: xr.Dataset) -> list[str]:
    """Return the names of the swept parameters of a result or its summary."""
    if is_sampled(result):
        return [name for name in stored(result, "swept") if name in result.coords]
    dims = result["mean" if "mean" in result else "score"].dims
    return [str(name) for name in dims if name not in (*SERIES, "episode")]


def is_sampled(result: xr.Dataset) -> bool:
    """Return whether the sweep played sampled combinations of parameter values, rather than a full grid."""
    return SAMPLE in result.dims


def series_name(result: xr.Dataset, agent: str, player: str | None = None) -> str:
    """Return the label of an agent and player for tables, legends and sentences: "auto (DQN, casual)".

    The algorithm is named if training chose it from several. The player is left out if only the perfect
    player played, or if none is given.
    """
    details = []
    if agent in _RACE_WINNER_NAMES and "algorithm" in result.coords:
        algorithm = result["algorithm"].values[result["agent"].values == agent].item()
        if algorithm != agent and algorithm in METHODS:
            details.append(METHODS[algorithm])
    if player and (player != "perfect" or result.sizes["player"] > 1):
        details.append(player)
    return f"{agent} ({', '.join(details)})" if details else agent
