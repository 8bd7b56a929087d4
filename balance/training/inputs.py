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
    """Return the root and workspace of the user's code in a training, under the keys "game" and "terms"."""
    term = next((term for term in terms.values() if isinstance(term, FileTerm)), None)
    found = {"terms": Reader(term.path.parent, term.workspace)} if term else {}
    if game.workspace and isinstance(game, UserCode):
        found["game"] = Reader(game.root, game.workspace)
    return found


def so_far(game: Game, recipe: Recipe) -> Listing:
    """Return the user's files that the game and the reward terms have read so far."""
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
    """Return the listed files that have since changed, with today's digests."""
    return [one for name in today for one in listing.outdated(inputs.get(name, []), today[name])]


def unlisted(game: Game, path: Path) -> list[Caveat]:
    """Return a caveat that edits may go unnoticed in `path`, if the game reads any data file."""
    if isinstance(game, UserCode):
        paths.trial(Setup(game, baseline("random"), _TRIAL_STEPS), {}, validation_seeds(1))
    data = [one for one in provenance.of_game(game) if one.digest and not one.name.endswith(".py")]
    data = [one for one in data if one.how != "exists"]
    return [Caveat("files_unlisted", folder=path, file=data[0].label)] if data else []


def read(path: Path) -> Listing | None:
    """Return the list of files in an agent's folder, or None if it has no list."""
    if not (path / FILE).is_file():
        return None
    try:
        return listing.parse((files.read_json(path / FILE, FORMAT_VERSION) or {}).get("files"))
    except ValidationError:
        raise folder.damaged(path, f"{FILE} cannot be read") from None


def is_listed(path: Path) -> bool:
    """Return whether an agent's folder has a list of files that can reveal any edit."""
    return (listed := read(path)) is not None and listing.can_be_checked(listed)


def write(path: Path, inputs: Listing) -> None:
    """Add files to the list in an agent's folder. Those already listed stay, for a resumed training."""
    if inputs:
        table = {"format_version": FORMAT_VERSION, "files": merged(read(path) or {}, inputs)}
        files.write(path / FILE, json.dumps(table) + "\n")
