"""The user's files that an agent learnt from. They are listed in its folder, so that an edit is noticed."""

import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from balance import files
from balance.agents import folder
from balance.agents.agent import baseline
from balance.caveats import Caveat
from balance.envs.recipes import FileTerm, Recipe
from balance.evaluation import paths, provenance
from balance.evaluation.setup import Setup
from balance.game.protocol import Game, UserCode
from balance.isolation import recording
from balance.seeds import validation_seeds
from balance.workspace import listing
from balance.workspace.listing import Entry, Listing, Reader
from balance.workspace.uses import Edited

FORMAT_VERSION = 1
FILE = "files.json"
_TRIAL_STEPS = 60


def readers(game: Game, terms: Mapping[str, object]) -> dict[str, Reader]:
    """Each part of a training that is the user's code."""
    of_terms = [
        Reader(term.path.parent, term.workspace) for term in terms.values() if isinstance(term, FileTerm)
    ]
    found = {"terms": of_terms[0]} if of_terms else {}
    if game.workspace and isinstance(game, UserCode):
        found["game"] = Reader(game.root, game.workspace)
    return found


def so_far(game: Game, recipe: Recipe) -> Listing:
    """What a training has read. Terms that run beside a user's game count as a part of it."""
    inputs: Listing = {"game": provenance.of_game(game)} if isinstance(game, UserCode) else {}
    if terms := readers(game, recipe.user_terms).get("terms"):
        if not game.workspace and (edits := recording.edited(terms.workspace)):  # they have no copy
            raise Edited.of(edits)
        inputs["terms"] = listing.entries(
            terms.workspace, [use for _, use in terms.workspace.reads], terms.root
        )
    return inputs


def merged(old: Listing, new: Listing) -> Listing:
    """The inputs of both. Raises Edited if they have two versions of a file."""
    if edits := [one for reader in new for one in listing.differing(old.get(reader, []), new[reader])]:
        raise Edited.of(listing.labels(edits))
    return {reader: listing.merged(old.get(reader, []), new.get(reader, [])) for reader in old | new}


def outdated(inputs: Listing, today: Mapping[str, Reader]) -> list[Entry]:
    """Those that have changed since, with today's digests."""
    return [one for name in today for one in listing.outdated(inputs.get(name, []), today[name])]


def unlisted(game: Game, path: Path) -> list[Caveat]:
    """A caveat for work in `path` that has no list of files, if the game is seen to read any data."""
    if isinstance(game, UserCode):
        paths.trial(Setup(game, baseline("random"), _TRIAL_STEPS), {}, validation_seeds(1))
    data = [one for one in provenance.of_game(game) if one.digest and not one.name.endswith(".py")]
    data = [one for one in data if one.how != "exists"]
    return [Caveat("files_unlisted", folder=path, file=data[0].label)] if data else []


def read(path: Path) -> Listing | None:
    """The inputs of the training in that folder; None if it has no list of them."""
    if not (path / FILE).is_file():
        return None
    try:
        return listing.parse((files.read_json(path / FILE, FORMAT_VERSION) or {}).get("files"))
    except ValidationError:
        raise folder.damaged(path, f"{FILE} cannot be read") from None


def is_listed(path: Path) -> bool:
    """Whether the list in that folder can tell of every edit."""
    return (listed := read(path)) is not None and listing.can_be_checked(listed)


def write(path: Path, inputs: Listing) -> None:
    """Add to the list in that folder. A resumed training may not read all that its first part did."""
    if inputs:
        table = {"format_version": FORMAT_VERSION, "files": merged(read(path) or {}, inputs)}
        files.write(path / FILE, json.dumps(table) + "\n")
