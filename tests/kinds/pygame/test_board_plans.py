"""Searching boards that slide or fall, against the games' own variables and plain loops."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from balance.evaluation.simulator import forecasters
from balance.isolation import child
from balance.players import player
from balance.understanding.plans import falling, sliding

START = """
import random
import pygame
pygame.init()
screen, font, clock = pygame.display.set_mode((200, 260)), pygame.font.Font(None, 20), pygame.time.Clock()
score = 0

def end():
    screen.blit(font.render("Game over", True, "white"), (60, 90))
    pygame.display.flip()
    pygame.time.wait(500)
    raise SystemExit
"""
JOINING = """
TURNS = {pygame.K_LEFT: 0, pygame.K_UP: 1, pygame.K_RIGHT: 2, pygame.K_DOWN: 3}

def pushed(rows, turns):
    for _ in range(turns):
        rows = [list(row) for row in zip(*rows)][::-1]
    rows = [[number for number in row if number] for row in rows]
    for row in rows:
        for at in range(3):
            if at + 1 < len(row) and row[at] == row[at + 1]:
                row[at] += row.pop(at + 1)
        row += [0] * (4 - len(row))
    for _ in range(-turns % 4):
        rows = [list(row) for row in zip(*rows)][::-1]
    return rows

rows = [[0, 0, 0, 0], [0, 3, 0, 0], [0, 0, 3, 0], [0, 0, 0, 0]]
while True:
    for event in pygame.event.get(pygame.KEYDOWN):
        if event.key in TURNS and pushed(rows, TURNS[event.key]) != rows:
            rows = pushed(rows, TURNS[event.key])
            y, x = random.choice([(y, x) for y in range(4) for x in range(4) if not rows[y][x]])
            rows[y][x] = 3
            score += 1
    screen.fill("black")
    for at in range(16):
        cell = pygame.draw.rect(screen, "grey", (at % 4 * 50, at // 4 * 50, 48, 48))
        if rows[at // 4][at % 4]:
            screen.blit(font.render(str(rows[at // 4][at % 4]), True, "white"), cell.move(10, 18))
    if all(pushed(rows, turns) == rows for turns in range(4)):
        end()
    pygame.display.flip()
    clock.tick(30)
"""
STACKING = """
SHAPES = [(0, 1, -1, 1j), (0, 1, -1, 2), (0, 1, -1, 1 + 1j), (0, 1, 1j, 1 + 1j)]
stack, shape, place, age = set(), SHAPES[0], 3 + 1j, 0

def fits(shape, place):
    return all(0 <= (c + place).real < 8 and (c + place).imag < 16 and c + place not in stack for c in shape)

while True:
    for event in pygame.event.get(pygame.KEYDOWN):
        step = (event.key == pygame.K_RIGHT) - (event.key == pygame.K_LEFT)
        turned = [cell * 1j for cell in shape] if event.key == pygame.K_x else shape
        if fits(turned, place + step):
            shape, place = turned, place + step
    age += 1
    if age % 6 == 0 and fits(shape, place + 1j):
        place += 1j
    elif age % 6 == 0:
        stack |= {cell + place for cell in shape}
        for y in range(16):
            if all(x + y * 1j in stack for x in range(8)):
                stack = {cell + 1j * (cell.imag < y) for cell in stack if cell.imag != y}
                score += 1
        shape, place = random.choice(SHAPES), 3 + 1j
        if not fits(shape, place):
            end()
    drop = next(drop for drop in range(17) if not fits(shape, place + (drop + 1) * 1j))
    colours = {cell + place + drop * 1j: "white" for cell in shape if SHOWS_LANDING}
    colours |= dict.fromkeys([*stack, *(cell + place for cell in shape)], "red")
    screen.fill("black")
    for x in range(8):
        for y in range(16):
            if DRAWS_EMPTY or x + y * 1j in colours:
                pygame.draw.rect(screen, colours.get(x + y * 1j, "navy"), (16 * x, 16 * y, 15, 15))
    pygame.display.flip()
    clock.tick(30)
"""


def advised(game, steps):
    """Follows the advice in the observation. Returns the score, and whether the game is still going."""
    advice = [features[-1] for features in game.actions.features]
    with game.make({}) as env:
        episode = game.begin(env, 0, steps + 1)
        while episode.is_running and episode.steps < steps:
            episode.step(episode.observation[advice].argmax())
        return episode.score, episode.is_running


def test_a_board_of_sliding_numbers_is_searched_and_needs_no_reflexes(loaded):
    Path("joining.py").write_text(START + JOINING)
    script = loaded("joining.py")
    assert script.rules.board.model == "sliding"
    assert child.call(script.game.workspace, advised, script.game, 300) == (300, True)
    assert forecasters(script.game, player.load("novice").limits) is None


@pytest.mark.parametrize(("shows_landing", "draws_empty"), [(False, True), (True, True), (False, False)])
def test_falling_pieces_are_stacked_into_rows(loaded, shows_landing, draws_empty):
    Path("stacking.py").write_text(
        f"SHOWS_LANDING, DRAWS_EMPTY = {shows_landing}, {draws_empty}{START}{STACKING}"
    )
    script = loaded("stacking.py")
    assert script.rules.board.columns == 8
    moves = dict(zip(script.rules.actions, script.rules.board.moves, strict=True))
    assert moves.items() >= {"left": "left", "right": "right", "x": "turn"}.items()
    rows, is_running = child.call(script.game.workspace, advised, script.game, 1200)
    assert rows >= 10 and is_running


@given(st.lists(st.sampled_from([0, 2, 4, 8]), min_size=1, max_size=7))
def test_a_row_slides_as_a_plain_loop_has_it(row):
    left, expected = [number for number in row if number], []
    while left:
        number = left.pop(0)
        expected.append(number + left.pop(0) if left[:1] == [number] else number)
    expected += [0] * (len(row) - len(expected))
    assert sliding.slid((tuple(row),), "left") == (tuple(expected),)
    assert sliding.slid(tuple(zip(row[::-1], strict=True)), "down") == tuple(zip(expected[::-1], strict=True))


@given(st.integers(0, 5))
def test_a_long_piece_is_turned_and_moved_into_the_gap(gap):
    taken = np.zeros((12, 6), bool)
    taken[8:, np.arange(6) != gap] = True
    flat, moves = tuple((0, column) for column in range(4)), ("", "left", "right", "turn")
    plan = falling.Falling(tuple(map(bytes, taken)), flat, 0, 1, 0, moves)
    for _ in range(12):
        plan = plan.after(plan.advice())
    assert (plan.shape, plan.left, plan.advice()) == (tuple((row, 0) for row in range(4)), gap, 0)
