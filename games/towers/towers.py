"""A small tower defence. Click a tower in the shop and then the grass; right-click a tower to upgrade it."""

import csv
import random
from itertools import pairwise
from pathlib import Path

import pygame

FPS, TILE = 30, 40
START_GOLD, START_LIVES, WAVES = 120, 10, 10
CREEP_HEALTH, HEALTH_GROWTH, CREEP_SPEED, BOUNTY = 20, 1.32, 90, 5
UPGRADE_COST, UPGRADE_GAIN, TOP_LEVEL = 50, 0.6, 3
ROAD = [pygame.Vector2(at) for at in ((0, 100), (500, 100), (500, 220), (140, 220), (140, 340), (640, 340))]
COLOURS = {"bolt": "gold", "cannon": "orangered", "sniper": "skyblue", "mine": "violet"}
with Path(__file__).with_name("towers.csv").open(newline="") as file:
    TOWERS = {row.pop("name"): {key: float(row[key]) for key in row} for row in csv.DictReader(file)}
SHOP = {name: pygame.Rect(10 + 120 * at, 410, 110, 60) for at, name in enumerate(TOWERS)}
NEXT_WAVE = pygame.Rect(520, 410, 110, 60)
ROAD_TILES = [pygame.Rect(a, b - a) for a, b in pairwise(ROAD)]
for stretch in ROAD_TILES:
    stretch.normalize()
    stretch.inflate_ip(TILE, TILE)


class Creep:
    def __init__(self, wave: int) -> None:
        self.place, self.corner = ROAD[0].copy(), 1
        self.health = CREEP_HEALTH * HEALTH_GROWTH ** (wave - 1) * random.uniform(0.7, 1.3)

    def walk(self) -> None:
        self.place.move_towards_ip(ROAD[self.corner], CREEP_SPEED / FPS)
        self.corner += self.place == ROAD[self.corner]

    def draw(self, screen: pygame.Surface) -> None:
        pygame.draw.circle(screen, "darkred", self.place, 10)


class Tower:
    def __init__(self, name: str, box: pygame.Rect) -> None:
        self.name, self.box, self.level, self.wait = name, box, 1, TOWERS[name]["reload"]

    def work(self, creeps: list[Creep]) -> float:
        """Fire at the foremost creep in reach, and return any gold that was mined."""
        stats, self.wait = TOWERS[self.name], self.wait - 1 / FPS
        if self.wait > 0:
            return 0
        near = [creep for creep in creeps if creep.place.distance_to(self.box.center) < stats["reach"]]
        for creep in creeps if near else ():
            if creep.place.distance_to(near[0].place) <= stats["splash"]:
                creep.health -= stats["damage"] * (1 + UPGRADE_GAIN * (self.level - 1))
        if near or stats["income"]:
            self.wait = stats["reload"]
        return stats["income"]

    def draw(self, screen: pygame.Surface) -> None:
        pygame.draw.rect(screen, COLOURS[self.name], self.box.inflate(-8, -8), border_radius=5 * self.level)


class Game:
    def __init__(self) -> None:
        self.gold, self.lives, self.wave, self.chosen = float(START_GOLD), START_LIVES, 1, "bolt"
        self.towers: list[Tower] = []
        self.creeps: list[Creep] = []
        self.to_come, self.gap, self.is_under_attack = 0, 0.0, False

    def click(self, place: tuple[int, int]) -> None:
        box = pygame.Rect(place[0] // TILE * TILE, place[1] // TILE * TILE, TILE, TILE)
        is_free = box.y < 400 and box.collidelist(ROAD_TILES + [tower.box for tower in self.towers]) < 0
        for name, button in SHOP.items():
            self.chosen = name if button.collidepoint(place) else self.chosen
        if NEXT_WAVE.collidepoint(place) and not self.is_under_attack:
            self.to_come, self.is_under_attack = 6 + self.wave, True
        elif is_free and self.gold >= TOWERS[self.chosen]["cost"]:
            self.gold -= TOWERS[self.chosen]["cost"]
            self.towers.append(Tower(self.chosen, box))

    def upgrade(self, place: tuple[int, int]) -> None:
        for tower in self.towers:
            can_rise = tower.level < TOP_LEVEL and TOWERS[tower.name]["damage"]
            if tower.box.collidepoint(place) and can_rise and self.gold >= UPGRADE_COST:
                self.gold -= UPGRADE_COST
                tower.level += 1

    def fight(self) -> None:
        self.gap -= 1 / FPS
        if self.to_come and self.gap <= 0:
            self.creeps.append(Creep(self.wave))
            self.to_come, self.gap = self.to_come - 1, random.uniform(0.3, 0.7)
        for creep in self.creeps:
            creep.walk()
        for tower in self.towers:
            self.gold += tower.work(self.creeps)
        for creep in list(self.creeps):
            if creep.health <= 0:
                self.gold += BOUNTY
                self.creeps.remove(creep)
            elif creep.corner == len(ROAD):
                self.lives -= 1
                self.creeps.remove(creep)
        if not (self.to_come or self.creeps) and self.lives > 0:
            self.wave += 1
            self.gold += 20
            self.is_under_attack = False

    def draw(self, screen: pygame.Surface, font: pygame.font.Font) -> None:
        screen.fill("darkolivegreen")
        for stretch in ROAD_TILES:
            pygame.draw.rect(screen, "tan", stretch)
        for thing in (*self.towers, *self.creeps):
            thing.draw(screen)
        for name, button in SHOP.items():
            pygame.draw.rect(screen, "white" if name == self.chosen else "grey70", button)
            screen.blit(font.render(f"{name} {TOWERS[name]['cost']:g}", True, "black"), button.move(10, 22))
        if not self.is_under_attack:
            pygame.draw.rect(screen, "palegreen", NEXT_WAVE)
            screen.blit(font.render("Next wave", True, "black"), NEXT_WAVE.move(14, 22))
        for at, text in enumerate((f"Gold {self.gold:g}", f"Lives {self.lives}", f"Wave {self.wave}")):
            screen.blit(font.render(text, True, "white"), (10 + 120 * at, 10))


def main() -> None:
    pygame.init()
    pygame.display.set_caption("Towers")
    screen, font, clock = pygame.display.set_mode((640, 480)), pygame.font.Font(None, 24), pygame.time.Clock()
    game = Game()
    while game.lives > 0 and game.wave <= WAVES:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                return
            if event.type == pygame.MOUSEBUTTONDOWN and event.button == 1:
                game.click(event.pos)
            elif event.type == pygame.MOUSEBUTTONDOWN and event.button == 3:
                game.upgrade(event.pos)
        if game.is_under_attack:
            game.fight()
        game.draw(screen, font)
        pygame.display.flip()
        clock.tick(FPS)
    screen.blit(font.render("You win!" if game.lives > 0 else "Game over", True, "white"), (280, 150))
    pygame.display.flip()
    pygame.time.wait(2000)


if __name__ == "__main__":
    main()
