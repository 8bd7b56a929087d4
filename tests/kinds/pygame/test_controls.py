"""Controls that one press does not show are found, and what play cannot settle is asked."""

import pytest
from playing import write

from balance.hosts import keys

HELD = "keys = pygame.key.get_pressed()\nplayer.x += STEP * (keys[pygame.K_RIGHT] - keys[pygame.K_LEFT])\n"
SLOW = "clock.tick(20)"


def test_keys_that_act_only_together_are_an_action(understood):
    dash = "if keys[pygame.K_LSHIFT] and keys[pygame.K_RIGHT]:\n    player.x += 5"
    script = understood(steer=HELD + dash)
    (both,) = (name for name in script.rules.actions if keys.action(name).held == {"lshift", "right"})
    places = script.episode(action=both, look=lambda _, variables: variables["player.x"]).seen
    assert places[1] - places[0] == (2 + 5) * script.rules.frames_per_step


def test_a_key_with_a_cooldown_is_kept(understood):
    zap = "if keys[pygame.K_x] and pygame.time.get_ticks() - zapped > 2000:\n"
    zap += "    zapped, rock.y = pygame.time.get_ticks(), 0"
    script = understood(setup="zapped = 0", steer=HELD + zap, tick=SLOW)
    heights = script.episode(action="x", look=lambda _, variables: variables["rock.y"]).seen
    assert heights.count(1) == 2  # in 4.75 s


def test_a_key_that_works_only_later_is_kept(understood):
    event = (
        "if score >= 7:\n    if event.type == pygame.KEYDOWN and event.key == pygame.K_e:\n        rock.y = 0"
    )
    assert "e" in understood(event=event, tick=SLOW).rules.actions


START = """\
import random, pygame
pygame.init()
screen, clock, score = pygame.display.set_mode((240, 240)), pygame.time.Clock(), 0
"""
TOKEN = """
cells = [(column, row) for column in range(4) for row in range(4)]
token, star = random.sample(cells, 2)
is_dragging = False
while pygame.time.get_ticks() < 5000:
    for event in pygame.event.get():
        if event.type == pygame.MOUSEBUTTONDOWN:
            is_dragging = (event.pos[0] // 60, event.pos[1] // 60) == token
        if event.type == pygame.MOUSEBUTTONUP and is_dragging:
            token, is_dragging = (event.pos[0] // 60, event.pos[1] // 60), False
            if token == star:
                score += 1
                star = random.choice([cell for cell in cells if cell != token])
    screen.fill("black")
    for column, row in cells:
        pygame.draw.rect(screen, "grey", (60 * column, 60 * row, 58, 58))
    pygame.draw.circle(screen, "gold", (60 * star[0] + 29, 60 * star[1] + 29), 10)
    place = pygame.mouse.get_pos() if is_dragging else (60 * token[0] + 29, 60 * token[1] + 29)
    pygame.draw.circle(screen, "blue", place, 20)
    pygame.display.flip()
    clock.tick(30)
"""


