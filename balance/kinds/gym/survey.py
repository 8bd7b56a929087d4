"""What a little random play shows of a user's game: its masks, the numbers in its `info`, its length."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from balance import usercode
from balance.agents.legal import LegalActions, can_mask, find_mask
from balance.agents.policy import RandomPolicy
from balance.game.answers import numbers_in
from balance.game.episode import Episode
from balance.game.protocol import Game
from balance.isolation import child
from balance.seeds import TRAINING

_EPISODES, _STEPS = 2, 300  # it stops at either
_EPISODES_IN_TURNS, _STEPS_IN_TURNS = 30, 2000
_FEWEST_NAMES = 2


@dataclass
class Survey:
    """What was seen."""

    is_masked: bool
    numbers: dict[str, None] = field(default_factory=dict)  # dotted keys of the last `info`, in order
    lengths: list[int] = field(default_factory=list)  # of the episodes, in moves by any player
    totals: set[tuple[float, ...]] = field(default_factory=set)  # of the seats' rewards, at each end
    # For each key, the actions on which it rose by one, with None if it changed in any other way.
    counted: defaultdict[str, set[int | None]] = field(default_factory=lambda: defaultdict(set))

    @property
    def is_cooperative(self) -> bool:
        """Whether several seats always got the same, in games that went differently."""
        return len(self.totals) > 1 and all(len(each) > 1 and len({*each}) == 1 for each in self.totals)

    def names(self, count: int) -> tuple[str, ...]:
        """Return a name for each action if `info` counts them under keys such as played_X; else none."""
        single = {key: next(iter(seen)) for key, seen in self.counted.items() if len(seen) == 1}
        counters = {key: action for key, action in single.items() if action is not None}
        families: defaultdict[tuple[str, str], dict[int, str]] = defaultdict(dict)
        for key, action in counters.items():
            for before, name, after in _readings(key):
                families[before, after].setdefault(action, name)
        # Of those that name as many, the longest shared part leaves the shortest names.
        best = max(families, key=lambda part: (len(families[part]), len("".join(part))), default=None)
        if best is None or len(families[best]) < _FEWEST_NAMES:
            return ()
        return tuple(families[best].get(action, "") for action in range(count))


def _readings(key: str) -> Iterator[tuple[str, str, str]]:
    """Each way to cut a key into a shared beginning or ending, and a name."""
    for at, mark in enumerate(key[1:-1], 1):
        if mark in "_./ ":
            yield key[: at + 1], key[at + 1 :], ""
            yield "", key[:at], key[at:]


def play(game: Game) -> Survey:
    """Play in this process. What fails here fails again where it is reported."""
    child.allow(game.timeout)
    survey, steps = Survey(game.is_masked), 0
    for number, seed in enumerate(TRAINING[:_EPISODES_IN_TURNS]):
        most = _STEPS_IN_TURNS if survey.is_masked else _STEPS
        if steps >= most or (number >= _EPISODES and not survey.is_masked):
            break
        with suppress(*usercode.FAILURES):
            game.restore(seed)
            with game.make({}) as env:
                episode = game.begin(env, seed, min(most, game.max_steps))
                _play(episode, survey, game)
                steps += episode.steps
                continue
        break
    return survey


def _play(episode: Episode, survey: Survey, game: Game) -> None:
    def mask() -> Any:
        return find_mask(episode.observation, episode.info, episode.env)

    seat, policy, action = episode.seat(episode.seed), RandomPolicy(), game.spaces.action
    if game.players == 1 and can_mask(action) and mask() is not None:
        survey.is_masked, seat = True, seat._replace(legal=LegalActions(mask, action[0], (), frozenset()))
    policy.begin(seat)
    counts = survey.is_masked and game.spaces.is_one_choice and not game.actions
    before = numbers_in(episode.info) if counts else {}
    while episode.is_running:
        episode.step(chosen := policy.act(episode.observation))
        if counts and isinstance(episode.info, Mapping):
            now = numbers_in(episode.info)
            for key, value in now.items():
                if rise := value - before.get(key, 0):
                    survey.counted[key].add(int(chosen) - action[0].starts[0] if rise == 1 else None)
            before |= now
    survey.numbers |= dict.fromkeys(numbers_in(episode.info))
    if game.has_seats:
        survey.totals.add(tuple(episode.env.match.totals))
    is_sequential = game.has_seats and not episode.env.match.is_simultaneous
    survey.lengths.append(episode.steps * (game.players if is_sequential else 1))
