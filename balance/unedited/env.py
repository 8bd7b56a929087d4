"""A user's unmodified game, such as a pygame script, as a Gymnasium environment."""

import math
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from keyword import iskeyword
from typing import Any, NamedTuple, TypeVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from balance.game.places import NOWHERE, place_of
from balance.hosts import expressions, keys
from balance.hosts.frame import Frame, Input
from balance.hosts.protocol import Host, Launch, PixelsNeeded, Run
from balance.hosts.recording import Recording
from balance.seeds import RECORDED
from balance.understanding.recorded import Replaying
from balance.understanding.rules import WON, Rules
from balance.understanding.session import Session
from balance.understanding.trials import read_numbers
from balance.unedited import following, observation, view
from balance.unedited.surroundings import board_in
from balance.unedited.view import View

PATIENCE_SECONDS = 180  # of no gain in score or stage, after which a game that can be won is cut short
_STAGE_WORTH = 5.0  # of a stage or a win, in usual gains of the score
_BOARD_WORTH = 0.05  # of each position that is new to an episode, on a board that gives no points
_GROUND_WORTH = 1e-4  # of each place or position, which only breaks ties between agents
_PLACE_SQUARES = 4  # of the map, along a place's side; a larger place may lie on both sides of a wall
_Result = TypeVar("_Result")


class _Prepared(NamedTuple):
    """The observation encoder and other objects that environments of one game share, being slow to build."""

    rules: Rules
    launch: Launch
    encoder: observation.Encoder
    sorter: observation.Sorter
    space: Box


_prepared: list[_Prepared] = []  # only the last


def _prepare(rules: Rules) -> _Prepared:
    if not _prepared or _prepared[0].rules is not rules:
        encoder, side = observation.Encoder(rules), observation.PICTURE_SIDE
        space = Box(0, 255, (side, side, 3), np.uint8) if rules.pixels else Box(-1, 1, (encoder.size,))
        _prepared[:] = [_Prepared(rules, rules.launch(), encoder, observation.Sorter(rules), space)]
    return _prepared[0]


