"""A person plays at the game's true speed, and each episode is recorded."""

import secrets
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from balance import builtin, files, kinds, progress, rng
from balance.agents.agent import Agent
from balance.agents.policy import Seat
from balance.builtin import levels
from balance.builtin.definition import Definition
from balance.envs.builtin_env import BuiltinEnv
from balance.errors import InputError
from balance.evaluation.simulator import policy_of
from balance.game.protocol import TakesInput
from balance.interactive import own_input, window
from balance.interactive.record import Playtest
from balance.interactive.replay import Ending
from balance.isolation import child
from balance.params import Values
from balance.seeds import MAX_SEED, require_episode_seed
from balance.training import lookup

_QUEUED_PRESSES = 3  # two quick turns within one step should both count, one after the other


class Keyboard:
    """Turns a person's key presses into a built-in game's actions."""

    def __init__(self, game: Definition) -> None:
        self._controls, self._style = game.drawing.CONTROLS, game.actions.controls
        self._presses: deque[int] = deque(maxlen=_QUEUED_PRESSES)
        self._held: list[int] = []
        self._last = 0

    def feed(self, events: Iterable[tuple[int, bool]]) -> None:
        """Record key events, each a key and whether it went down."""
        for key, is_down in events:
            if key in self._controls.keys or key in self._controls.also:
                self._held = [held for held in self._held if held != key]
                if is_down:
                    self._held.append(key)
                    self._presses.append(key)

    @property
    def was_pressed(self) -> bool:
        """Whether a key press is waiting to be turned into an action."""
        return bool(self._presses)

    def forget_presses(self) -> None:
        """Drop the key presses that have not been turned into actions."""
        self._presses.clear()

    def action(self) -> int:
        """Return the action for the next step, and use up the key press that it came from."""
        if self._controls.also:  # a key that was let go within the step still counts
            down = [*self._held, *self._presses]
            self._presses.clear()
            groups = (self._controls.keys, self._controls.also)
            return sum(next((group[key] for key in reversed(down) if key in group), 0) for group in groups)
        if self._presses:
            self._last = self._controls.keys[self._presses.popleft()]
            return self._last
        if self._style == "hold" and self._held:
            return self._controls.keys[self._held[-1]]
        return self._last if self._style == "steer" else 0


@child.closing()
def play(
    name: str,
    values: Mapping[str, Any],
    opponent: files.PathLike | None,
    seed: int | None,
    episodes: int | None,
    tester: str,
    out: files.PathLike | None,
) -> Path:
    """Let a person play in a window until they quit, and return the path of the CSV of their scores."""
    game = kinds.load(name)
    if not isinstance(game, TakesInput | Definition):
        raise InputError(
            f"Only pygame scripts and {', '.join(builtin.names())} can be played here. "
            "Play yours as you always do, and note the scores in a CSV file."
        )
    changes = game.checked(values)
    first = secrets.randbelow(MAX_SEED) if seed is None else require_episode_seed(seed)
    if episodes is not None and episodes < 1:
        raise InputError(f"episodes must be at least 1, not {episodes}.")
    lookup.require_opposable(game, opponent)
    rival = lookup.AgentFinder(game).opponent(opponent, game.scripted_agent()) if game.players == 2 else None
    if rival and rival.code:
        raise InputError("You can play against an agent folder, random or scripted, but not against code.")
    values = game.complete(changes) | ({"opponent": rival.name} if rival else {})
    playtest = Playtest(Path(out or files.RUNS / f"{game.name}-playtest.csv"), game, values, tester)
    seeds = range(first, first + (episodes or MAX_SEED))
    if isinstance(game, TakesInput):
        outcomes = own_input.episodes(game, changes, seeds)
    else:
        outcomes = _built_in_episodes(game, changes, seeds, rival)
    pool = game.levels_in(changes)
    for outcome in outcomes:
        level = {levels.NAME: pool[outcome["seed"] % len(pool)].name} if pool else {}
        playtest.append({**outcome, **level})
        progress.listener().say("Score {score:g} in {seconds:g} s ({cause}).".format(**outcome))
    return playtest.path


def _built_in_episodes(game: Any, changes: Values, seeds: range, rival: Agent | None) -> Iterator[Ending]:
    env = BuiltinEnv(game.name, "rgb_array", **changes)  # type: ignore[arg-type]

    def begin(number: int) -> None:
        env.reset(seed=number)
        if rival and rival.kind != "scripted":
            policy = policy_of(game, rival)
            policy.begin(Seat(env, number + rng.OPPONENT, 1))
            env.opponent = policy.act

    begin(seeds[0])
    env.step(0)  # the first step compiles the game, which would freeze the window at the first key
    keyboard = Keyboard(game)
    last: list[str] = []
    with window.opened(f"{game.title}: you play", env.surface().get_size(), "Run it on a desktop.") as screen:
        for number in seeds:
            begin(number)
            _wait_for_press(screen, env, keyboard, [*last, game.drawing.CONTROLS.hint, "Esc quits"])
            if screen.closed:
                break
            yield (outcome := _play_episode(screen, env, keyboard, number))
            last = [f"Last score: {outcome['score']:g}"]
            if screen.closed:
                break
            screen.show(env.surface(), f"Score: {outcome['score']:g}")
            time.sleep(own_input.REST_SECONDS)


def _wait_for_press(screen: window.Window, env: BuiltinEnv, keyboard: Keyboard, message: list[str]) -> None:
    frame = env.surface()
    keyboard.feed(screen.key_events())
    keyboard.forget_presses()
    while not (keyboard.was_pressed or screen.closed):
        screen.show(frame, *message)
        screen.wait(1 / 60)
        keyboard.feed(screen.key_events())


def _play_episode(screen: window.Window, env: BuiltinEnv, keyboard: Keyboard, seed: int) -> Ending:
    steps, info = 0, {}
    while env.is_running and not screen.closed:
        info = env.step(keyboard.action())[4]
        steps += 1
        if not screen.is_late or steps % 4 == 0:  # on a slow machine, frames are dropped and time is kept
            screen.show(env.surface())
        screen.wait(env.step_seconds)
        keyboard.feed(screen.key_events())
    seconds, cause = round(info["seconds"], 2), info.get("cause", "quit")
    return Ending(score=info["score"], steps=steps, seconds=seconds, cause=cause, seed=seed)
