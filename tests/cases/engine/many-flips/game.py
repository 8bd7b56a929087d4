"""A beginner's loop: the display is updated after each sprite, and the clock ticks once.

A coin each frame that right is held, for 5 s.
"""

import pygame

ROCKS = 3
pygame.init()
screen = pygame.display.set_mode((640, 240))
clock = pygame.time.Clock()
font = pygame.font.Font(None, 24)
score = 0
x = 10
began = pygame.time.get_ticks()
while pygame.time.get_ticks() - began < 5000:
    pygame.event.pump()
    if pygame.key.get_pressed()[pygame.K_RIGHT]:
        x += 2
        score += 1
    screen.fill("black")
    for i in range(ROCKS):
        pygame.display.update(pygame.draw.rect(screen, "red", (30 * i, 200, 12, 12)))
    pygame.draw.rect(screen, "white", (x, 60, 12, 12))
    screen.blit(font.render(f"Score {score}", True, "white"), (5, 5))
    pygame.display.update()
    clock.tick(30)
pygame.quit()
