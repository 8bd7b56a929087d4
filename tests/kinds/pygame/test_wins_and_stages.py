"""A win is told from a loss, and a new level from a new game, though trial play reaches neither."""

import random
import tomllib
from pathlib import Path

import pytest

import balance

AGAIN = "while True:\n    play()"
LOSS = "say('Game over')\ntime.sleep(1)\nreturn"
BY_TEXT = "if score >= GOAL:\n    say('You win!')\n    time.sleep(1)\n    return"
BY_FLAG = """
if score >= GOAL:
    game_won = True
while game_won:
    pygame.event.get()
    screen.fill("gold")
    pygame.display.flip()
    clock.tick(60)
"""
WINS = {
    "text": {"frame": BY_TEXT, "death": LOSS},
    "text, and it starts again": {"frame": BY_TEXT, "death": LOSS, "main": AGAIN},
    "flag": {"setup": "game_won = False", "frame": BY_FLAG},
    "no words": {"frame": "if score >= GOAL:\n    return"},
    "nothing left": {
        "setup": "bricks = list(range(GOAL))",
        "gain": "score += 1\nbricks.pop()",
        "frame": "if not bricks:\n    return",
    },
}


@pytest.mark.parametrize("win", WINS)
def test_a_win_is_told_from_a_loss(understood, win):
    script = understood(top="GOAL = 50", **WINS[win])
    assert (script.outcome(), script.outcome({"GOAL": 5})) == (("ended", 9), ("won", 5))


def test_a_game_that_can_only_be_lost_has_no_win(understood):
    assert understood(death=LOSS).game.endings.wins == ()


SCREENS = """
LEVEL_FRAMES = 500
def until_key():
    screen.fill("black")
    say("Level complete")
    while not any(event.key == pygame.K_n for event in pygame.event.get(pygame.KEYDOWN)):
        clock.tick(60)
def until_button():
    arrow, button = pygame.Surface((40, 30)), pygame.Rect(230, 20, 40, 30)
    arrow.fill("orange")
    while not any(button.collidepoint(click.pos) for click in pygame.event.get(pygame.MOUSEBUTTONDOWN)):
        screen.fill("black")
        screen.blit(arrow, button)
        pygame.display.flip()
        clock.tick(60)
"""
LEVELS = {"top": SCREENS, "setup": "level = 1", "main": AGAIN}
NEXT_LEVEL = "if frames % LEVEL_FRAMES == 0:\n    level += 1\n    rock.y = 0\n    "


@pytest.mark.parametrize(
    ("between", "score"),
    [("score = 0", 1), ("say('Get ready'); time.sleep(2)", 9), ("until_key()", 9), ("until_button()", 9)],
)
def test_a_new_level_is_not_a_new_game(understood, between, score):
    played = understood(frame=NEXT_LEVEL + between, **LEVELS).episode({"LEVEL_FRAMES": 40})
    assert (played.cause, played.stage, played.score) == ("ended", 3, score)


UPGRADES = """
LEVEL_FRAMES = 500
def choose_upgrade():
    while True:
        for event in pygame.event.get(pygame.KEYDOWN):
            if event.key == pygame.K_1:
                return 1, 0
            if event.key == pygame.K_2:
                return 0, 5
        screen.fill("black")
        say("Choose an upgrade: 1 richer, 2 wider")
        clock.tick(60)
"""


def test_a_choice_of_upgrades_is_the_players(understood):
    script = understood(
        top=UPGRADES,
        setup="level = worth = 1",
        gain="score += worth",
        frame=NEXT_LEVEL + "richer, wider = choose_upgrade()\n    worth += richer\n    player.width += wider",
    )

    def score(key):
        return script.score({"LEVEL_FRAMES": 40}, action=lambda step, _: key if step % 2 else "nothing")

    assert (score("1"), score("2")) == (4 * 1 + 4 * 2 + 3, 9)


SCORELESS = {"first_score": "", "gain": "pass", "death": LOSS}


