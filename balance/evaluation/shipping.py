"""Playing a batch of episodes on a worker, and sending the user's files to a cluster's machines."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from balance.errors import BalanceError, RunError
from balance.evaluation import paths, store
from balance.evaluation.scheduler import LONGEST_SECONDS, ChunkArguments
from balance.evaluation.setup import Played, Setup
from balance.workspace import Workspace, parcel
from balance.workspace.parcel import Parcel
from balance.workspace.uses import Read


class Outcome(NamedTuple):
    """What a worker sends back for one batch of episodes: the results or an error, and the files it read."""

    played: Played | BalanceError
    reads: Mapping[Read, str] = {}  # on a cluster, what the worker found in each file that it read
    parcels: int = 0  # how many parcels of files it had


class Shipment:
    """The user's files, packed for a cluster's machines. Any that prove to be missing are sent later."""

    def __init__(self, workspace: Workspace, share: Callable[[Any], Any]) -> None:
        self._workspace, self._share = workspace, share
        self._parcels: list[Parcel] = []
        self.references: list[Any] = []
        self._pack()

    def _pack(self) -> None:
        if packed := parcel.pack(self._workspace, self._parcels):
            self.references.append(self._share(packed))
            self._parcels.append(packed._replace(contents=packed.contents[:0].copy()))

    def was_complete(self, outcome: Outcome) -> bool:
        """Return whether the files that a worker read matched ours. If not, pack the missing ones."""
        answers = dict(outcome.reads)
        self._workspace.note(answers)
        if self._workspace.holds(answers):
            return True
        self._pack()
        if outcome.parcels == len(self._parcels):
            path = min(use.path for (_, use), seen in answers.items() if self._workspace.answer(use) != seen)
            raise RunError(
                f"The game reads {path}, which cannot be sent to a cluster. Move it into its folder."
            )
        return False


_unpacked: dict[tuple[str, int], Workspace] = {}


def play(setup: Setup, chunk: ChunkArguments, version: str | None = None, *parcels: Parcel) -> Outcome:
    """Play a batch of episodes in this process.

    On a cluster, `version` is a hash of the sender's balance source, which must match this machine's, and
    `parcels` hold the user's files.
    """
    if version and version != store.code_digest():
        raise RunError(
            "A machine of the cluster has another version of balance. Install this one on all of them."
        )
    if not parcels:
        return Outcome(paths.play(setup, *chunk, 2 * LONGEST_SECONDS))
    if (key := (parcels[0].origin.name, len(parcels))) not in _unpacked:
        _unpacked.clear()
        _unpacked[key] = parcel.unpack(parcels)
    workspace = _unpacked[key]
    try:
        played = play(replace(setup, sent=workspace), chunk).played
    except BalanceError as error:  # returned, since a missing file may be the cause
        played = error
    return Outcome(played, {read: workspace.answer(read[1]) for read in workspace.reads}, len(parcels))
