"""Playing the user's code on a cluster, whose machines have only the files that are sent to them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from balance.errors import BalanceError, RunError
from balance.evaluation import store
from balance.evaluation.setup import Played, Setup
from balance.workspace import Workspace, parcel
from balance.workspace.parcel import Parcel
from balance.workspace.uses import Read

Outcome = tuple[
    Played | BalanceError, dict[Read, str], int
]  # with what was read, and how many parcels it had


class Shipment:
    """The parcels of one workspace. A file that a worker finds missing is taken here, and sent after."""

    def __init__(self, workspace: Workspace, share: Callable[[Any], Any]) -> None:
        self._workspace, self._share = workspace, share
        self._parcels: list[Parcel] = []
        self.references: list[Any] = []
        self._pack()

    def _pack(self) -> None:
        if packed := parcel.pack(self._workspace, self._parcels):
            self.references.append(self._share(packed))
            self._parcels.append(packed._replace(contents=packed.contents[:0].copy()))

    def was_whole(self, answers: dict[Read, str], parcels: int) -> bool:
        """Whether a worker found all that it read as it is here. If not, the next parcel has the rest."""
        self._workspace.note(answers)
        if self._workspace.holds(answers):
            return True
        self._pack()
        if parcels == len(self._parcels):
            path = min(
                use.path for (_, use), answer in answers.items() if self._workspace.answer(use) != answer
            )
            raise RunError(
                f"The game reads {path}, which cannot be sent to a cluster. Move it into its folder."
            )
        return False


_unpacked: dict[tuple[str, int], Workspace] = {}


def play_there(play: Callable[[Setup], Played], setup: Setup, version: str, *parcels: Parcel) -> Outcome:
    """What a worker does. An error is returned, since a missing file may be its cause."""
    if store.code_digest() != version:
        raise RunError(
            "A machine of the cluster has another version of balance. Install this one on all of them."
        )
    if not parcels:
        return play(setup), {}, 0
    if (key := (parcels[0].origin.name, len(parcels))) not in _unpacked:
        _unpacked.clear()
        _unpacked[key] = parcel.unpack(parcels)
    workspace = _unpacked[key]
    try:
        played: Played | BalanceError = play(replace(setup, sent=workspace))
    except BalanceError as error:
        played = error
    return played, {read: workspace.answer(read[1]) for read in workspace.reads}, len(parcels)
