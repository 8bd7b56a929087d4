"""Packing the snapshot of the user's files, to send to cluster machines that share no disk with this one."""

from collections.abc import Sequence
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from balance.workspace.disk import Names
from balance.workspace.frozen import Origin
from balance.workspace.storage import Entry
from balance.workspace.workspace import Workspace


class Parcel(NamedTuple):
    """The user's cached files, packed for another machine, without contents that were sent earlier."""

    origin: Origin
    entries: dict[str, Entry]
    listings: dict[str, Names]
    project: list[str] | None
    in_place: list[str]
    places: dict[str, tuple[int, int]]  # where each file starts and ends in `contents`, by its digest
    contents: np.ndarray  # an array, which Ray shares among a machine's workers without copying it


def pack(workspace: Workspace, earlier: Sequence[Parcel]) -> Parcel | None:
    """Pack the user's cached files that the `earlier` parcels lack; None if there is nothing new."""
    with (log := workspace.log).locked():
        if earlier and earlier[-1][1:4] == (log.entries, log.listings, log.project):
            return None
        sent = {digest for parcel in earlier for digest in parcel.places}
        files = (entry for entry in log.entries.values() if entry.kind == "file")
        sizes = {file.value: file.size for file in files if file.value not in sent}
        ends = np.cumsum([0, *sizes.values()]).tolist()
        places, contents = dict(zip(sizes, pairwise(ends), strict=True)), np.empty(ends[-1], np.uint8)
        for digest, (start, end) in places.items():
            contents[start:end] = np.fromfile(workspace.storage.content(digest), np.uint8)
        tables = dict(log.entries), dict(log.listings), log.project, sorted(log.in_place)
        return Parcel(workspace.origin, *tables, places, contents)


def unpack(parcels: Sequence[Parcel]) -> Workspace:
    """Rebuild the snapshot of the user's files from parcels sent here. Any other file counts as absent."""
    last = parcels[-1]
    workspace = Workspace.create(last.origin._replace(is_sealed=True))
    for parcel in parcels:
        for digest, (start, end) in parcel.places.items():
            if not Path(workspace.storage.content(digest)).exists():
                workspace.storage.keep_stream(BytesIO(parcel.contents[start:end].tobytes()))
    workspace.log.add(
        **{name: getattr(last, name) for name in ("entries", "listings", "project", "in_place")}
    )
    return workspace
