"""The `init` command for an unedited game: recording it, understanding it, and writing its spec."""

import itertools
import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from balance import files, kinds, progress
from balance.caveats import Caveat
from balance.caveats.wording import sentence, warn
from balance.errors import TRY_PLAINLY, BalanceError, InputError, OpenQuestion
from balance.files import outputs, recordings, toml_text
from balance.hosts.protocol import Host
from balance.hosts.recording import Outcome, Recording
from balance.hosts.spec import Project
from balance.isolation import child
from balance.params import Param
from balance.understanding.rules import Guesses
from balance.unedited import clip, load, questions, spec_text, view_picture
from balance.unedited.game import UneditedGame
from balance.workspace import Workspace

OWNER = outputs.Owner("init")  # of the page, and of a spec until someone edits it
_UNSTARTED = outputs.Owner("init, of a game that did not start")  # whose spec the next `init` replaces


@dataclass(frozen=True)
class Understood:
    """What `init` made of a game, and where its files are. If it could not be played, `failure` says why."""

    title: str
    spec: Path
    page: Path  # for the caller to write
    pictures: clip.Pictures
    failure: BalanceError | None = None
    picture: Path | None = None  # of what an agent sees
    recording: Path | None = None
    values: dict[str, Any] = field(default_factory=dict)  # as `spec_text.settled_values` gives them
    can_be_won: bool = False
    given: frozenset[str] = frozenset()  # the keys that the user's spec sets
    guesses: dict[str, str] = field(default_factory=dict)  # in words, by the key that corrects each
    evidence: dict[str, str] = field(default_factory=dict)
    questions: list[OpenQuestion] = field(default_factory=list)
    params: list[Param] = field(default_factory=list)  # the likely ones
    caveats: list[Caveat] = field(default_factory=list)


@child.closing()
def init(host: Host, out: Path | None, play: bool) -> Understood:
    """Understand a game, after a person has played it if `play` is set, and write its spec and picture.

    A spec that someone has edited is never replaced. It only gains the name of a new recording.
    """
    path = _spec_path(host.project, out)
    if play and not _is_spec(host.project) and is_spec_of(path, host.project):
        host = host_of(path)
    is_ours = _UNSTARTED.may_write(path) or (play and OWNER.may_write(path) and _is_spec(host.project))
    if not (is_ours or _is_spec(host.project)):
        again = f"Run `{shlex.join(['balance', 'init', str(path)])}` to check it, delete it"
        fix = again if is_spec_of(path, host.project) else "Delete it"
        raise InputError(f"{path} exists already. {fix}, or choose another --out.")
    picture = path.with_name(f"{path.stem}-sees.png")
    may_draw = not os.path.lexists(picture) or view_picture.is_ours(picture)
    if not (may_draw or _is_spec(host.project)):
        raise InputError(f"{picture} exists already. Delete it, or choose another --out.")
    page = OWNER.place(path.with_name(f"{path.stem}-understood.html"))
    files.require_writable(path if is_ours or play else page)

    caveats = []
    if play:
        caveats = _record(host, path, is_ours)
        host = host_of(path)
    project, folder = host.project, path.resolve().parent
    recording = path.parent / project.spec.recording if project.spec.recording else None
    try:
        game, guesses = load.examine(host)
    except BalanceError as failure:
        if is_ours and not play:  # the message may name a line to add to it
            outputs.write(path, spec_text.bare(project, folder), _UNSTARTED)
        opening = _drawn(Workspace.of(project.root), _opening, host)
        return Understood(project.name, path, page, opening, failure, recording=recording, caveats=caveats)
    if is_ours:
        outputs.write(path, spec_text.whole(game, guesses, folder, picture.name), OWNER)
    pictures = _drawn(game.workspace, clip.of_play, game)
    if pictures.sight and may_draw:
        files.write(picture, pictures.sight)
    if recording:
        _keep_findings(recording, game, guesses)
    caveats += [note for note in game.notes if note.kind != "guessed"]
    if pictures.problem:
        caveats.append(Caveat("no_pictures", problem=pictures.problem))
    warn(*caveats)
    asked = {question.key for question in guesses.questions}
    parts = load.guessed_parts(project, guesses)
    return Understood(
        title=game.title,
        spec=path,
        page=page,
        pictures=pictures,
        picture=picture if pictures.sight and may_draw else None,
        recording=recording,
        values=spec_text.settled_values(guesses),
        can_be_won=bool(game.endings.wins),
        given=frozenset(project.spec.model_fields_set),
        guesses={key: sentence(part) for key, part in parts.items() if key not in asked},
        evidence=guesses.evidence,
        questions=questions.listed(guesses),
        params=[game.param(name) for name in game.likely],
        caveats=caveats,
    )