def test_a_game_with_a_goal_and_no_points_is_scored_by_winning(understood):
    script = understood(
        top="DOOR = 400", frame=BY_TEXT.replace("score >= GOAL", "player.x > DOOR"), **SCORELESS
    )
    assert (script.rules.score, script.game.score.unit) == ("won", "wins")
    assert [script.score({"DOOR": door}, action="right") for door in (200, 400)] == [1, 0]
    seen = script.episode(action="right", look=lambda env, own: (env._neared(), own["player.x"])).seen
    assert [neared for neared, _ in seen] == pytest.approx([(x - 140) / 28 for _, x in seen])


def test_a_game_with_levels_and_no_points_is_scored_by_its_level(understood):
    frame = "if player.x >= DOOR:\n    level += 1\n    player.x = 140"
    script = understood(top="DOOR = 400", setup="level = 1", frame=frame, **SCORELESS)
    assert (script.rules.score, script.game.score.unit) == ("play.level", "stages")
    assert script.score({"DOOR": 200}, action="right") == 1 + 95 // 30


def test_the_opponents_score_is_not_the_players(understood):
    script = understood(
        first_score="cpu_score = player_score = 0",
        gain="if player.x > 150:\n    player_score += 1\nelse:\n    cpu_score += 1",
        frame="if cpu_score == 5 or player_score == 5:\n    return",
        draw="screen.blit(font.render(f'{cpu_score} : {player_score}', True, 'white'), (0, 0))",
        death="pass",
    )
    assert (script.outcome(), script.outcome(action="right")) == (("ended", 0), ("won", 5))


def test_a_game_that_can_be_won_goes_on_while_it_makes_progress(understood):
    script = understood(
        top="GOAL = 5000\nLAST_GAIN = 9000",
        gain="score += frames <= LAST_GAIN",
        frame=BY_TEXT,
        tick="clock.tick(10)",
    )
    assert script.game.max_steps * script.game.step_seconds == pytest.approx(30 * 60)
    options = {"max_steps": script.game.max_steps}
    slow = script.episode({"LIFETIME": 9000, "GOAL": 200}, **options)
    assert (slow.cause, slow.seconds) == ("won", pytest.approx(200, abs=0.3))
    stuck = script.episode({"LIFETIME": 9000, "LAST_GAIN": 100}, **options)
    assert (stuck.cause, stuck.seconds) == ("capped", pytest.approx(10 + 3 * 60, abs=0.3))


def test_a_game_that_cannot_be_won_is_capped_at_three_minutes(understood):
    game = understood(tick="clock.tick(10)").game
    assert game.max_steps * game.step_seconds == pytest.approx(3 * 60)


def test_a_spec_names_the_win_and_the_stage(understood):
    script = understood(spec='won = "player.x >= 200"\nstage = "age // 25"')
    idle, walking = script.episode(), script.episode(action="right")
    assert (idle.cause, idle.score, idle.stage) == ("ended", 9, 3)
    assert (walking.cause, walking.score, walking.stage) == ("won", 3, 1)


def test_a_spec_may_say_that_there_is_no_win(understood):
    script = understood(spec="won = false", top="GOAL = 50", frame=BY_TEXT)
    assert script.outcome({"GOAL": 5}) == ("ended", 5)


@pytest.mark.parametrize("code", ["rock.width = 12", "if player.x >= 200", "game.py:37"])
def test_a_spec_names_an_ending_by_its_code(understood, code):
    script = understood(spec=f"won = 'ran(\"{code}\")'", frame="if player.x >= 200:\n    rock.width = 12")
    assert Path("game.py").read_text().split("\n")[36].strip() == "rock.width = 12"
    assert (script.outcome(), script.outcome(action="right")) == (("ended", 9), ("won", 3))


@pytest.mark.parametrize("code", ["rock.width = 13", "game.py:999", "other.py:3"])
def test_code_that_the_game_does_not_have_is_refused(loaded, code):
    with pytest.raises(balance.InputError, match=f"no code `{code}`. Give `ran` one whole statement"):
        loaded(spec=f"over = 'ran(\"{code}\")'")


