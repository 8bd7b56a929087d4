"""The list of the user's files that a training read. It is kept in the agent's folder, to detect edits."""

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
from balance.isolation.redirection import recording
from balance.seeds import validation_seeds
from balance.workspace import listing
from balance.workspace.listing import Entry, Listing, Reader
from balance.workspace.uses import Edited

FORMAT_VERSION = 1
FILE = "files.json"
_TRIAL_STEPS = 60


def readers(game: Game, terms: Mapping[str, object]) -> dict[str, Reader]:
    """Return where the user's code runs during a training, so that the files it reads can be tracked.

    The result may have a `Reader` under "game", and one under "terms" for custom reward functions.
    """
    term = next((term for term in terms.values() if isinstance(term, FileTerm)), None)
    found = {"terms": Reader(term.path.parent, term.workspace)} if term else {}
    if game.workspace and isinstance(game, UserCode):
        found["game"] = Reader(game.root, game.workspace)
    return found


def so_far(game: Game, recipe: Recipe) -> Listing:
    """Return the user's files that the game and any custom reward functions have read so far."""
    inputs: Listing = {"game": provenance.of_game(game)} if isinstance(game, UserCode) else {}
    if terms := readers(game, recipe.user_terms).get("terms"):
        if not game.workspace and (edits := recording.edited(terms.workspace)):  # they have no copy
            raise Edited.of(edits)
        used = [use for _, use in terms.workspace.reads]
        inputs["terms"] = listing.entries(terms.workspace, used, terms.root)
    return inputs


def merged(old: Listing, new: Listing) -> Listing:
    """Return the union of two lists of files. Raises Edited if they hold different versions of a file."""
    if edits := [one for reader in new for one in listing.differing(old.get(reader, []), new[reader])]:
        raise Edited.of(listing.labels(edits))
    return {reader: listing.merged(old.get(reader, []), new.get(reader, [])) for reader in old | new}


def outdated(inputs: Listing, today: Mapping[str, Reader]) -> list[Entry]:
    """Return those of the files in `inputs` that have changed since they were listed, with new hashes."""
    return [one for name in today for one in listing.outdated(inputs.get(name, []), today[name])]


def unlisted(game: Game, path: Path) -> list[Caveat]:
    """Return a warning that edits to the game's data files may go unnoticed, or [] if it reads none.

    Call this when the agent in the folder `path` has no usable list of the files that its training read.
    """
    if isinstance(game, UserCode):
        paths.trial(Setup(game, baseline("random"), _TRIAL_STEPS), {}, validation_seeds(1))
    data = [one for one in provenance.of_game(game) if one.digest and not one.name.endswith(".py")]
    data = [one for one in data if one.how != "exists"]
    return [Caveat("files_unlisted", folder=path, file=data[0].label)] if data else []


def read(path: Path) -> Listing | None:
    """Return the saved list of the user's files that an agent's training read, or None if it has none."""
    if not (path / FILE).is_file():
        return None
    try:
        return listing.parse((files.read_json(path / FILE, FORMAT_VERSION) or {}).get("files"))
    except ValidationError:
        raise folder.damaged(path, f"{FILE} cannot be read") from None


def is_listed(path: Path) -> bool:
    """Return whether an agent's folder lists the files that its training read, well enough to spot edits."""
    return (listed := read(path)) is not None and listing.can_be_checked(listed)


def write(path: Path, inputs: Listing) -> None:
    """Record in the agent's folder, `path`, that its training also read the files in `inputs`."""
    if inputs:
        table = {"format_version": FORMAT_VERSION, "files": merged(read(path) or {}, inputs)}
        files.write(path / FILE, json.dumps(table) + "\n")