def test_a_piece_is_dragged_from_cell_to_cell(understood):
    write("game.py", START + TOKEN)
    script = understood("game.py")
    placed = {name: keys.action(name) for name in script.rules.actions if keys.action(name).position}
    names = {
        (each.gesture, each.position[0] // 60, each.position[1] // 60): name for name, each in placed.items()
    }
    assert len([cell for gesture, *cell in names if gesture == "drag"]) == 16, script.rules.actions

    def drag_to_star(step, variables):
        return names["drag", *variables["star"]] if step % 2 else names["click", *variables["token"]]

    assert script.score(action=drag_to_star, max_steps=10) == 5


MOLES = """
class Mole:
    def __init__(self):
        self.box = pygame.Rect(random.randrange(210), random.randrange(210), 30, 30)
    def draw(self):
        pygame.draw.ellipse(screen, "brown", self.box)
mole = Mole()
for frame in range(1, 150):
    for event in pygame.event.get():
        if event.type == pygame.MOUSEBUTTONDOWN and mole.box.collidepoint(event.pos):
            score += 1
            mole = Mole()
    if frame % 45 == 0:
        mole = Mole()
    screen.fill("black")
    mole.draw()
    pygame.display.flip()
    clock.tick(30)
"""


def test_targets_that_are_the_whole_game_must_be_steered_to(understood):
    write("game.py", START + MOLES)
    dragging = {f"click+{move}" for move in keys.MOUSE_MOVES}
    assert set(understood("game.py").rules.actions) == {"nothing", "click", *keys.MOUSE_MOVES, *dragging}


GARDEN = """
class Sun:
    def __init__(self):
        self.box = pygame.Rect(random.randrange(220), 0, 20, 20)
    def draw(self):
        pygame.draw.ellipse(screen, "yellow", self.box)
sun, planted = Sun(), set()
plots = [pygame.Rect(60 * column, 120 + 40 * row, 58, 38) for column in range(4) for row in range(3)]
for frame in range(300):
    for event in pygame.event.get(pygame.MOUSEBUTTONDOWN):
        if sun.box.collidepoint(event.pos):
            score += 1
            sun = Sun()
        elif event.pos[1] >= 120:
            planted.add(pygame.Rect(event.pos, (1, 1)).collidelist(plots))
    sun.box.y += 1
    if sun.box.y > 90:
        sun = Sun()
    screen.fill("black")
    for number, plot in enumerate(plots):
        pygame.draw.rect(screen, "green" if number in planted else "brown", plot)
    sun.draw()
    pygame.display.flip()
    clock.tick(30)
"""


def test_what_falls_beside_a_board_is_clicked_by_its_kind(understood):
    write("game.py", START + GARDEN)
    script = understood("game.py")
    assert "click on Sun" in script.rules.actions
    assert script.score(action="click on Sun", max_steps=10) == 10


AIMING = {
    "setup": "shots = []",
    "event": "if event.type == pygame.MOUSEBUTTONDOWN:\n"
    "    shots.append([pygame.Vector2(player.center), (pygame.Vector2(event.pos) - player.center) / 20])",
    "draw": "for shot in shots:\n    shot[0] += shot[1]\n    pygame.draw.circle(screen, 'gold', shot[0], 2)",
}


def test_the_mouse_is_aimed_at_the_nearest_thing_of_a_kind(understood):
    def look(env, variables):
        return variables["rock"].inflate(0, 4).collidepoint(env.session.run.frame.pointer)

    script = understood(**AIMING)
    assert "mouse on rock+click" in script.rules.actions
    assert set(script.episode(action="mouse on rock", look=look).seen) == {True}


def test_a_steered_pointer_does_not_click_the_button_that_quits(understood):
    gaps = {
        "top": "leave = pygame.Rect(260, 0, 40, 20)",
        "event": "if event.type == pygame.MOUSEBUTTONDOWN and leave.collidepoint(event.pos):\n    quit()\n"
        + AIMING["event"],
        "draw": AIMING["draw"] + "\nscreen.blit(font.render('Quit', True, 'white'), leave)",
        "tick": SLOW,
    }

    def click_in_the_corner(step, _):
        return "mouse right" if step < 20 else "mouse up" if step < 40 else ["click", "nothing"][step % 2]

    def look(env, variables):
        return variables["leave"].collidepoint(env.session.run.frame.pointer)

    played = understood(**AIMING | gaps).episode(action=click_in_the_corner, look=look)
    assert (played.score, played.seen[-1]) == (9, True)


CLOUD = {
    "top": "class Cloud:\n    x = 0\n    def draw(self):\n        self.x += 1\n"
    "        pygame.draw.ellipse(screen, 'white', (self.x, 40, 40, 20))",
    "setup": "cloud = Cloud()",
    "draw": "cloud.draw()\npygame.draw.line(screen, 'grey', (0, 120), (300, 120))",
}


def seen_kinds(script):
    return {kind.name for kind in script.rules.kinds if kind.slots}


def test_no_thing_is_hidden_for_its_name(understood):
    assert seen_kinds(understood(**CLOUD)) == {"Cloud", "rock"}


def test_a_spec_hides_one_thing_and_shows_another(understood):
    script = understood(spec='ignore = ["Cloud"]\nsee = ["grey line in play"]', **CLOUD)
    assert seen_kinds(script) == {"grey line in play", "rock"}


def test_whose_keys_are_measured_is_asked_of_a_game_for_two(loaded):
    script = loaded(
        setup="other = pygame.Rect(40, 20, 20, 20)",
        steer=HELD + "other.x += STEP * (keys[pygame.K_d] - keys[pygame.K_a])",
        draw="pygame.draw.rect(screen, 'blue', other)",
    )
    assert sorted(map(sorted, script.questions["actions"])) == [["a", "d"], ["left", "right"]]


def test_which_side_is_the_players_is_asked_if_the_ending_names_a_winner(loaded):
    death = "if player.x > 150:\n    say('Green wins')\nelse:\n    say('Red wins')\ntime.sleep(1)\nreturn"
    assert {'text("Green wins")', 'text("Red wins")'} <= set(loaded(death=death).questions["won"])


def test_the_score_is_asked_if_the_game_counts_something_unseen(loaded):
    gain = "if frames % 30 == 0 and abs(player.x - 140) > 5:\n    tally += 1"
    assert "play.tally" in loaded(first_score="tally = 0", gain=gain).questions["score"]


def on_key(key, code):
    return f"if event.type == pygame.KEYDOWN and event.key == pygame.K_{key}:\n    {code}"


BALL = "class Ball:\n    def __init__(self):\n        self.y = 0\nballs = [Ball()]"
DRAW_BALLS = "for n, ball in enumerate(balls):\n    pygame.draw.circle(screen, 'white', (20 + 9 * n, 30), 3)"
NOT_CONTROLS = {
    "a usual key that pauses": {"event": on_key("LCTRL", "say('Pause')\n    wait_for_key()")},
    "one more ball": {"top": BALL, "event": on_key("n", "balls.append(Ball())"), "draw": DRAW_BALLS},
    "a click that hides something": {
        "setup": "visible = True",
        "event": "if event.type == pygame.MOUSEBUTTONDOWN:\n    visible = not visible",
        "draw": "if visible:\n    pygame.draw.circle(screen, 'white', (20, 30), 3)",
    },
}


@pytest.mark.parametrize("kind", NOT_CONTROLS)
def test_presses_that_are_not_play_are_left_out(understood, kind):
    assert understood(**NOT_CONTROLS[kind]).rules.actions == ("nothing", "left", "right")


def test_keys_read_as_characters_are_found_though_arrows_make_the_game_fail(understood):
    event = "if event.type == pygame.KEYDOWN:\n    player.x += 9 * {'a': -1, 'd': 1}.get(chr(event.key), 0)"
    assert understood(event=event, steer="").rules.actions == ("nothing", "a", "d")


def test_the_right_button_is_a_control_of_a_player_who_walks(understood):
    event = "if event.type == pygame.MOUSEBUTTONDOWN and event.button == 3:\n    balls.append(0)"
    assert "right click" in understood(top="balls = []", event=event, draw=DRAW_BALLS).rules.actions


def test_a_key_that_is_tested_but_never_does_anything_is_asked_about(loaded):
    assert "actions" in loaded(steer="", event=on_key("SPACE", "print(rock)")).questions