class UneditedEnv(gymnasium.Env[np.ndarray, Any]):
    """A Gymnasium environment that restarts a user's unmodified game for each episode.

    The reward is the score gained, in units of its usual gain, minus 1 for losing a life or the game.
    A new stage or a win adds to it.
    """

    action_space: gymnasium.spaces.Discrete[np.int64]
    session: Session | None = None
    has_stepped = False
    place = NOWHERE
    recorded_from: int | None = None  # as in `Guesses`
    frames_late = 0  # at the start of the next step, for which the last action is still held
    _mouse_at, _seed = (0, 0), 0

    def __init__(self, host: Host, rules: Rules, values: Mapping[str, Any], render: bool = False) -> None:
        """Make the environment. `values` maps a number's source position to the value that replaces it."""
        self.host, self.rules, self.values, self._renders = host, rules, values, render
        _, self._launch, self.encoder, self._sorter, self.observation_space = _prepare(rules)
        self._actions = list(map(keys.action, rules.actions))
        is_tap = bool(rules.board and rules.board.waits)
        self._frames = [keys.in_frames(action, rules.frames_per_step, is_tap) for action in self._actions]
        self.frames_to_press_in = rules.frames_per_step if rules.needs_timing else 1  # a click needs them all
        self._kinds = {kind.name.casefold(): at for at, kind in enumerate(observation.seen_kinds(rules))}
        is_open_ended = rules.can_be_won and rules.score != WON and host.project.spec.max_steps is None
        self._patience = PATIENCE_SECONDS if is_open_ended else math.inf
        self._draws, self._has_places = render, rules.has_places
        self._history: list[Callable[[], Any]] = []  # of the episode, for as long as drawing is skipped
        self.action_space = gymnasium.spaces.Discrete(len(rules.actions))
        self.frames_per_step = rules.frames_per_step
        self.step_seconds = rules.frames_per_step * rules.frame_seconds
        self._pictures: list[Any] = []  # before the last step and in each of its frames, if it renders
        self._usable = {key for words in (*rules.actions, *rules.aliases) for key in keys.action(words).held}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start the game anew, and play up to the first frame past its title screens."""
        self.close()
        self._seed = self._seed + 1 if seed is None else seed
        self._draws, self.has_stepped = self._renders, False
        return self._play(partial(self._start, self._seed))

    def _play(self, move: Callable[[], _Result]) -> _Result:
        """Call `move`, a reset or a step, and return its result.

        If the game reads pixels whose drawing was skipped for speed, replay the episode with drawing on and
        retry.
        """
        before = self._progress()
        try:
            result = move()
        except PixelsNeeded:
            history, self._draws = self._history, True
            self.close()
            for earlier in history:
                earlier()
            if self._progress() != before:  # it does not follow its seed
                raise
            result = move()
        if not self._draws:
            self._history.append(move)
        return result

    def _progress(self) -> object:
        if self.session is None:
            return None
        frame = self.session.run.frame
        return self.session.score, self.session.seconds, frame.texts, len(frame.things)

    def _start(self, seed: int) -> tuple[np.ndarray, dict[str, Any]]:
        launch = replace(self._launch, seed=seed, values=self.values, draws=self._draws or self.rules.draws)
        session = self.session = self._session(launch)
        with session.run as run:
            session.start()
        if self.rules.uses_mouse and run.frame.pointer == (0, 0):
            run.place_pointer((self.rules.size[0] // 2, self.rules.size[1] // 2))
        self._setbacks, self._progress_at, self._first_stage = 0, 0.0, session.stage
        self._ground: set[int] = set()
        self._nearest = self._first_nearness = self._nearness(session)
        self._time_steps(run.frame)
        self._pictures = []
        if self._renders:
            session.on_stop = self._take_picture
            self._take_picture()
        seen = self._first_observation(session)
        self._note_ground(session)
        return seen, self._info(session)

    def _first_observation(self, session: Session) -> np.ndarray:
        self.observer = observation.Observer(self.rules, self._sorter)
        self._mouse, self._held = keys.Mouse(self.rules.size), keys.Action()
        return self._observe(session, Run.frame, 1.0, 0)

    def _session(self, launch: Launch) -> Session:
        """Launch the game. The seed `RECORDED` follows the recording, until another action is taken."""
        project = self.host.project
        if launch.seed != RECORDED or self.recorded_from is None or not project.spec.recording:
            return Session(self.host.start(launch), self.rules)
        recording = Recording.read(project.spec_folder / project.spec.recording)
        inputs, began = list(recording.inputs()), self.recorded_from
        run = self.host.start(replace(launch, seed=recording.seed, pause_before=frozenset()))
        return Replaying(run, self.rules, inputs[:began], inputs[began:])

    def recorded_action(self) -> int | None:
        """Return the action that keeps to the designer's recorded game; None if this episode is not on it."""
        return (
            following.next_action(self.session, self.rules) if isinstance(self.session, Replaying) else None
        )

    def _time_steps(self, frame: Frame) -> None:
        """Set `step_seconds` from the game's frame rate, which may be swept or rise with the level."""
        rules, period = self.rules, self.host.frame_period
        usual, present = period(rules.tick_rate), period(frame.frame_rate)
        ratio = present / usual if usual and present else 1
        self.step_seconds = self.frames_per_step * (rules.frame_seconds * ratio)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Hold the action for `frames_per_step` frames."""
        if not 0 <= (action := int(action)) < (count := self.action_space.n):
            raise ValueError(f"the action {action} is not one of 0 to {count - 1}")
        self.has_stepped, frames_late, self.frames_late = True, self.frames_late, 0
        return self._play(partial(self._step, action, frames_late))

    def variable(self, name: str) -> float | None:
        """The current value of one of the game's numeric variables; None if it has no such variable."""
        assert self.session is not None
        if not all(part.isidentifier() and not iskeyword(part) for part in name.split(".")) or "__" in name:
            return None
        value = expressions.value(name, self.session.run.frame)
        return value if type(value) in (int, float) else None

    def _step(self, action: int, frames_late: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        session, rules = self.session, self.rules
        assert session is not None
        score, stage, self._pictures = session.score, session.stage, self._pictures[-1:]
        with session.run as run:
            seen = self._act(session, action, frames_late)
        self._time_steps(run.frame)
        gain = score - session.score if self.host.project.spec.lower_is_better else session.score - score
        has_advanced = session.stage > stage
        reward = (max(gain, 0) if has_advanced else gain) / rules.score_step  # a level may count from 0 again
        if (session.is_over and not session.has_won) or session.setbacks > self._setbacks:
            reward -= 1
        elif session.has_won or has_advanced:
            reward += 0 if rules.score == (WON if session.has_won else rules.stage) else _STAGE_WORTH
        self._setbacks, neared = session.setbacks, self._neared()
        if not session.is_over and (nearness := self._nearness(session)) > self._nearest:
            self._nearest = nearness
            reward += self._neared() - neared
        if gain > 0 or has_advanced:
            self._progress_at = session.seconds
        is_stuck = session.seconds - self._progress_at > self._patience and not session.is_over
        if self._note_ground(session) and rules.board and rules.score == WON:
            reward += _BOARD_WORTH
        return seen, reward, session.is_over, is_stuck, self._info(session)

    def _act(self, session: Session, action: int, frames_late: int) -> np.ndarray:
        """Play the frames of one step, and return the observation."""
        run, seconds = session.run, self.rules.frame_seconds
        if isinstance(session, Replaying):
            session.is_following = action == self.recorded_action()
        frames = [self._held] * frames_late + self._frames_of(action)[frames_late:]
        self._held = frames[-1]
        for chosen in frames:
            before = run.frame
            session.step(self._mouse.input_for(chosen, run.frame.pointer, seconds))
            if session.is_over:
                break
            seconds = (run.frame.now - before.now) / 1000 or seconds
            if self._renders:
                self._take_picture()
        return self._observe(session, before, seconds, action)

    def _note_ground(self, session: Session) -> bool:
        """Find the player's place, or the position on a board. Return whether it is new to this episode."""
        rules, known = self.rules, len(self._ground)
        if self._has_places and not session.is_over:
            where = [
                *self.view.avatar[: view.Y + 1].tolist(),
                *read_numbers(session.run.frame, rules.place[:2]),
            ]
            side = _PLACE_SQUARES * rules.square
            self.place = place_of(
                self.stages_gained(), tuple(at // side for at in where if math.isfinite(at))
            )
            self._ground.add(self.place)
        elif self._has_places and session.has_won:
            self.place = place_of(self.stages_gained())
        elif rules.board:
            self._ground.add(zlib.crc32(board_in(self.view.shown, rules).data))
        return len(self._ground) > known

    def _nearness(self, session: Session) -> float:
        name = self.rules.towards_win
        return read_numbers(session.run.frame, [name])[0] if name else math.nan

    def _neared(self) -> float:
        """Return how far the variable that leads to a win has risen, in fifths of its first value."""
        risen = (self._nearest - self._first_nearness) / max(abs(self._first_nearness) / 5, 1)
        return risen if math.isfinite(risen) else 0.0

    def stages_gained(self) -> float:
        """Return how many stages this episode has got through. A win counts as one."""
        assert self.session is not None
        return self.session.stage - self._first_stage + self.session.has_won

    def progress(self) -> float:
        """Return the worth of the stages, any win and the ground covered, in usual gains of the score."""
        covered = len(self._ground) if self.rules.can_be_won or self.rules.stage else 0
        neared = self._neared() / (self._neared() + 20)  # always less than a win
        return _STAGE_WORTH * self.stages_gained() + neared + _GROUND_WORTH * covered

    def _info(self, session: Session) -> dict[str, Any]:
        stage = {"stage": session.stage} if self.rules.stage else {}
        return {"score": session.score, **stage}

    def _frames_of(self, action: int) -> list[keys.Action]:
        """Return what to hold in each frame of a step, aiming at the nearest thing if the action says so."""
        chosen = self._actions[action]
        if not chosen.target:
            return self._frames[action]
        things = self.view.listed(self._kinds[chosen.target])
        if not len(things):
            return [chosen._replace(held=chosen.held - keys.BUTTONS)] * self.rules.frames_per_step
        place = round(things[0, view.X]), round(things[0, view.Y])
        return keys.in_frames(chosen._replace(position=place), self.rules.frames_per_step)

    def play_frame(self, held: frozenset[str], mouse: tuple[int, int]) -> tuple[float, float, bool]:
        """Play one frame of a human's input, and return the score, the seconds played and whether it is over.

        Keys that are not among the game's controls, such as cheat keys, are ignored.
        """
        session = self.session
        assert session is not None
        self._pictures = self._pictures[-1:]
        with session.run:
            moved, self._mouse_at = mouse != self._mouse_at, mouse  # the game may have put it elsewhere
            session.step(Input(held & self._usable, mouse if moved else None))
            if not session.is_over:
                self._take_picture()
        return session.score, session.seconds, session.is_over

    def _observe(self, session: Session, before: Frame, seconds: float, action: int) -> np.ndarray:
        run = session.run
        if self.rules.pixels:
            return run.thumbnail(observation.PICTURE_SIDE)
        self.observer.look(run, before, seconds, action)
        return self.encoder.encode(self.observer.view, action)

    @property
    def view(self) -> View:
        """The positions and velocities of the avatar and nearby objects, as encoded in the last observation.

        The next step overwrites them. They are not tracked if the agent observes pixels.
        """
        return self.observer.view

    def _take_picture(self) -> None:
        assert self.session is not None
        self._pictures.append(self.session.run.picture())

    def picture(self, frame: int) -> np.ndarray:
        """Return the pixels of frame number `frame` within the latest step.

        If the step ended before that frame, its final frame is returned.
        """
        return np.asarray(self._pictures[min(frame + 1, len(self._pictures) - 1)])

    def render(self) -> Any:
        """Return the pixels of the latest frame of play, or of the first frame after play ended."""
        return np.asarray(self._pictures[-1])

    def close(self) -> None:
        """Stop the game."""
        self._history = []
        if self.session:
            self.session.run.close()
            self.session = None
