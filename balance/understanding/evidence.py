"""Playing the test games from which a game's score and endings are worked out."""

from dataclasses import dataclass

from balance.hosts.frame import Frame
from balance.understanding import watch_list, words
from balance.understanding.controls.actions import Controls
from balance.understanding.counters import Counters
from balance.understanding.ending import probes
from balance.understanding.ending.probes import Probe
from balance.understanding.ending.stops import Stops
from balance.understanding.inputs import at_random, exactly
from balance.understanding.outline import Outline
from balance.understanding.screens import Screen
from balance.understanding.trials import LEAST_FRAMES, Trial, Trials, all_blocks, all_variables

_MOST_POSITIONS = 4
_PLACE = words.Words(r"[xy]|pos\w*|col(umn)?|row|scroll")
_NOT_PLACE = words.Words(r"vel\w*|speed|dir\w*|change|acc\w*|move\w*|d|last|prev\w*|old")


@dataclass
class Evidence:
    """The recorded test games from which a game's score and endings are worked out."""

    trials: Trials
    outline: Outline
    stops: Stops
    natural: list[Trial]  # in which nothing was forced; the first is idle
    probes: list[Probe]
    position: list[str]  # the watched variables that the controls move
    flags: list[str]  # the watched variables that are true or false

    @property
    def games(self) -> list[list[Frame]]:
        """The frames of each test game with no forced branch, up to where play first halts."""
        return [trial.frames[: self.stops.first_stop(trial)] for trial in self.natural]

    def lengths(self, more: int = 0) -> dict[Trial, int]:
        """Return each test game's number of frames before play first halts, plus up to `more` after that."""
        played = [*self.natural, *(probe.trial for probe in self.probes)]
        return {trial: min(self.stops.first_stop(trial) + more, len(trial.frames)) for trial in played}

    def counters(self) -> Counters:
        """Return the game's variables and on-screen numbers, with their values until play first halts."""
        return Counters(self.trials, self.lengths(more=2), self.outline, {*self.flags, *self.position})


def outline_of(screen: Screen, core: frozenset[str]) -> Outline:
    """Return an `Outline` of the game's loaded source. `core` names the code that runs in every frame."""
    return Outline(screen.trials.code.blocks, core, all_blocks([*screen.idle.opening, screen.idle.frames[0]]))


def gather(screen: Screen, controls: Controls, named: list[str], recorded: Trial | None) -> Evidence:
    """Play long test games, then short ones that each force a branch of code, and return them all.

    `named` has extra expressions whose values to record. `recorded` is a game that a person played.
    """
    trials = screen.trials
    variables = trials.inspect_start(all_variables).inspected or {}
    later = trials.play(at_random(trials.rules.actions, 0, 0.5), inspect=all_variables).inspected or {}
    variables = later | variables  # some are only made once play is under way
    watched = watch_list.variables_to_watch(variables, outline_of(screen, screen.core))
    position = _position_variables(screen, controls)
    trials.watched = list(dict.fromkeys([*watched, *position, *named]))
    natural = _play_long(screen, controls)
    pressed = [frame.blocks for key in controls.moves for frame in screen.trial(key).frames[1:3]]
    core = trials.common_part(screen.core, [*(trial.frames[1].blocks for trial in natural), *pressed])
    if recorded:
        natural.append(trials.play(exactly(recorded.inputs), after=(recorded, 0), things_from=None))
    flags = [name for name in watched if isinstance(variables[name], bool)]
    outline = outline_of(screen, core)
    evidence = Evidence(trials, outline, Stops(trials, outline, core, flags), natural, [], position, flags)
    evidence.stops.learn(natural)
    evidence.probes = probes.play_probes(
        trials, outline, evidence.lengths(), core, _worth_forcing(evidence.counters())
    )
    has_no_lead = not evidence.probes and not any(map(evidence.stops.has_stop, natural))
    if has_no_lead and trials.project.spec.over is None:
        evidence.natural = _play_long(screen, controls, is_longer=True)
        evidence.stops.learn(evidence.natural)
    evidence.stops.learn([probe.trial for probe in evidence.probes])
    return evidence


def _position_variables(screen: Screen, controls: Controls) -> list[str]:
    """Return the variables that are named as a position, and that the direction keys change."""
    moved = (
        name
        for key in controls.moves[:4]
        for name in screen.changed_variables(screen.trial(key), screen.idle)
    )
    places = [name for name in dict.fromkeys(moved) if _PLACE(words.last_name(name)) and not _NOT_PLACE(name)]
    own = [name for name in places if "]." not in name]
    return sorted(own, key=lambda name: not words.OWN_SIDE(name))[:_MOST_POSITIONS]


def _play_long(screen: Screen, controls: Controls, is_longer: bool = False) -> list[Trial]:
    """Play long test games, and return those that reached gameplay. Raises InputError if all of them fail."""
    trials = screen.trials
    taps = tuple(
        key for key in ("space", "return") if key in controls.undecided and key in trials.keys_to_try()
    )
    played = probes.play_long(trials, taps, is_longer)
    natural = [trial for trial in played if len(trial.frames) >= LEAST_FRAMES]
    failed = [trial for trial in natural if trial.error and screen.frames_of_play(trial) == len(trial.frames)]
    if not natural or (failed == natural and all(trial.error for trial in played)):
        first = played[0].error or "an early exit"
        raise trials.failure(
            f"{trials.project.name} failed in every trial game, the first with {first}", played[0]
        )
    return natural


def _worth_forcing(numbers: Counters) -> set[str]:
    """Return the names of the level, lives and score variables, so that code changing them can be forced.

    The score is left out if it already rose in ordinary play.
    """
    has_scored = numbers.points is not None and numbers.points.rises
    kinds = (words.STAGE, words.LIVES) if has_scored else (words.STAGE, words.LIVES, words.SCORE)
    named = {each.name for each in numbers.own if any(kind(each.name) for kind in kinds)}
    unseen = set() if numbers.points else {each.name for each in numbers.counts if not each.rises}
    return {name for name in named if not words.NOT_THE_COUNT(name)} | unseen
