"""Simulated players on generated games of reflexes, beside scores that are worked out from the limits.

Each game is a pygame script in which rocks must be jumped. A jump succeeds if the press falls in a window of
time. The ideal player aims at its middle, or presses one reaction after the rock appears if that is later.
"""

import math
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from parts.training import KEPT, kept
from scipy import stats

import balance
from balance.players import player

GAMES, EPISODES = 20, 100
PLAYERS = ("expert", "casual", "novice")
REACTIONS = (100, 300, 500, 700)
SCRIPT = """
import random
import pygame

pygame.init()
screen, clock = pygame.display.set_mode(({width}, 200)), pygame.time.Clock()
font = pygame.font.Font(None, 24)
hero, rocks = pygame.Rect(40, 150, {size}, 30), []
score, lives, air, left, wait = 0, {lives}, 0, {rocks}, {calm} + random.randrange(30)
while lives > 0 and (left or rocks):
    for event in pygame.event.get():
        if event.type == pygame.KEYDOWN and event.key == pygame.K_SPACE and not air:
            air = {air}
    air = max(air - 1, 0)
    hero.y = 150 - 400 * air * ({air} - air) // {air} ** 2
    wait -= 1
    if wait <= 0 and left:
        rocks.append(pygame.Rect({width}, 150, {size}, 30))
        left, wait = left - 1, {air} + random.randrange({fps} // 2, {fps})
    for rock in rocks[:]:
        rock.x -= {speed}
        if rock.colliderect(hero):
            lives -= 1
            rocks.remove(rock)
        elif rock.right < hero.left:
            score += 1
            rocks.remove(rock)
    screen.fill("black")
    pygame.draw.rect(screen, "white", hero)
    for rock in rocks:
        pygame.draw.rect(screen, "red", rock)
    screen.blit(font.render(f"Score: {{score}}  Lives: {{lives}}", True, "white"), (5, 5))
    pygame.display.flip()
    clock.tick({fps})
if lives > 0:
    screen.blit(font.render("You win!", True, "white"), (50, 80))
else:
    screen.blit(font.render("Game over", True, "white"), (50, 80))
pygame.display.flip()
pygame.time.wait(1000)
"""


class Jumping(NamedTuple):
    """The numbers of one generated game. Times are in frames."""

    fps: int
    width: int
    size: int
    speed: int
    air: int
    calm: int
    lives: int
    rocks: int

    @property
    def frame_ms(self) -> int:
        return 1000 // self.fps

    def window(self) -> list[int]:
        """Return the frames, from a rock's first, in which a press clears it."""

        def hits(pressed_at: int, frame: int) -> bool:
            air = max(self.air - 1 - (frame - pressed_at), 0) if frame >= pressed_at else 0
            is_low = 400 * air * (self.air - air) // self.air**2 < 30
            return is_low and abs(self.width - self.speed * (frame + 1) - 40) < self.size

        frames = range(self.width // self.speed + 1)
        return [at for at in frames if not any(hits(at, frame) for frame in frames)]

    def true_score(self, limits: dict[str, float]) -> float:
        """Return the mean score of an ideal player with these limits."""
        opens, closes = (self.frame_ms * (self.window()[at] + shift) for at, shift in ((0, -0.5), (-1, 0.5)))
        aim = max((opens + closes) / 2, self.frame_ms + limits["reaction_ms"])
        error = stats.norm(aim, math.hypot(limits["jitter_ms"], limits["noise_ms"]))
        # A lapse puts the press off until it is over.
        waits = np.linspace(0, limits["lapse_ms"], 20)
        inattentive = limits["lapses_per_minute"] * limits["lapse_ms"] / 60_000
        usual, late = (np.mean(error.cdf(closes - wait) - error.cdf(opens - wait)) for wait in (0, waits))
        cleared = (1 - inattentive) * usual + inattentive * late
        is_alive = stats.binom.cdf(self.lives - 1, np.arange(self.rocks), 1 - cleared)
        return float(cleared * is_alive.sum())


def generated(seed: int) -> Jumping:
    """Return a game whose window lasts 130 to 400 ms, and closes 0.45 to 2 s after the rock appears."""
    random = np.random.default_rng(seed)
    while True:
        fps = int(random.choice([30, 50, 60]))
        sizes = random.integers([200, 16, 150 // fps], [700, 60, 600 // fps]).tolist()
        times = (fps * random.uniform([0.4, 0], [0.9, 5])).astype(int).tolist()
        game = Jumping(fps, *sizes, *times, *random.integers([1, 10], [4, 31]).tolist())
        window = game.window()
        if 130 <= len(window) * game.frame_ms <= 400 and 450 <= window[-1] * game.frame_ms <= 2000:
            return game


def measure(seed: int, folder: Path) -> dict[str, Any]:
    """Train on one game by default, and return each player's true and simulated scores."""
    game, script = generated(seed), folder / f"jumping{seed}" / f"jumping{seed}.py"
    script.parent.mkdir(exist_ok=True)
    script.write_text(SCRIPT.format(**game._asdict()))
    (agent,) = balance.train(str(script), out=folder / f"jumping{seed}-agent", fresh=True)
    options = {"agents": agent, "episodes": EPISODES}
    by_player = balance.sweep(str(script), {"player.miss_rate": [0]}, players=PLAYERS, **options)["score"]
    delays = {"player.reaction_ms": REACTIONS}
    by_delay = balance.sweep(str(script), delays, players="casual", **options)["score"].squeeze().values
    gains = np.diff(by_delay, axis=0)
    return {
        "window": len(game.window()) * game.frame_ms,
        "true": [game.true_score(player.short_names(player.load(name).limits)) for name in PLAYERS],
        "simulated": [float(by_player.sel(player=name).mean()) for name in PLAYERS],
        "by_delay": by_delay.mean(axis=1).tolist(),
        "delay_helps": bool((gains.mean(axis=1) > 3 * stats.sem(gains, axis=1)).any()),
    }


def report(results: list[dict[str, Any]]) -> None:
    ratios = np.array([np.divide(each["simulated"], each["true"]) for each in results])
    print(f"\nOn {len(results)} generated games of reflexes, as a share of the true score:")
    for name, column in zip(PLAYERS, ratios.T, strict=True):
        spread = f"median {np.median(column):.2f}, from {column.min():.2f} to {column.max():.2f}"
        print(f"{name}: within 20% in {(abs(column - 1) <= 0.2).sum()}; {spread}")
    print(f"More delay clearly helps in {sum(each['delay_helps'] for each in results)}.")


def main() -> None:
    warnings.filterwarnings("ignore", category=balance.BalanceWarning)
    KEPT.mkdir(parents=True, exist_ok=True)
    report([kept(f"jumping{seed}", measure, seed, KEPT) for seed in range(GAMES)])
