"""What an agent sees beyond the nearest things, against the game's own variables and plain loops."""

import math
from collections import deque
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from balance.isolation import child
from balance.understanding.rules import WALLS
from balance.understanding.things.terrain import common_shift
from balance.unedited import level_map, view
from balance.unedited.observation import seen_kinds
from balance.unedited.outlook import WAYS, way_of


def free_distances(env):
    """In pixels, to the right, down, left and up."""
    rays, square = np.zeros(level_map.RAYS, np.float32), env.rules.square
    level_map.encode_rays(rays, env.view.squares, *(env.view.avatar[:2] / square), 1.0, env.view.avatar)
    return [(4 / (ray + 1) - 2) * square if ray > -1 else math.inf for ray in rays[:: level_map.RAYS // 4]]


def test_the_roof_and_floor_ahead_are_seen(case, understood):
    script = understood(str(case("terrain-unseen") / "game.py"))

    def look(env, variables):
        walls = env.view.squares[:, round(231 / env.rules.square)] >> WALLS & 1
        free = np.flatnonzero(walls == 0)[[0, -1]] * env.rules.square
        return *free, variables["roofs[38]"]

    seen = script.episode(
        action=lambda step, _: "space" if step % 2 else "nothing", max_steps=12, look=look
    ).seen
    assert len({roof for *_, roof in seen}) > 2
    for top, bottom, roof in seen:
        assert (top, bottom) == pytest.approx((roof, roof + 70), abs=4)


def test_fences_in_a_backdrop_are_seen(case, understood):
    script = understood(str(case("walls-in-backdrop") / "game.py"))
    right, down, left, _ = script.episode(max_steps=2, look=lambda env, _: free_distances(env)).seen[0]
    assert (right, down, left) == pytest.approx((60 - 27, math.inf, math.inf), abs=3)


def test_a_plain_game_has_no_map(understood):
    rules = understood().rules
    assert (rules.layers, rules.board, rules.facing, rules.readings) == ([], None, None, ())


SHIP = """
keys = pygame.key.get_pressed()
angle += 5 * (keys[pygame.K_LEFT] - keys[pygame.K_RIGHT])
if keys[pygame.K_UP]:
    place += pygame.Vector2(0, -2).rotate(-angle)
player.center = place
"""


def test_the_way_that_a_ship_points_is_seen(understood):
    script = understood(setup="angle, place = 0, pygame.Vector2(150, 100)", steer=SHIP)
    played = script.episode(
        action="left",
        max_steps=9,
        look=lambda env, seen: (*env.view.avatar[view.FACING_X :], seen["play.angle"]),
    )
    for across, down, angle in played.seen:
        assert (across, down) == pytest.approx(
            (-math.sin(math.radians(angle)), -math.cos(math.radians(angle)))
        )


def test_fuel_on_the_screen_is_seen_and_the_score_is_not(understood):
    draw = "screen.blit(font.render(f'Score: {score}', True, 'white'), (0, 0))\n"
    script = understood(draw=draw + "screen.blit(font.render(f'Tank {100 - age}', True, 'white'), (0, 20))")
    (reading,) = script.rules.readings
    for shown, age in script.episode(look=lambda env, seen: (env.view.shown[0], seen["play.age"])).seen:
        assert shown == pytest.approx((100 - age) / (100 - age + reading.usual))


SLIDING = """
import pygame
pygame.init()
screen, font, clock = pygame.display.set_mode((150, 150)), pygame.font.Font(None, 20), pygame.time.Clock()
tiles, hole, score = [1, 2, 3, 4, 5, 6, 7, 8, 0], 8, 0
STEPS = {pygame.K_LEFT: -1, pygame.K_RIGHT: 1, pygame.K_UP: -3, pygame.K_DOWN: 3}
while score < 12:
    screen.fill("black")
    for at, tile in enumerate(tiles):
        cell = pygame.draw.rect(screen, "grey", (at % 3 * 50, at // 3 * 50, 48, 48))
        if tile:
            screen.blit(font.render(str(tile), True, "white"), cell.move(20, 18))
    pygame.display.flip()
    clock.tick(60)
    for event in pygame.event.get(pygame.KEYDOWN):
        other = hole + STEPS.get(event.key, 99)
        if 0 <= other < 9 and (other // 3 == hole // 3 or other % 3 == hole % 3):
            tiles[hole], tiles[other], hole = tiles[other], 0, other
            score += 1
"""


def test_a_board_is_seen_whole_and_a_key_can_be_pressed_twice(loaded):
    Path("sliding.py").write_text(SLIDING)
    Path("sliding.toml").write_text('script = "sliding.py"\navatar = "none"')
    script = loaded("sliding.toml")
    played = script.episode(action="left", max_steps=4, look=lambda env, _: env.view.shown.copy())
    tiles = (2 ** (12 * played.seen[-1][:36:4]) - 1) / 2
    assert tiles == pytest.approx([1, 2, 3, 4, 5, 6, 0, 7, 8], abs=1e-3)
    futile = played.observation[list(script.game.actions.futile)]
    assert [name for name, flag in zip(script.rules.actions, futile, strict=True) if flag] == [
        "nothing",
        "left",
    ]


@given(
    st.lists(st.tuples(st.integers(0, 15), st.integers(0, 15)), min_size=8, unique=True), st.integers(-9, 9)
)
def test_a_level_that_scrolls_is_followed(tiles, shift):
    before = np.array([(30 * x, 30 * y, 15, 15) for x, y in tiles], float)
    move, share = common_shift(before, before[::-1] + np.array([shift, 0, 0, 0]))
    assert (move.tolist(), share) == ([shift, 0], 1)


@given(st.sets(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=35))
def test_the_way_to_a_thing_leads_round_the_walls(walls):
    start, goal = (5, 5), (0, 9)
    closed = np.zeros((10, 10), bool)
    for place in walls - {start, goal}:
        closed[place] = True
    steps, waiting = {goal: 0}, deque([goal])
    while waiting:
        row, column = place = waiting.popleft()
        for other in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if 0 <= min(other) <= max(other) < 10 and not closed[other] and other not in steps:
                steps[other] = steps[place] + 1
                waiting.append(other)
    seen, out = view.empty_view([1], (20, 20)), np.zeros((5, WAYS), np.float32)
    seen.avatar[:2], seen.things[0, 0, :2], seen.counts[:] = (11, 11), (19, 1), 1
    room = np.zeros((10, 10), np.int16), np.zeros(100, np.int64)
    level_map.encode_paths(out, seen.squares, closed, *seen.nearest, 1.0, 1.0, False, *room)
    right = (5, 5 if closed[5, 6] else 6 if closed[5, 7] else 7)
    for way, place in ((way_of("nothing"), start), (way_of("right"), right)):
        assert out[2, way] == pytest.approx(1 / (1 + steps.get(place, math.inf)), abs=1e-4)
    assert out[0, way_of("right")] == (right[1] - 5) / 2


def played_idly(script, prepare, look):
    """Calls `prepare(game, episode)`, presses nothing, and returns `look(episode)` after each step."""

    def play(game):
        with game.make({}) as env:
            prepare(game, episode := game.begin(env, 0, 1000))
            seen = []
            while episode.is_running:
                episode.step(0)
                seen.append(look(episode))
            return seen

    return child.call(script.game.workspace, play, script.game)


@pytest.mark.parametrize(("is_drawn", "is_seen"), [(True, 1), (False, 0)])
def test_whether_what_ended_a_game_was_seen_is_measured(understood, is_drawn, is_seen):
    script = understood(
        setup="bolt = pygame.Rect(145, 0, 12, 6)",
        frame="bolt.y += 2\nage = LIFETIME if bolt.colliderect(player) else age",
        draw="pygame.draw.rect(screen, 'yellow', bolt)" if is_drawn else "",
    )
    *during, last = played_idly(
        script, lambda _, episode: episode.watch(), lambda episode: episode.saw_loss()
    )
    assert last == is_seen and np.isnan(during).all()


def test_a_narrow_focus_sees_the_nearest_things_alone(understood):
    script = understood(
        draw="for y in (20, 60, 150):\n    pygame.draw.circle(screen, 'blue', (150 + age % 9, y), 4)"
    )

    def heights(episode):
        seen = episode.env.view
        return sorted(round(row[view.Y]) for kind in range(len(seen.counts)) for row in seen.listed(kind))

    every = played_idly(script, lambda *_: None, heights)[2]
    focused = played_idly(script, lambda game, episode: game.narrow_focus(episode, 2), heights)[2]
    assert (len(every), focused) == (4, [60, 150])


def test_a_late_press_takes_effect_within_its_step(understood):
    script = understood(spec="frames_per_step = 4")

    def moved(game, frames_late):
        with game.make({}) as env:
            episode = game.begin(env, 0, 10)
            env.frames_late = frames_late
            episode.step(game.actions.names.index("right"))
            return env.session.run.frame.variables["play.player.x"] - 140

    assert [child.call(script.game.workspace, moved, script.game, late) for late in (0, 1, 3)] == [8, 6, 2]


def test_each_click_is_told_what_is_at_its_place(understood):
    script = understood(
        spec='actions = ["click 50 100", "click 250 100"]',
        event="score += event.type == pygame.MOUSEBUTTONDOWN and mole.collidepoint(event.pos)",
        setup="mole = pygame.Rect(40, 90, 20, 20)",
        frame="mole.x = 40 + 200 * (age // 30 % 2)",
        draw="pygame.draw.rect(screen, 'yellow', mole)",
    )
    features = np.array(script.game.actions.features)
    for steps, at_mole in ((2, 1), (12, 2)):
        told = script.episode(max_steps=steps).observation[features[:, -len(seen_kinds(script.rules)) :]]
        assert np.flatnonzero((told == 1).any(axis=1)).tolist() == [at_mole] and not told[0].any()


def test_a_pose_that_trials_never_showed_is_still_the_player(understood):
    draw = """if age > 20 and STEP > 5:
    screen.fill('black')
    pygame.draw.circle(screen, 'blue', player.center, 11)"""
    seen = understood(draw=draw).episode(
        {"STEP": 6},
        "left",
        max_steps=7,
        look=lambda env, own: (env.view.avatar[view.X], own["play.player.centerx"]),
    )
    assert seen.seen[-1][1] < 20 and all(found == true for found, true in seen.seen)


@pytest.mark.parametrize("spec", [None, 'see = ["player"]'])
def test_one_call_that_draws_many_tiles_gives_walls_and_open_ground(understood, spec):
    script = understood(
        spec=spec,
        top="LOOKS = ['red', 'orange', 'yellow', 'white', 'purple', 'cyan']",
        setup="player.y = 160",
        frame="player.x = max(player.x, 120)",
        draw="""for x in range(15):
    for y in range(10):
        look = 'brown' if y == 9 or x == 5 else LOOKS[x % 6] if y == 1 else 'navy'
        pygame.draw.rect(screen, look, (20 * x, 20 * y, 20, 20))
pygame.draw.rect(screen, 'green', player)""",
    )
    right, down, left, up = script.episode(max_steps=2, look=lambda env, _: free_distances(env)).seen[0]
    assert (right, down, left, up) == pytest.approx((math.inf, 10, 30, math.inf), abs=3)


def test_a_player_that_the_camera_follows_over_a_backdrop_is_found(understood):
    script = understood(
        top="ground, figure = pygame.Surface((900, 200)), pygame.Surface((30, 30))\nfigure.fill('red')",
        draw="""screen.fill('black')
screen.blit(ground, (-100 - player.x, 0))
pygame.draw.rect(screen, 'blue', (0, 185, 300, 15))
screen.blit(figure, (135, 85))""",
    )
    assert script.rules.kinds[script.rules.avatar].name == "figure"


@pytest.mark.long
def test_under_limits_a_decision_is_paid_what_it_led_to(understood):
    script = understood(gain="pass", frame="score += keys[pygame.K_RIGHT]", spec="frames_per_step = 4")

    def rollout(game):
        from balance.agents.network import Layer, Network
        from balance.players.player import Player
        from balance.training import job
        from balance.training.race import actor

        child.allow(120)
        slow = Player("slow", "slow", {"player.reaction_ms": 300.0})
        planned = job.plan_by_default(game, job.JobOptions(player=slow))
        shape = len(game.actions.names), game.spaces.observation[0].shape[0]
        at_random = actor.Behaviour(Network((Layer("dense", np.zeros(shape, "f"), np.zeros(shape[0], "f")),)))
        played = [next(actor.collect(None, planned, at_random, 0.1, 0))[0] for _ in range(3)]
        actor.close_session()
        return actor.Rollout.joined(played)

    played = child.call(script.game.workspace, rollout, script.game)
    is_step, right = played.kinds == 0, script.game.actions.names.index("right")
    assert is_step.sum() > 20
    assert (played.gains[is_step, 1] == 4 * (played.actions[is_step] == right)).all()
