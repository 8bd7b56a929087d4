"""Finding the code that runs only while the player has control, so that its stopping signals game over."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from balance.hosts import keys
from balance.hosts.frame import Frame, Input
from balance.hosts.protocol import Run
from balance.understanding.ending.evidence import NEVER, Evidence
from balance.understanding.ending.stops import Stop, Stops
from balance.understanding.inputs import holding, mouse_at
from balance.understanding.trials import all_blocks

_RESPONSE_SECONDS = 3.0  # long enough for an avatar to come back
_MOST_GROUPS_TESTED, _MOST_STOPS_TESTED, _MOST_KEYS_TESTED = 8, 2, 4
_THOROUGH_SHARE, _THOROUGH_FRAMES = 0.15, 5  # of the core's statements, missing from a stop's first frames


class Group(NamedTuple):
    """Code blocks that stop running at the same time, and when they first stop in each test game."""

    blocks: list[str]
    stops: list[Stop]


@dataclass
class PlayingBlocks:
    """Finds the code that runs only while the player has control.

    It replays test games to where some code stopped running, and checks whether keys still move the player.
    `avatar_of` gives the player's position in a frame.
    """

    evidence: Evidence
    stops: Stops
    title_blocks: frozenset[str]
    avatar_of: Callable[[Frame], object]

    def find(self) -> Group:
        """Return the code blocks that stop running when the player loses control.

        If none are found, return the blocks that run throughout play.
        """
        groups = self._groups()
        stopping = sorted((group for group in groups if group.stops), key=self._final_and_soonest_first)
        plausible = (group for group in stopping if not any(map(self.stops.scores_late, group.stops)))
        for blocks, stops in itertools.islice(plausible, _MOST_GROUPS_TESTED):
            soonest = sorted(stops, key=lambda stop: stop.first)[:_MOST_STOPS_TESTED]
            if not any(self._responds(stop, blocks) for stop in soonest):
                return Group(self._outermost(blocks), stops)
        always = [block for group in groups if not group.stops for block in group.blocks]
        only_in_play = [block for block in always if block not in self.title_blocks]
        return Group(self._outermost(only_in_play or always), [])

    def _groups(self) -> list[Group]:
        """Group the statements that run in each gameplay frame by when they first stop, to within a frame."""
        new_games = np.full(len(self.evidence.long.all), NEVER)
        for block in self.stops.new_game_blocks:
            firsts = [min(at, default=NEVER) for at in self.evidence.frames_of[block]]
            new_games = np.minimum(new_games, firsts)
        groups: list[tuple[np.ndarray, list[str]]] = []
        for block in sorted(self.evidence.core_blocks):
            stops = self.stops.of_blocks([block])
            if any(map(self.stops.is_blink, stops)):
                continue
            ends = new_games.copy()
            for stop in stops:
                ends[stop.number] = min(ends[stop.number], stop.first)
            alike = next((blocks for others, blocks in groups if np.abs(others - ends).max() <= 1), None)
            if alike is None:
                groups.append((ends, [block]))
            else:
                alike.append(block)
        return [Group(blocks, self.stops.of_blocks(blocks)) for _, blocks in groups]

    def _final_and_soonest_first(self, group: Group) -> tuple[bool, int]:
        trials = self.evidence.long.all
        frames_cut_off = sum(len(trials[stop.number].frames) - stop.first for stop in group.stops)
        return not all(map(self.stops.is_final, group.stops)), -frames_cut_off

    def _responds(self, stop: Stop, blocks: list[str]) -> bool:
        """Return whether keys still move the player just after the code in `blocks` has stopped running."""
        idle = self._avatar_during(stop, blocks, keys.NOTHING)
        if not any(idle):
            return False
        moves_by_itself = any(place != idle[0] for place in idle)
        for action in self._test_actions():
            held = self._avatar_during(stop, blocks, action)
            if held != idle[: len(held)]:
                return True
            ends_stop_early = len(held) < len(idle)
            if moves_by_itself and ends_stop_early and not self._is_thorough(stop):
                return True
        return False

    def _test_actions(self) -> list[str]:
        rules = self.evidence.trials.rules
        single_keys = [action for action in rules.actions[1:] if "+" not in action and "mouse" not in action]
        pointing = [mouse_at(rules.size, 1, 1)] if rules.uses_mouse else []
        return [*pointing, *single_keys[:_MOST_KEYS_TESTED]]

    def _avatar_during(self, stop: Stop, blocks: list[str], action: str) -> list[object]:
        """Replay a test game to where `blocks` stopped running, then hold `action`.

        Returns the player's position in each frame until that code runs again or a new game starts.
        """
        trial = self.evidence.long.all[stop.number]
        lead_up = trial.frames[: stop.first + 1]
        after_stop = {*blocks, *self.stops.new_game_blocks, *(self.title_blocks - all_blocks(lead_up))}

        def inputs(run: Run) -> Iterator[Input]:
            yield from trial.inputs[: len(lead_up)]
            yield from holding((keys.NOTHING, 0), (action, _RESPONSE_SECONDS))(run)

        frames = self.evidence.trials.play(inputs, trial.seed, keeps_from=stop.first).frames[stop.first + 1 :]
        during = itertools.takewhile(lambda frame: frame.blocks.isdisjoint(after_stop), frames)
        return [self.avatar_of(frame) for frame in during]

    def _is_thorough(self, stop: Stop) -> bool:
        """Return whether a large share of the gameplay code stops running during this halt in play."""
        frames, core = self.evidence.long.all[stop.number].frames, self.evidence.core_blocks
        end = min(stop.after, stop.first + _THOROUGH_FRAMES)
        early = frames[stop.first + 1 : end] or [frames[stop.first]]
        size = self.evidence.trials.size_of
        return size(core - all_blocks(early)) > _THOROUGH_SHARE * size(core)

    def _outermost(self, names: list[str]) -> list[str]:
        """Return the outermost of these code blocks, the longest first."""
        block = self.evidence.trials.code.block

        def is_enclosed(name: str) -> bool:
            parent = block(name).parent
            return parent is not None and (parent in names or is_enclosed(parent))

        outermost = [name for name in names if not is_enclosed(name)]
        nested = [name for name in outermost if block(name).parent is not None]
        function_bodies = [name for name in outermost if block(name).is_function_body]
        return sorted(nested or function_bodies or outermost, key=lambda name: -block(name).lines)