def host_of(spec: files.PathLike) -> Host:
    """Return the host of a script or a spec that is known to be an unedited game's."""
    host = kinds.host_of(os.fspath(spec))
    assert host is not None
    return host


def default_spec(project: Project) -> Path:
    """Return where a game's spec is written if the user does not say."""
    return Path(f"{files.safe_name(project.name)}.toml")


def is_spec_of(path: Path, project: Project) -> bool:
    """Return whether there is a sound spec at `path` that runs this game's file."""
    try:
        host = kinds.host_of(str(path)) if path.is_file() else None
    except InputError:
        return False
    return host is not None and host.project.path == project.path


def _is_spec(project: Project) -> bool:
    return project.reference.lower().endswith(".toml")


def _spec_path(project: Project, out: Path | None) -> Path:
    if _is_spec(project):
        path = Path(project.reference).expanduser()
        if out and out.resolve() != path.resolve():
            raise InputError(f"{path} is a spec already. Leave out --out, or give the game's own file.")
        return path
    path = out or default_spec(project)
    if path.suffix.lower() != ".toml":
        raise InputError(f"A spec is a TOML file, so '{path}' should end in .toml.")
    return path


def _record(host: Host, spec: Path, is_ours: bool) -> list[Caveat]:
    """Let a person play, save the recording under a free name beside the spec, and name it in the spec."""
    from balance.interactive import recorder

    stems = itertools.chain([spec.stem], (f"{spec.stem}-{number}" for number in itertools.count(2)))
    names = (spec.with_name(stem + recordings.SUFFIX) for stem in stems)
    path = next(itertools.filterfalse(os.path.lexists, names))
    files.require_writable(path)
    progress.listener().say("Play one game, from the title to its end, with every control. Then close it.")
    try:
        problem = recorder.record(host, path)
    finally:
        if path.exists():
            progress.listener().say(f"Recorded in {path}.")
            if is_ours:
                outputs.write(spec, spec_text.bare(host.project, spec.resolve().parent, path.name), OWNER)
            else:
                toml_text.set_key(spec, "recording", path.name)
    caveats = [Caveat("recording_cut_short", problem=problem)] if problem else []
    if not is_ours and (
        kept := [key for key in questions.EXAMPLES if key in host.project.spec.model_fields_set]
    ):
        caveats.append(Caveat("spec_outranks_recording", spec=spec, keys=kept))
    warn(*caveats)
    return caveats


def _keep_findings(path: Path, game: UneditedGame, guesses: Guesses) -> None:
    """Store in a recording what it settled and, once, its score: a replay after an edit may end otherwise."""
    before = Recording.read(path)
    outcome = before.outcome
    if outcome is None and guesses.recorded_game and not guesses.questions:
        score, seconds, won = guesses.recorded_game
        likely = (
            number for number in guesses.numbers if number.name in game.likely and not number.is_derived
        )
        values = {number.name: number.value for number in likely if isinstance(number.value, int | float)}
        outcome = Outcome(game=game.name, score=score, seconds=seconds, won=won, values=values)
    after = before.model_copy(update={"facts": guesses.recorded or before.facts, "outcome": outcome})
    if after != before:
        after.write(path)


def _opening(host: Host) -> clip.Pictures:
    child.allow(host.project.spec.timeout)
    return clip.Pictures(clip.opening(host))


def _drawn(workspace: Workspace, draw: Callable[..., clip.Pictures], *arguments: Any) -> clip.Pictures:
    """Return the pictures that `draw` makes in the game's process; none if the game hangs or dies there."""
    try:
        return child.call(workspace, draw, *arguments)
    except child.Lost as lost:
        return clip.Pictures(problem=f"Random play stopped: {lost}. {TRY_PLAINLY}")
