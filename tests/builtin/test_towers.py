"""Ladders, barrels, rocks and flames, against what their parameters say."""

from pathlib import Path

import numpy as np
import pytest

import balance
from balance import kinds
from balance.builtin.batch import Batch
from balance.builtin.platformer import motion

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::balance.BalanceWarning")]


def begun(drawing, seed=0, **values):
    Path("level.txt").write_text("\n".join(drawing.split()))
    game = kinds.load("barrels")
    batch = Batch(game, game.checked({"level": "level.txt", **values}))
    batch.begin(0, seed)
    return batch


def hold(batch, action, frames):
    for _ in range(frames):
        if not batch.states["cause"][0]:
            batch.step([action])
    return batch.states[0]


def ending(state):
    return kinds.load("barrels").endings.names[state["cause"]]


def test_a_ladder_is_climbed_at_its_speed_slid_down_and_stood_upon():
    batch = begun("...*. .hbbb .h... .h... sh... #####", climb_speed=2)
    hold(batch, motion.RIGHT, 8)
    assert hold(batch, motion.JUMP, 30)["y"] == pytest.approx(5 - 2)
    assert hold(batch, motion.STAND, 15)["y"] == pytest.approx(5 - 1)
    hold(batch, motion.JUMP, 46)
    assert hold(batch, motion.STAND, 40)["y"] == 1
    assert ending(hold(batch, motion.RIGHT, 30)) == "cleared"


def test_a_broken_ladder_leads_nowhere_and_a_prize_is_not_won_from_below():
    batch = begun("..*.. bbbbb ..... .h... .h... sh... #####")
    hold(batch, motion.RIGHT, 8)
    assert hold(batch, motion.JUMP, 90)["y"] == pytest.approx(3, abs=0.11)
    assert ending(hold(batch, motion.RIGHT, 2000)) == "out_of_time"


@pytest.mark.parametrize(("rate", "speed"), [(0.5, 4), (2, 8)])
def test_barrels_come_at_their_rate_and_roll_at_their_speed_and_turn_after_a_fall(rate, speed):
    from balance.builtin.platformer import hazards

    batch = begun("k.......*s bbbbb..bbb .......... ##########", barrel_rate=rate, barrel_speed=speed)
    state, values = batch.records(0)[:2]
    # The tenth comes between ten and eleven and a half intervals from the start.
    places = [
        (step, *place[1:]) for step in range(900) if (place := hazards.place(state, values, 0, 10, step))[0]
    ]
    steps, x, y = np.transpose(places)
    assert 10 <= steps[0] / 30 * rate <= 11.6
    assert len(steps) / 30 == pytest.approx((5 + 2 + 5) / speed, abs=0.04)
    assert (x.max(), x[-1], y[-1] - y[0]) == pytest.approx((5.5, 0.5, 2), abs=0.3)


@pytest.mark.parametrize(
    ("drawing", "cause", "none"),
    [
        ("......* k..s... #######", "barrel", {"barrel_rate": 0}),
        ("...v..* ....... ...s... #######", "rock", {"rock_rate": 0}),
        ("......* s..x... #######", "flame", {"flame_speed": 0}),
    ],
)
def test_each_hazard_is_named_as_the_cause(drawing, cause, none):
    assert ending(hold(begun(drawing), motion.STAND, 2000)) == cause
    assert ending(hold(begun(drawing, 1, **none), motion.STAND, 2000)) == "out_of_time"


def test_the_towers_are_learnt_and_get_harder_with_the_presets():
    result = balance.sweep(
        "barrels", {"barrel_rate": "easy,normal,hard"}, players=["perfect", "casual"], episodes=200, workers=1
    )
    perfect, casual = result["score"].mean("episode").squeeze().values
    assert perfect[1] > 0.85 and (np.diff(casual) < -0.1).all()


def test_the_platformer_has_the_towers_but_not_among_all():
    platformer = kinds.load("platformer")
    assert (len(platformer.levels_in({"level": "all"})), len(platformer.levels_in({"level": "towers"}))) == (
        50,
        6,
    )
