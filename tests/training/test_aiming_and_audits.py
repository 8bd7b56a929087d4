"""What follows a race: suiting the winner to a person's limits, and testing its skill, timing and sight."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from balance import kinds
from balance.agents import folder
from balance.agents.agent import Agent
from balance.agents.policy import Aim
from balance.analysis import support
from balance.caveats.wording import sentence
from balance.schema import CAPPED
from balance.training import verdicts
from balance.training.job import JobOptions, plan_by_default
from balance.training.race import aiming, audits, practising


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


def games(scores, stages=0, cause=1):
    fields = [("score", "f8"), ("stages", "f8"), ("cause", "i8")]
    return np.array([(score, stages, cause) for score in scores], fields)


@pytest.mark.parametrize(
    ("own", "is_skilled"),
    [
        (games([40, 60]), True),
        (games([30, 60]), True),
        (games([10, 60]), False),
        (games([12, 12], stages=1), True),
        (games([12, 12], cause=CAPPED), True),
        (games([10, 10], cause=CAPPED), False),
    ],
)
def test_skill_is_five_times_the_score_or_a_further_stage_or_lasting(own, is_skilled):
    assert audits.shows_skill(kinds.load("flappy"), own, games([5, 15])) == is_skilled


@pytest.mark.parametrize(
    ("is_guessed", "shows_skill", "win_score", "is_doubt"),
    [
        (True, False, None, True),
        (True, False, 20, False),
        (True, True, None, False),
        (False, False, None, False),
    ],
)
def test_an_unskilled_agent_gives_no_verdict_on_a_guessed_game(is_guessed, shows_skill, win_score, is_doubt):
    flappy = kinds.load("flappy")
    game = SimpleNamespace(
        is_guessed=is_guessed,
        score=flappy.score,
        endings=SimpleNamespace(score=win_score),
        arguments={"game": "g"},
    )
    found = folder.Assessment(episodes=9, score=25, rival="random play", rival_score=10, short_of="trivial")
    timed = folder.Timed(minutes=5, stopped="time", assessment=found, shows_skill=shows_skill)
    (caveat,) = verdicts.shortfall(game, SimpleNamespace(timed=timed, player="perfect", changes={}), "auto")
    assert support.is_doubt(caveat) == is_doubt and "random play" in sentence(caveat)


@pytest.mark.long
@pytest.mark.parametrize(("merits", "kept"), [((5, 9, 7, 8), 1), ((5, 5.2, 3, 4), None)])
def test_practice_is_kept_only_if_it_clearly_helps(merits, kept):
    turns = []

    def score(agents, *_, **__):
        played = np.zeros(4, [("score", "f8"), ("merit", "f8"), ("cause", "i8")])
        played["merit"], played["cause"] = merits[agents[0].practised or 0] + np.array([-1, 1, -1, 1]), 1
        return [played]

    job = plan_by_default(kinds.load("flappy"), JobOptions())
    actors = SimpleNamespace(job=job, score=score)
    learner = SimpleNamespace(
        forget_steps=list, train=lambda *_: turns.append(actors.job.player.name), network=lambda: len(turns)
    )
    agent = practising.practised(actors, Agent("auto", "network", aim=Aim(lead_ms=20)), learner, 100)
    assert (agent.practised, any(agent.aim), turns, actors.job) == (kept, not kept, ["novice"] * 3, job)


@pytest.mark.parametrize(("wins", "trivial_wins", "is_clear"), [(11, 0, True), (2, 0, False), (11, 1, False)])
def test_winning_half_the_games_is_proof_where_trivial_play_never_wins(wins, trivial_wins, is_clear):
    flappy = kinds.load("flappy")
    game = replace(flappy, endings=replace(flappy.endings, score=1))
    own, trivial = games(np.arange(22) < wins), games(np.arange(10) < trivial_wins)
    assert audits.wins_alone(game, own, trivial) == is_clear