def test_a_spec_answers_what_the_game_asks_in_the_terminal(understood):
    top = "name = input('Name? ')\nworth = int(input('Worth? ')) + len(name)"
    assert understood(spec='answers = ["Ann", "4"]', top=top, gain="score += worth").score() == 9 * 7


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
def test_the_spec_that_init_writes_wins_and_advances_as_the_script_does(understood, write_game):
    frame = f"{NEXT_LEVEL}until_key()\n{BY_TEXT}"
    gaps = {"top": f"{SCREENS}\nGOAL = 50", "gain": "score += 1 + player.x // 2 % 2", "death": LOSS}
    write_game(frame=frame, **LEVELS | gaps)
    assert balance.init("game.py")["questions"] == []
    assert {"won", "stage"} <= tomllib.loads(Path("game.toml").read_text()).keys()

    def episodes(script):
        def wander(step, variables):
            return random.Random(step + variables["rock.x"]).choice(["left", "right", "nothing"])

        values = [{"GOAL": goal, "LEVEL_FRAMES": 40} for goal in (7, 12, 50)]
        played = (script.episode(each, wander, seed) for each in values for seed in range(2))
        return [
            (each.cause, each.stage, each.score, each.seconds, each.observation.tolist()) for each in played
        ]

    by_script = episodes(understood("game.py"))
    assert episodes(understood("game.toml")) == by_script
    assert {("won", 2), ("ended", 3)} <= {each[:2] for each in by_script}


def test_set_up_code_that_speaks_of_a_window_is_no_win(understood):
    top = "if 'win' in sys.platform:\n    SOUNDS = 'wav'"
    assert understood(top=top, death=LOSS).game.endings.wins == ()


def test_a_count_of_deaths_ends_a_game_with_no_lives(understood):
    script = understood(setup="deaths = 0", death="deaths += 1\nage = 0")
    assert script.outcome() == ("ended", 9)


def test_a_sound_named_as_a_win_that_plays_at_a_loss_is_no_win(understood):
    death = "say('Game over')\nif frames:\n    play_sound('win.wav')\ntime.sleep(1)\nreturn"
    script = understood(top="def play_sound(name):\n    pass", death=death)
    assert script.outcome() == ("ended", 9)


SHELL = """
def fire():
    for x in range(60):
        screen.fill("black")
        pygame.draw.circle(screen, "white", (x, 50), 3)
        pygame.display.flip()
        clock.tick(60)
"""


def test_a_move_that_is_shown_by_its_own_loop_is_no_ending(understood):
    event = "if event.type == pygame.KEYDOWN and event.key == pygame.K_SPACE:\n    fire()"
    script = understood(top=SHELL, event=event, first_score="", gain="pass", death=LOSS)
    fires_once = script.episode(action=lambda step, _: "space" if step == 3 else "nothing")
    assert fires_once.seconds == pytest.approx(script.episode().seconds + 1, abs=0.05)


def test_survival_is_not_taken_for_the_aim_if_doing_nothing_is_safe(loaded):
    frame = "age = 0\nif player.colliderect((0, 170, 20, 20)):\n    say('Game over')\n    return"
    assert "score" in loaded(first_score="", gain="pass", frame=frame, death="pass").questions


def test_a_wordless_passage_that_costs_no_life_is_not_the_end(understood):
    door = (
        "if frames == DOOR:\n    for _ in range(90):\n        pygame.display.flip()\n        clock.tick(60)"
    )
    script = understood(
        top="DOOR = 500",
        setup="lives = 2",
        gain="score += frames > 50",
        frame=door,
        death="lives, age = lives - 1, 0\nif lives == 0:\n    say('Game over')\n    return",
    )
    assert script.score({"DOOR": 30}) == script.score() == 14


def test_points_that_are_spent_are_not_the_score(understood):
    buy = "if event.type == pygame.KEYDOWN and event.key == pygame.K_SPACE and points >= 5:\n"
    script = understood(
        first_score="points, kills = 20, 0",
        event=buy + "    points -= 5\n    player.height += 1",
        gain="points += 2\nkills += 1",
    )
    assert script.score() == 9


def test_a_score_that_only_falls_in_play_is_asked_about(loaded):
    win = "if player.x > 900:\n    score += 50\n    say('You win!')\n    time.sleep(1)\n    return"
    assert "score" in loaded(first_score="score = 100", gain="score -= 1", frame=win).questions
