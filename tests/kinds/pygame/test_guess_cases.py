"""The games of tests/cases/guesses, each of which has misled a guess, are understood with no questions."""

import math
import runpy

import pytest

from balance.hosts import keys


@pytest.fixture
def game(case, understood):
    return lambda name, file="game.py": understood(str(case(name) / file))


def pressed(script):
    return {key for name in script.rules.actions for key in keys.action(name).held}


def test_a_title_on_which_the_player_hops_is_not_play(game):
    script = game("lively-title")
    idle = script.episode()
    assert script.rules.actions == ("nothing", "space")
    assert (idle.cause, idle.seconds) == ("ended", pytest.approx(250 / 5 * 0.016, abs=0.1))


def test_a_flag_that_also_shows_the_title_does_not_end_the_game(game):
    idle = game("over-at-first").episode(max_steps=1000)
    assert idle.seconds > 60 and idle.score > 25  # a drop falls in 1.6 s


def test_a_menu_that_needs_two_choices_is_passed(game):
    script = game("choose-then-play-menu")
    clicks = [keys.action(step).position for step in script.rules.start if step.startswith("click")]
    assert sorted(y // 60 for _, y in clicks) == [0, 1, 2]  # one in each row of buttons
    assert (script.rules.actions, script.rules.score) == (("nothing", "a", "d"), "score")
    assert script.episode().cause == "ended"


def test_a_flag_is_not_the_score(game):
    script = game("flag-taken-for-score")
    idle = script.episode()
    assert (script.rules.score, idle.cause) == ("metres", "ended")
    assert idle.score == pytest.approx(idle.seconds / 0.033, abs=3)


def test_a_quick_win_beats_a_slow_loss(game):
    script = game("win-is-a-loss")
    assert (script.outcome(action="right"), script.outcome()) == (("won", 1), ("ended", 0))


def test_a_silent_respawn_ends_the_episode_and_a_new_level_does_not(game):
    script = game("silent-respawn")
    idle = script.episode()
    assert (script.rules.score, idle.cause, idle.score) == ("g.level", "ended", 0)
    assert idle.seconds == pytest.approx((150 - 32) / 2 * 0.033, abs=0.8)
    assert script.outcome(action="right+up", max_steps=100) == ("capped", 200 // 57)  # frames, and a level's


@pytest.mark.parametrize("file", ["game.toml", "game.py"])
def test_a_score_that_each_level_starts_afresh_is_followed_to_the_last(game, file):
    script = game("level-score", file)
    action = script.rules.actions[runpy.run_path("level-score/bot.py")["act"](None)]
    assert [script.score({"COINS": coins}, action=action) for coins in (3, 5)] == [9, 15]


def test_both_keys_that_turn_are_kept(game):
    assert pressed(game("one-turn-key-dropped")) == {"a", "d", "w"}


def test_an_attack_with_a_cooldown_is_aimed_and_kills(game):
    script = game("attack-click-dropped")
    (aim,) = (name for name in script.rules.actions if name.startswith("mouse on") and "+" not in name)
    assert (pressed(script), script.rules.score) == ({"w", "a", "s", "d", "click"}, "kills")

    def swing_when_near(_, variables):
        is_near = any(math.dist(bat, variables["me"]) < 60 for bat in variables["bats"])
        return f"{aim}+click" if is_near else aim

    assert all(script.score(action=swing_when_near, seed=seed) >= 1 for seed in range(3))
    assert script.score(action=aim) == 0


def test_each_cell_of_a_board_is_an_action(game):
    script = game("click-board")
    clicks = {
        tuple(pixels // 40 for pixels in keys.action(name).position): name
        for name in script.rules.actions[1:]
    }
    assert len(clicks) == len(script.rules.actions) - 1 == 25

    def pick(step, variables):
        return clicks[sorted(clicks.keys() - set(variables["wasps"]))[step]]

    assert script.outcome(action=pick) == ("won", 22)
    assert script.outcome(action=lambda _, variables: clicks[variables["wasps"][0]]) == ("ended", 0)


def test_the_avatar_is_whichever_crate_is_falling(game):
    def look(env, variables):
        crate = variables["crate"]
        return (
            crate.colour,
            (crate.col, crate.row),
            tuple(int(pixels // 20) for pixels in env.view.avatar[:2]),
        )

    seen = (
        game("piece-is-not-the-player")
        .episode(action=lambda step, _: ["left", "right"][step % 2], look=look)
        .seen
    )
    assert {colour for colour, *_ in seen} == {"red", "green", "purple"}
    assert [avatar for *_, avatar in seen] == [crate for _, crate, _ in seen]


def test_a_pygame_zero_game_plays(game):
    script = game("pygame-zero")
    idle = script.episode()
    assert (script.rules.actions, script.rules.score) == (("nothing", "left", "right"), "score")
    assert (idle.cause, idle.score) == ("ended", idle.seconds / 0.016 // 41)  # a drop falls in 41 frames
