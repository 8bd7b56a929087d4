"""What follows a race: finding the winner's aim, and testing its timing and its sight."""

from types import SimpleNamespace

import numpy as np
import pytest

from balance.agents import folder
from balance.training import verdicts
from balance.training.race import aiming, audits


@pytest.mark.parametrize("top", [(-1.5, 0, 0, 0), (1, 1, 0, 0), (0, -1, 0, 1.5)])
def test_the_peak_of_a_noisy_hill_is_found(top):
    def height(point):
        return 10 * np.exp(-np.sum((point - np.array(top)) ** 2) / 3)

    def found(seed):
        random = np.random.default_rng(seed)
        at_zero = random.normal(height(0), 3, 8)
        return aiming.peak(lambda points: [random.normal(height(point), 3, 4) for point in points], at_zero)

    assert height(0) < 5.2 and np.mean([height(found(seed)) for seed in range(10)]) > 8


def test_an_aim_that_changes_nothing_stays_small():
    random = np.random.default_rng(0)
    peaks = [
        aiming.peak(lambda points: list(random.normal(size=(8, 4))), random.normal(size=8)) for _ in range(20)
    ]
    assert np.median(np.linalg.norm(peaks, axis=1)) < 1


def records(*rows):
    return np.array(list(rows), [(name, "f8") for name in ("score", "steps", "merit", "last_sight")])


def test_games_are_one_only_if_several_end_alike():
    same, failed = (3, 40, 3, 77), (np.nan,) * 4
    assert audits.is_one_game(records(same, failed, same))
    assert not audits.is_one_game(records(same, failed))
    assert not audits.is_one_game(records(same, (3, 40, 3, 78)))


@pytest.mark.parametrize(("with_late_presses", "is_one_path"), [(20, True), (60, False), (110, False)])
def test_an_agent_that_needs_exact_presses_has_learnt_one_path(with_late_presses, is_one_path):
    def score(*_, presses_late):
        return [records((with_late_presses if presses_late else 110,) * 4)]

    actors = SimpleNamespace(terms=SimpleNamespace(presses_late=True), score=score)
    winner = SimpleNamespace(agent=None, merit=with_late_presses)
    assert audits.is_one_path(actors, winner, trivial=10) == is_one_path


@pytest.mark.parametrize(
    ("found", "warnings"),
    [
        ({"losses_seen": (9, 10)}, []),
        ({"losses_seen": (0, 3)}, []),
        ({"losses_seen": (2, 10)}, ["sees_too_little"]),
        ({"is_one_path": True}, ["one_path"]),
    ],
)
def test_what_an_audit_finds_is_said_with_the_agent(found, warnings):
    manifest = SimpleNamespace(timed=folder.Timed(minutes=5, stopped="time", **found))
    assert [caveat.kind for caveat in verdicts.audits(manifest, "auto")] == warnings
