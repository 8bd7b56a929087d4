"""Working out a game's rules on one screen that may be where it is played."""

import math

import numpy as np

from balance.hosts import keys
from balance.hosts.frame import Frame
from balance.understanding import counters, given, verify, words
from balance.understanding.controls import keyboard
from balance.understanding.controls.actions import MOVING_KEYS, Controls, given_actions
from balance.understanding.controls.pointer import add_pointer, leaving_buttons
from balance.understanding.counters import Counter, Counters
from balance.understanding.ending import probes
from balance.understanding.ending.assembly import Endings
from balance.understanding.ending.outcomes import is_reached
from balance.understanding.ending.resets import Resets
from balance.understanding.ending.stops import Stops
from balance.understanding.ending.wins import Wins
from balance.understanding.inputs import at_random, mouse_at
from balance.understanding.outline import Outline
from balance.understanding.rules import SECONDS, WON, Ending, Question, Sign
from balance.understanding.screens import Screen
from balance.understanding.things.avatar import find_avatar
from balance.understanding.things.view import add_view
from balance.understanding.trials import LEAST_FRAMES, Trial, all_blocks, all_variables, steady_blocks

_STEPS_A_SECOND = 15
_CONTINUOUS_SHARE = 0.1  # of frames; a score that rises in more has its step given per second
_MOST_POSITIONS, _MOST_TARGETS = 4, 3
_PLACE = words.Words(r"[xy]|pos\w*|col(umn)?|row|scroll")
_NOT_PLACE = words.Words(r"vel\w*|speed|dir\w*|change|acc\w*|move\w*|d|last|prev\w*|old")


