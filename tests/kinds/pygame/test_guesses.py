"""The start, the controls, the score and the end are found, however a script has them."""

import pytest

from balance.isolation import child
from balance.kinds.pygame import spec

FRAME = 0.016  # seconds; pygame rounds 1/60 down to whole milliseconds
AGAIN = "while True:\n    play()"
ENDINGS = {
    "returns": {},
    "exits": {"death": "sys.exit()"},
    "fails after quitting": {"death": "pygame.quit()"},
    "waits for a key": {"main": AGAIN + "\n    say('Oops')\n    wait_for_key()"},
    "goes back to its title": {"main": "while True:\n    say('Press a key')\n    wait_for_key()\n    play()"},
    "starts again at once": {"main": AGAIN},
    "calls itself": {"death": "say('Ouch')\ntime.sleep(2)\nplay()"},
    "resets in place": {"death": "score = 0\nage = frames = rock.y = 0"},
    "says so and goes on": {"death": "pass", "draw": "if age >= LIFETIME:\n    say('GAME OVER')"},
    "spins": {"death": "while True:\n    pygame.event.get()"},
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_episode_ends_at_game_over(understood, ending):
    script = understood(**ENDINGS[ending])
    score, seconds, _ = script.play()
    assert (score, seconds) == (9, pytest.approx(95 * FRAME, abs=3 / 60))
    assert script.score({"LIFETIME": 305}) == 30


LOSS = "lives -= 1\nage = rock.y = 0\nif not lives:\n    return\n"


@pytest.mark.parametrize("pause", ["", "pygame.time.wait(1500)", "say('Press a key')\nwait_for_key()"])
def test_losing_one_life_of_three_is_not_the_end(understood, pause):
    script = understood(setup="lives = 3", death=LOSS + pause, main=AGAIN)
    assert (script.score(), script.score({"play.lives": 1})) == (28, 9)


BUTTON = """
def menu():
    button = pygame.Rect(20, 20, 60, 20)
    while not any(button.collidepoint(click.pos) for click in pygame.event.get(pygame.MOUSEBUTTONDOWN)):
        screen.fill("black")
        screen.blit(font.render("Play", True, "white"), button)
        pygame.display.flip()
        clock.tick(30)
"""


@pytest.mark.parametrize(
    "title",
    [
        {"main": "say('Hello')\nwait_for_key()\nsay('Get ready')\nwait_for_key()\nplay()"},
        {"main": "for _ in range(90):\n    pygame.event.get()\n    say('Logo')\n    clock.tick(30)\nplay()"},
        {"top": BUTTON, "main": "menu()\nplay()"},
    ],
    ids=["two keys", "a splash screen", "a button"],
)
def test_an_episode_starts_past_the_title(understood, title):
    score, seconds, _ = understood(**title).play()
    assert (score, seconds) == (9, pytest.approx(95 * FRAME, abs=0.1))


KEYS = """
if event.type == pygame.KEYDOWN:
    if event.key == pygame.K_q:
        sys.exit()
    if event.key == pygame.K_p:
        wait_for_key()
    match event.key:
        case pygame.K_k:
            score += 100
    if event.key == pygame.K_SPACE:
        player.y -= 10
"""
SHOWN = "screen.blit(font.render(f'Score: {score}', True, 'white'), (0, 0))"


def test_the_actions_leave_out_quit_pause_and_cheats(understood):
    script = understood(event=KEYS, draw=SHOWN)
    assert script.game.actions.names == ("nothing", "left", "right", "space", "left+space", "right+space")
    assert set(script.guesses.left_out) == {"q", "p", "k"}


def test_the_letters_of_a_cheat_code_are_no_controls(understood):
    code = "if keys[pygame.K_l] and keys[pygame.K_o] and keys[pygame.K_n]:\n    player.width += 5"
    assert understood(frame=code).game.actions.names == ("nothing", "left", "right")


def test_a_game_may_be_played_with_the_mouse(understood):
    script = understood(steer="player.centerx = pygame.mouse.get_pos()[0]")
    assert script.game.actions.names == ("nothing", "mouse left", "mouse right")
    assert script.play(action="mouse left")[2][0] < 0 < script.play(action="mouse right")[2][0]


@pytest.mark.parametrize(
    ("gaps", "expected"),
    [
        ({"top": "class Hero:\n    points = 0\nhero = Hero()", "gain": "hero.points += 5"}, 45),
        ({"gain": "pass", "draw": SHOWN.replace("{score}", "{frames // 10 * 3}")}, 27),
        ({"top": "high_score = 500", "draw": SHOWN.replace("Score: {", "High score: {high_")}, 9),
        (
            {"first_score": "gold = 0", "gain": "gold += 2", "draw": SHOWN.replace("Score: {score", "{gold")},
            18,
        ),
    ],
    ids=["an attribute", "a drawn number", "not the high score", "another name"],
)
def test_the_score_is_found(understood, gaps, expected):
    assert understood(**gaps).score() == expected


def test_a_game_without_a_score_is_scored_in_seconds(understood):
    script = understood(gain="pass", first_score="")
    assert script.game.score.unit == "seconds"
    assert script.score({"LIFETIME": 600}) == pytest.approx(600 * FRAME, abs=0.05)


def test_a_score_may_be_any_expression(understood):
    gaps = {"setup": "bag = []", "gain": "bag.append(1)", "frame": "if rock.y > 999:\n    rock.y = 0"}
    assert understood(spec='score = "2 * len(bag)"', **gaps).score() == 18


def test_a_spec_corrects_each_guess(understood):
    script = understood(spec='actions = ["Left"]\nscore = "rock.y"\nover = "age == 40"\nframes_per_step = 2')
    assert (script.game.actions.names, script.score()) == (("nothing", "Left"), 40)
    assert script.game.step_seconds == pytest.approx(2 * FRAME)


@pytest.mark.long
def test_guessing_twice_gives_the_same(shared_child, write_game):
    def guessed(script):
        from balance.kinds.pygame.host import PygameHost
        from balance.understanding.guess import guess

        child.allow(30)
        return guess(PygameHost(script).in_copy()).model_dump()

    win = "if score > 50:\n    say('You win')\n    return"
    gaps = {"top": BUTTON, "event": KEYS, "draw": SHOWN, "frame": win, "setup": "lives = 3", "death": LOSS}
    script = spec.read(write_game(main="menu()\nplay()", **gaps), None)
    first = child.call(shared_child, guessed, script)
    child.close()
    assert child.call(shared_child, guessed, script) == first
