"""The casual player's profile, which a result carries in an attribute when its own sits at the cap."""

import json

import xarray as xr

from balance import results

NAME = "casual"
_VARIABLES = ("score", "steps", "capped", "failed")


def as_attribute(played: xr.Dataset) -> dict[str, str]:
    """Return the attribute that holds a result of one agent, as the casual player, along one parameter."""
    (name,) = results.swept(played)
    rows = {variable: played[variable].values[0, 0].tolist() for variable in _VARIABLES}
    rows |= {"won": played["won"].values[0, 0].tolist()} if "won" in played else {}
    labels = {"agent": played["agent"].item(), "values": played[name].values.tolist()}
    return {NAME: json.dumps(labels | rows | {"doubts": results.doubts(played)})}


def beside(result: xr.Dataset) -> xr.Dataset | None:
    """Return that profile as a result; None if there is none, or it does not fit this result."""
    if NAME not in result.attrs or len(names := results.swept(result)) != 1:
        return None
    try:
        stored, dims = results.stored(result, NAME), (*results.SERIES, names[0], "episode")
        at = [stored["values"].index(value) for value in result[names[0]].values.tolist()]
        variables = {
            name: (dims, [[[stored[name][row] for row in at]]], result[name].attrs)
            for name in (*_VARIABLES, *{"won"} & stored.keys())
        }
        labels = {"agent": [stored["agent"]], "player": [NAME], names[0]: result[names[0]]}
        doubts = json.dumps(results.doubts(result) + stored.get("doubts", []))
        profile = xr.Dataset(variables, labels, result.attrs | {"doubts": doubts})
    except (KeyError, IndexError, TypeError, ValueError):
        return None
    return profile if stored["agent"] in result["agent"].values else None