class Proposal:
    """The rules that one screen suggests, with the evidence for them and the questions that remain."""

    def __init__(self, screen: Screen) -> None:
        self.screen, self._trials, self._spec = screen, screen.trials, screen.trials.project.spec
        self.questions: list[Question] = []
        self.evidence: dict[str, str] = {}
        self.signs: list[Sign] = []
        self.games: list[list[Frame]] = [screen.idle.frames]  # the frames of play of each trial
        self.is_the_game = self.score_rose = False
        self._trials.watched = []
        self._trials.update(start=screen.start, over=self._spec.over, won=self._spec.won)
        self._compare_pixels_if_need_be()
        self._add_timing()
        self._find_controls()
        if self._trials.rules.actions[1:]:
            self._find_the_rest()
        else:
            self._ask(
                "actions",
                "No key or click changed what it shows. What can a player press?",
                ("left", "right", "space"),
            )
        self.rules = self._trials.rules

    def _ask(self, key: str, question: str, *candidates: str | bool | tuple[str, ...]) -> None:
        if not any(asked.key == key for asked in self.questions):
            self.questions.append(Question(key=key, question=question, candidates=candidates))

    def _compare_pixels_if_need_be(self) -> None:
        """Compare whole pictures in a game that sets pixels, and draws no things."""
        trials, width = self._trials, self._trials.rules.size[0]
        trials.compares_pixels = False
        if not any(
            thing.colour and thing.width < width
            for frame in self.screen.idle.frames
            for thing in frame.things
        ):
            draws, trials.compares_pixels = trials.rules.draws, True
            trials.update(draws=True)
            by_pixels = Screen(trials, self.screen.start)
            trials.compares_pixels = any(
                by_pixels.shows_difference(by_pixels.trial(key), by_pixels.idle)
                and not self.screen.shows_difference(self.screen.trial(key), self.screen.idle)
                for key in by_pixels.keys_to_try[:6]
            )
            self.screen = by_pixels if trials.compares_pixels else self.screen
            trials.update(pixels=trials.compares_pixels, draws=draws or trials.compares_pixels)

    def _add_timing(self) -> None:
        trials, idle = self._trials, self.screen.idle
        frames = idle.frames[: max(self.screen.frames_of_play(idle), LEAST_FRAMES)]
        frame_ms = float(np.median(np.diff([frame.now for frame in frames]))) or 1000 / 60
        frames_per_step = self._spec.frames_per_step or max(round(1000 / frame_ms / _STEPS_A_SECOND), 1)
        trials.update(
            frame_seconds=round(frame_ms / 1000, 9),
            frames_per_step=frames_per_step,
            tick_rate=frames[min(5, len(frames) - 1)].frame_rate,
        )
        trials.measure_work(idle)

    def _find_controls(self) -> None:
        screen, trials = self.screen, self._trials
        self._outline = Outline(
            trials.code.blocks, screen.core, all_blocks([*screen.idle.opening, screen.idle.frames[0]])
        )
        self.controls = controls = Controls()
        if self._spec.actions is None:
            self.controls = controls = keyboard.find_keys(screen, self._outline)
        actions = controls.actions() if self._spec.actions is None else given_actions(self._spec.actions)
        self._moves = [action for action in actions if action in MOVING_KEYS]
        self._avatar = find_avatar(screen, self._moves)
        if self._spec.actions is None:
            self._ask_if_for_two()
            if not add_pointer(screen, self._outline, controls, self._avatar):
                question = (
                    "A click puts things in its world. Is that part of play, or a tool of its author's?"
                )
                self._ask(
                    "actions",
                    question,
                    actions[1:],
                    (*actions[1:], "click", "mouse left", "mouse right", "mouse up", "mouse down"),
                )
            actions = controls.actions()
        if "click" in actions and any(keys.action(action).direction != (0, 0) for action in actions):
            trials.update(keep_out=leaving_buttons(screen))
        self._set_actions(actions)
        if (
            self._avatar is None
            and any(keys.action(action).direction != (0, 0) for action in actions)
            and not self._moves
        ):
            self._avatar = find_avatar(
                screen,
                [
                    mouse_at(trials.rules.size, 1, 1),
                    mouse_at(trials.rules.size, 4, 1),
                    mouse_at(trials.rules.size, 1, 4),
                ],
            )
        if self._avatar is None and not controls.places:
            self._avatar = find_avatar(
                screen, [action for action in actions[1:8] if " " not in action and "+" not in action]
            )

    def _set_actions(self, actions: tuple[str, ...]) -> None:
        self._trials.update(actions=actions, aliases=tuple(self.controls.aliases))
        if self._spec.frames_per_step is None and any(keys.action(action).gesture for action in actions):
            self._trials.update(frames_per_step=max(self._trials.rules.frames_per_step, keys.GESTURE_FRAMES))

    def _ask_if_for_two(self) -> None:
        """Ask which keys are the player's, if the arrows move one thing and the letters another."""
        sides = [
            [key for key in self._moves if (key in keys.DIRECTIONS) == are_arrows]
            for are_arrows in (False, True)
        ]
        avatars = [find_avatar(self.screen, side) if len(side) > 1 else None for side in sides]
        if (
            avatars[0]
            and avatars[1]
            and math.dist(avatars[0].thing.centre, avatars[1].thing.centre) > max(avatars[0].thing.box[2:])
        ):
            question = "It seems to be for two players. Which keys are those of the one to be measured?"
            self._ask("actions", question, *(tuple([*side, *self.controls.buttons]) for side in sides))

    def _find_the_rest(self) -> None:
        trials, screen, spec = self._trials, self.screen, self._spec
        score = given.given_score(trials)
        self._choose_what_to_watch(score)
        taps = tuple(
            key
            for key in ("space", "return")
            if key in self.controls.undecided and key in trials.keys_to_try()
        )
        natural = self._play_long(taps)
        # Playing may have loaded more of the source.
        pressed = [frame.blocks for key in self._moves for frame in screen.trial(key).frames[1:3]]
        core = screen.core.intersection(*(trial.frames[1].blocks for trial in natural), *pressed)
        outline = self._outline = Outline(
            trials.code.blocks, core, all_blocks([*screen.idle.opening, screen.idle.frames[0]])
        )
        stops = Stops(trials, outline, core, [name for name in self._flags if counters.is_end_flag(name)])
        stops.learn(natural)
        forced = probes.play_probes(
            trials, outline, self._played(stops, natural), core, self._counter_names(stops, natural)
        )
        if (
            not forced
            and all(stops.first_stop(trial) == len(trial.frames) for trial in natural)
            and spec.over is None
        ):
            stops.learn(natural := self._play_long(taps, is_longer=True))
        stops.learn([probe.trial for probe in forced])
        self.games = [trial.frames[: stops.first_stop(trial)] for trial in natural]
        if spec.actions is None:
            played = all_blocks(frame for game in self.games for frame in game) | frozenset().union(
                *(all_blocks(screen.trial(key).frames[:3]) for key in screen.keys_to_try)
            )
            keyboard.add_late_keys(screen, outline, self.controls, played, stops.first_stop)
            self._set_actions(self.controls.actions())
        endings, numbers = self._find_endings(stops, natural, forced, score)
        self._choose_score(score, numbers, endings)
        short = [screen.idle, *(screen.trial(key) for key in self._moves)]
        add_view(
            trials,
            [*self.games, *(trial.frames[: screen.frames_of_play(trial)] for trial in short)],
            any(trial.redraws_everything for trial in natural),
            self._avatar,
        )
        self._add_targets()
        self._verify(stops, natural, endings)

    def _choose_what_to_watch(self, score: str | None) -> None:
        trials, screen = self._trials, self.screen
        inspect = all_variables
        variables = trials.inspect_start(inspect).inspected or {}
        variables = (
            trials.play(at_random(trials.rules.actions, 0, 0.5), inspect=inspect).inspected or {}
        ) | variables
        moved = [
            name
            for key in self._moves[:4]
            for name in screen.changed_variables(screen.trial(key), screen.idle)
        ]
        places = [
            name
            for name in dict.fromkeys(moved)
            if _PLACE(words.last_name(name)) and not _NOT_PLACE(name) and "]." not in name
        ]
        self._position = sorted(places, key=lambda name: not words.OWN_SIDE(name))[:_MOST_POSITIONS]
        watched = counters.variables_to_watch(variables, self._outline)
        self._flags = [name for name in watched if isinstance(variables[name], bool)]
        for key in ("over", "won", "stage"):
            if expression := getattr(self._spec, key):
                given.require_readable(trials, key, expression)
        named = [each for each in (score, self._spec.stage) if each and each not in (SECONDS, WON, "False")]
        trials.watched = list(dict.fromkeys([*watched, *self._position, *named]))

    def _play_long(self, taps: tuple[str, ...], is_longer: bool = False) -> list[Trial]:
        trials = self._trials
        played = probes.play_long(trials, taps, is_longer)
        natural = [trial for trial in played if len(trial.frames) >= LEAST_FRAMES]
        if not natural or all(trial.error for trial in played):
            what = f"{trials.project.name} failed in every trial game, the first with {played[0].error or 'an early exit'}"
            raise trials.failure(what, played[0])
        return natural

    def _played(self, stops: Stops, traces: list[Trial], more: int = 0) -> dict[Trial, int]:
        return {trial: min(stops.first_stop(trial) + more, len(trial.frames)) for trial in traces}

    def _counter_names(self, stops: Stops, natural: list[Trial]) -> set[str]:
        """Return the names of the counts whose changes are worth forcing, since play has not shown them."""
        numbers = Counters(self._trials, self._played(stops, natural), self._outline, set(self._flags))
        has_scored = numbers.points is not None and numbers.points.rises
        kinds = (words.STAGE, words.LIVES, *(() if has_scored else (words.SCORE,)))
        names = {
            each.name
            for each in numbers.variables
            if any(kind(each.name) for kind in kinds)
            and not words.NOT_THE_COUNT(each.name)
            and not words.OTHER_SIDE(each.expression)
        }
        return names | {each.name for each in numbers.counts if not numbers.points and not each.rises}

    def _find_endings(
        self, stops: Stops, natural: list[Trial], forced: list[probes.Probe], score: str | None
    ) -> tuple[Endings, Counters]:
        trials, spec = self._trials, self._spec
        lengths = self._played(stops, [*natural, *(probe.trial for probe in forced)], more=2)
        numbers = Counters(trials, lengths, self._outline, {*self._flags, *self._position})
        points, stage = numbers.points or next(iter(numbers.counts), None), numbers.stage
        if score is not None:
            points = given.counter_of(trials, score, lengths)
        if spec.stage is not None:
            stage = given.counter_of(trials, spec.stage, lengths)
        rival = numbers.rival_of(points) if points else None
        self._points, self._stage = points, stage
        title = self._title_blocks()
        ending = stops.ending(title).model_copy(
            update={
                "lives": (
                    *numbers.lives([points, stage, rival]),
                    *([f"-{rival.expression}"] if rival else []),
                ),
                "score_only_rises": bool(points and numbers.never_lowered(points)),
                "resume": ("space", "return", *(["click"] if trials.code.reads_buttons else [])),
            }
        )
        trials.update(
            score=points.expression if points else SECONDS,
            stage=stage and stage.expression,
            over=None,
            ending=ending,
        )
        given.name_blocks(trials)
        is_kept_score = points and (
            points is numbers.points or score or points.is_shown or self._outline.is_displayed(points.name)
        )
        endings = Endings(trials, self._outline, stops, natural, forced, points, stage)
        endings.find(
            Resets(trials, self._outline, lengths, points if is_kept_score else None, self._position)
        )
        if spec.won is None:
            wins = Wins(endings, rival)
            trials.update(won=wins.expression())
            self.questions += [each for each in wins.questions if getattr(spec, each.key) is None]
        endings.add_shortcut()
        self.signs = endings.signs() if spec.over is None else []
        if spec.over is not None:
            kept = Ending(
                playing=ending.playing[:1], lives=ending.lives, score_only_rises=ending.score_only_rises
            )
            trials.update(over=spec.over, ending=kept)
        given.name_blocks(trials)
        trials.update(
            title_blocks_differ=bool(self.screen.start and ending.playing)
            and title.isdisjoint(ending.playing[0])
        )
        if endings.choices and spec.actions is None:
            self.controls.choices = endings.choices
            self._set_actions(self.controls.actions())
        return endings, numbers

    def _title_blocks(self) -> frozenset[str]:
        """Return the blocks that run on the screens before play."""
        opening = self.screen.idle.opening
        return all_blocks(opening[:1]) | steady_blocks(opening[1:-2]) if self.screen.start else frozenset()

    def _choose_score(self, given_score: str | None, numbers: Counters, endings: Endings) -> None:
        trials, points, stage = self._trials, self._points, self._stage
        otherwise = stage.expression if stage else WON if trials.rules.can_be_won else SECONDS
        doubt = ""
        if given_score is None and numbers.points is None:
            if (
                points
                and otherwise != SECONDS
                and not (points.is_shown or self._outline.is_displayed(points.name))
            ):
                points = None
            if points and not (numbers.is_earned(points) or self._leads_to_win(points, endings)):
                has_others = len({each.steps.tobytes() for each in numbers.counts if each.is_shown}) > 1
                if otherwise != SECONDS and not points.is_shown:
                    points = None
                elif otherwise != SECONDS or has_others or not points.rises:
                    doubt = "It keeps no number that is called a score."
            if not points and numbers.names_unread_score():
                doubt = "Its code adds to a score, but that was not found in play."
            elif not points and otherwise == SECONDS and not self._is_about_surviving(endings):
                doubt = "It has no score, and trial play did not show that the aim is to survive."
        if doubt:
            counts = [each.expression for each in numbers.counts[:3]]
            choices = dict.fromkeys([*counts, otherwise, *([WON] if trials.rules.can_be_won else [])])
            self._ask("score", f"{doubt} What measures how well it was played?", *choices)
        score = given_score or (points.expression if points else otherwise)
        counter = points or (stage if stage and score == stage.expression else None)
        self.score_rose = counter is None or counter.rises
        trials.update(score=score, score_step=self._score_step(counter))

    def _leads_to_win(self, count: Counter, endings: Endings) -> bool:
        wins = (probe.block for probe, kind in endings.verdicts.items() if kind == "won")
        return any(
            is_reached(test, [count.name]) for block in wins for test in self._outline.facts[block].holds
        )

    def _is_about_surviving(self, endings: Endings) -> bool:
        moves_by_itself = not all(frame.is_still for frame in self.games[0][3:])
        idle_loses = len(self.games[0]) < len(endings.natural[0].frames)
        can_lose = "lost" in endings.verdicts.values() or self._spec.over is not None
        return idle_loses or (moves_by_itself and can_lose)

    def _score_step(self, score: Counter | None) -> float:
        if score is None:
            return 1.0
        natural = Counter(
            score.expression, {trial: values for trial, values in score.series.items() if not trial.forced}
        )
        gains = natural.steps[natural.steps > 0] if natural.rises else score.steps[score.steps > 0]
        if not len(gains):
            return 1.0
        is_continuous = natural.rises and len(gains) > _CONTINUOUS_SHARE * sum(map(len, self.games))
        return float(np.median(gains) / (self._trials.rules.frame_seconds if is_continuous else 1))

    def _add_targets(self) -> None:
        """Add actions that aim at or click on the nearest thing of a kind, now that the kinds are known."""
        rules, controls = self._trials.rules, self.controls
        seen = [kind for number, kind in enumerate(rules.kinds) if kind.slots and number != rules.avatar]
        if controls.aims:
            boxes: dict[tuple[str, str], set[object]] = {}
            for thing in (thing for frame in self.games[0] for thing in frame.things):
                boxes.setdefault(thing.call, set()).add(thing.centre)
            most = {
                kind.name: max(len(boxes.get((unit.site, unit.owner), ())) for unit in kind.units)
                for kind in seen
            }
            counts = {
                kind.name: max(
                    (
                        sum(t.call == (u.site, u.owner) for t in f.things)
                        for f in self.games[0][::30]
                        for u in kind.units
                    ),
                    default=0,
                )
                for kind in seen
            }
            moving = [name for name in most if most[name] > 2 * counts[name]]
            controls.targets = sorted(moving, key=lambda name: (not words.OTHER_SIDE(name), -most[name]))[
                :_MOST_TARGETS
            ]
        else:
            clicked = (
                kind
                for kind in seen
                if any(f"{unit.site} {unit.owner}" in controls.clicked_sites for unit in kind.units)
            )
            controls.targets = [kind.name for kind in clicked]
        if controls.targets and not rules.pixels:
            self._set_actions(controls.actions())

    def _verify(self, stops: Stops, natural: list[Trial], endings: Endings) -> None:
        rules, spec = self._trials.rules, self._spec
        fresh = verify.play_fresh(self._trials)
        started = [each for each in fresh if each]
        if len(started) < len(fresh) and spec.start is None:
            self._ask("start", "These presses start it on some seeds only. Which always do?", rules.start)
        ends_at_once = bool(started) and all(
            each.is_over and each.seconds < verify.AT_ONCE_SECONDS for each in started
        )
        if spec.over is None:
            if ends_at_once:
                self._ask(
                    "over",
                    "Every trial game seemed to end at once. When is it really over?",
                    *endings.candidates(),
                )
            elif not self.signs and not (rules.won and "won" in endings.verdicts.values()):
                self._ask("over", "It never ended in trial play. When is it over?", *endings.candidates())
            elif any(self._has_died_unnoticed(stops, trial) for trial in natural[1:]):
                self._ask(
                    "over",
                    "Its controls stop working with no sign of an ending. When is it over?",
                    *endings.candidates(),
                )
        has_end = bool(endings.verdicts) or len(self.games[0]) < len(natural[0].frames)
        has_points = self._points is not None and self._points.rises
        self.is_the_game = not ends_at_once and (
            has_end or has_points or spec.over is not None or (bool(self.signs) and not self._outline.facts)
        )

    def _has_died_unnoticed(self, stops: Stops, trial: Trial) -> bool:
        if (
            stops.first_stop(trial) < len(trial.frames)
            or not self._position
            or self._trials.rules.ending.longest_still
        ):
            return False
        places = trial.table[
            trial.later(len(trial.frames), -4) :,
            [self._trials.watched.index(name) for name in self._position],
        ]
        return bool((places == places[0]).all()) and stops.is_dead_at_end(trial)
