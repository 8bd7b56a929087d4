# Moves one pixel for each KEYDOWN, with key repeat on, at 30 frames a second, for 2 s.
import pygame

pygame.init()
screen = pygame.display.set_mode((640, 200))
clock = pygame.time.Clock()
REPEAT_MS = 10
pygame.key.set_repeat(REPEAT_MS, REPEAT_MS)
score, frames, over = 0, 0, False
while not over:
    for event in pygame.event.get():
        if event.type == pygame.KEYDOWN and event.key == pygame.K_RIGHT:
            score += 1
        if event.type == pygame.KEYDOWN and event.key == pygame.K_LEFT:
            score -= 1
    frames += 1
    over = frames >= 60
    screen.fill((0, 0, 0))
    pygame.draw.rect(screen, (0, 255, 0), (score, 100, 10, 10))
    pygame.display.flip()
    clock.tick(30)
print("score", score)
