"""What differs between two results of one game by more than sampling error."""

import json
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import agent_spread, cell_changes, panel, support
from balance.caveats import Caveat
from balance.errors import InputError
from balance.params import Value
from balance.workspace import listing

_HOLM_ROUNDS = 3
_RETRAINED_APART = 1.5  # ratio of mean scores; two competent agents may differ by less
_RUN_THE_SAME = "Run the same sweep before and after the patch."


@dataclass(frozen=True)
class Changes:
    """The comparison of an old and a new result."""

    cells: pd.DataFrame  # a row per agent, player and cell that both results have
    shifts: pd.DataFrame  # a row per agent and player, over all their cells
    doubts: dict[tuple[str, str], list[Caveat]]  # by agent and player, one for each cell that has any
    detectable: dict[tuple[str, str], float]  # the share by which a typical cell must change for it to show
    parameters: list[str]
    paired: bool
    identical: bool  # episode for episode
    edits: dict[str, tuple[Value | None, Value | None]]  # fixed values, old and new; None is the default
    rules_changed: bool
    files_changed: list[str]  # among the files that the game read in both runs
    caveats: list[Caveat]  # on the comparison itself
    panel: list[str]  # the competent agents that both results have, if there are several
    panel_cells: pd.DataFrame  # those agents pooled, a row per player and cell; empty unless paired

    @property
    def changed(self) -> bool:
        """Whether results changed significantly, at any one setting of the parameters or pooled over all."""
        return bool(self.cells["changed"].any() or self.shifts["changed"].any())

    @property
    def is_edited(self) -> bool:
        """Whether the game's code, files or fixed values differ between the two results."""
        return bool(self.edits or self.rules_changed or self.files_changed)


def compare(old: xr.Dataset, new: xr.Dataset) -> Changes:
    """Test how two sweeps differ at the parameter values that both played, pairing by seed if possible."""
    _require_comparable(old, new)
    was, now = results.stored(old, "parameters"), results.stored(new, "parameters")
    edits = {name: (was.get(name), now.get(name)) for name in was | now if was.get(name) != now.get(name)}
    rules_changed = _differ(old.attrs.get("rules_digest"), new.attrs.get("rules_digest"))
    files_changed = listing.labels(listing.differing(_files(old, "game"), _files(new, "game")))
    bots_changed, stored = _bots_changed(old, new), [*_stored_doubts(new, old), *support.in_result(old)]
    all_cells = max(result["score"].size // result.sizes["episode"] for result in (old, new))
    old, new, paired = _aligned(old, new)
    identical = paired and all(
        np.array_equal(old[name], new[name].transpose(*old[name].dims), equal_nan=True)
        for name in ("score", "steps")
    )
    # An edit to names or comments leaves the trial episodes as they were too, observations and all.
    traces = _equal_traces(old, new)
    no_value_differs = all(None in pair for pair in edits.values())
    is_cosmetic = {"random, sorted", "long, sorted"} <= traces and no_value_differs
    is_same_game = identical and (is_cosmetic or not (edits or rules_changed or files_changed))
    caveats = _caveats(old, new, all_cells, bots_changed, rules_changed or bool(files_changed))
    if "random, sorted" in traces and not ("random" in traces or identical):
        caveats += [Caveat("observation_reordered", agent=name) for name in old["agent"].values.tolist()]
    found = _by_series(old, new, paired, None if is_same_game else stored + caveats)
    labels = {pair: dict(zip(results.SERIES, pair, strict=True)) for pair in found}
    tables = [pd.DataFrame(labels[pair] | dict(found[pair].cells)) for pair in found]
    members = [name for name in panel.members(old) if name in panel.members(new)]
    members = members if members[1:] else []
    return Changes(
        cells=pd.concat(tables, ignore_index=True),
        shifts=pd.DataFrame([labels[pair] | found[pair].shift for pair in found]),
        doubts={pair: found[pair].doubts for pair in found},
        detectable={pair: _typical_detectable(found[pair].cells) for pair in found},
        parameters=results.swept(old),
        paired=paired,
        identical=identical,
        edits=edits,
        rules_changed=rules_changed,
        files_changed=files_changed,
        caveats=caveats,
        panel=members,
        panel_cells=_panel_cells(old, new, members) if members and paired else pd.DataFrame(),
    )


def _by_series(
    old: xr.Dataset, new: xr.Dataset, paired: bool, caveats: list[Caveat] | None
) -> dict[tuple[str, str], cell_changes.SeriesChanges]:
    """Compare old and new results for each agent and player, with Holm's multiple-test correction."""
    pairs = list(product(*(old[dim].values.tolist() for dim in results.SERIES)))
    tests = cells = old["score"].size // old.sizes["episode"]
    for _ in range(_HOLM_ROUNDS):
        found = {}
        for agent, player in pairs:
            doubts_at = None if caveats is None else support.doubts_at(caveats, agent, player)
            before, after = (result.sel(agent=agent, player=player) for result in (old, new))
            found[agent, player] = cell_changes.compare(before, after, paired, tests, len(pairs), doubts_at)
        unchanged = cells - sum(each.cells.changed.sum() for each in found.values())
        if unchanged in (0, tests):
            break
        tests = unchanged
    return found


def _typical_detectable(cells: pd.DataFrame) -> float:
    cells = cells[cells.verdict != cell_changes.CANNOT_TELL]
    relative = (cells.detectable / cells.old.abs()).replace(np.inf, np.nan)
    return float(relative[relative > 0].median())


def _equal_traces(old: xr.Dataset, new: xr.Dataset) -> set[str]:
    before, after = (json.loads(result.attrs.get("traces", "{}")) for result in (old, new))
    return {name for name, _ in before.items() & after.items()}


def _stored_doubts(new: xr.Dataset, old: xr.Dataset) -> list[Caveat]:
    """Return the caveats saved in `new` that force a verdict of "cannot tell".

    If each result has just one agent, the caveats lose its name, so that they still apply if the names
    differ. The same goes for players.
    """
    lone = {dim for dim in results.SERIES if old.sizes[dim] == new.sizes[dim] == 1}
    return [
        Caveat(doubt.kind, **{key: fact for key, fact in doubt.facts.items() if key not in lone})
        for doubt in support.in_result(new)
    ]


def _panel_cells(old: xr.Dataset, new: xr.Dataset, members: list[str]) -> pd.DataFrame:
    dims = [dim for dim in old["score"].dims if dim not in ("agent", "episode")]
    before, after = (
        each["score"].sel(agent=members).transpose(*dims, "agent", "episode").values for each in (old, new)
    )
    change, low, high = agent_spread.of_agents(after - before)
    columns = {"change": change, "low": low, "high": high}
    coords = {name: old[name] for name in (*dims, *results.swept(old))}
    table = xr.Dataset({name: (dims, column) for name, column in columns.items()}, coords)
    return table.to_dataframe(dim_order=dims).reset_index()[["player", *results.swept(old), *columns]]


def _differ(old: object, new: object) -> bool:
    """Return whether two code hashes differ, ignoring the part that hashes files read during play."""
    return listing.core_of(str(old)) != listing.core_of(str(new))


def _files(result: xr.Dataset, reader: str) -> list[listing.Entry]:
    try:
        return listing.parse(json.loads(result.attrs.get("files", "{}"))).get(reader, [])
    except (ValueError, TypeError):
        raise InputError("A result's list of files is damaged. Run its sweep again.") from None


def _bots_changed(old: xr.Dataset, new: xr.Dataset) -> set[str]:
    """Return the agents, and any opponent, whose code or data files changed between the two results.

    Agents are named as in `old`.
    """
    before, after = ([f"agent {name}" for name in result["agent"].values] for result in (old, new))
    pairs = [(*before, *after)] if len(before) == len(after) == 1 else [(name, name) for name in before]
    pairs.append(("opponent", "opponent"))
    return {was for was, now in pairs if listing.differing(_files(old, was), _files(new, now))}


def _require_comparable(old: xr.Dataset, new: xr.Dataset) -> None:
    facts = {
        "games": (old.attrs["game"], new.attrs["game"]),
        "scores": (old["score"].attrs.get("key"), new["score"].attrs.get("key")),
        "step caps": (old.attrs["max_steps"], new.attrs["max_steps"]),
        "swept parameters": tuple(", ".join(sorted(results.swept(result))) for result in (old, new)),
        "samplers": (old.attrs.get("sampler"), new.attrs.get("sampler")),
    }
    for what, (before, after) in facts.items():
        if before != after:
            problem = f"The results have different {what} ({before} and {after})"
            raise InputError(f"{problem}, so they cannot be compared. {_RUN_THE_SAME}")


def _aligned(old: xr.Dataset, new: xr.Dataset) -> tuple[xr.Dataset, xr.Dataset, bool]:
    """Cut both results down to the parameter values they share, and say if episodes are paired by seed."""
    for dim in results.SERIES:
        if old.sizes[dim] == new.sizes[dim] == 1:
            new = new.assign_coords({dim: old[dim].values})
    old, new = xr.align(old, new, join="inner", exclude=["episode"])
    if results.is_sampled(old):
        same = np.all([old[name].values == new[name].values for name in results.swept(old)], axis=0)
        old, new = (result.isel({results.SAMPLE: same}) for result in (old, new))
    if empty := [str(dim) for dim, size in old["score"].sizes.items() if not size]:
        raise InputError(f"The results have no {empty[0]} in common. {_RUN_THE_SAME}")
    _, in_old, in_new = np.intersect1d(old["seed"].values, new["seed"].values, return_indices=True)
    if 2 * len(in_old) >= min(old.sizes["episode"], new.sizes["episode"]):
        return old.isel(episode=in_old), new.isel(episode=in_new), True
    return old, new.drop_isel(episode=in_new), False


def _caveats(
    old: xr.Dataset, new: xr.Dataset, all_cells: int, bots_changed: set[str], is_edited: bool
) -> list[Caveat]:
    """Return warnings about parameter values that only one result has, and agents or players that differ."""
    shared = old["score"].size // old.sizes["episode"]
    caveats = [Caveat("cells_not_shared", shared=shared, cells=all_cells)] if shared < all_cells else []
    for name in old["agent"].values.tolist():
        before, after = old.sel(agent=name), new.sel(agent=name)
        digests = before["agent_digest"].item(), after["agent_digest"].item()
        if _differ(*digests) or f"agent {name}" in bots_changed:
            if is_edited and _are_far_apart(before, after):
                caveats.append(Caveat("retrained", agent=name))
            else:
                flags = {"agent": before["agent_source"].item()} if "agent_source" in before.coords else {}
                caveats.append(Caveat("sides_differ", who=f"agent {name}", agent=name, flags=flags))
    for name in old["player"].values[old["player_limits"].values != new["player_limits"].values].tolist():
        caveats.append(Caveat("sides_differ", who=f"player {name}", player=name))
    opponents = old.attrs.get("opponent_digest"), new.attrs.get("opponent_digest")
    if _differ(*opponents) or "opponent" in bots_changed:
        caveats.append(Caveat("sides_differ", who="opponent"))
    return caveats


def _are_far_apart(before: xr.Dataset, after: xr.Dataset) -> bool:
    """Return whether both agents were trained, and their scores differ more than training seeds explain."""
    if "training_seed" not in before.coords or min(before["training_seed"], after["training_seed"]) < 0:
        return False
    low, high = sorted(abs(float(side["score"].mean())) for side in (before, after))
    return high > _RETRAINED_APART * low
