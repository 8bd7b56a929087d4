# A car drives right; it crashes when the pixel under it is the wall's red.
# Pixels are read from a copy/subsurface of the window.
import pygame

pygame.init()
screen = pygame.display.set_mode((640, 200))
clock = pygame.time.Clock()
WALL_X = 100
x, y, score, over = 10, 100, 0, False
while not over:
    pygame.event.get()
    keys = pygame.key.get_pressed()
    y += keys[pygame.K_RIGHT] - keys[pygame.K_LEFT]
    x += 5
    screen.fill((0, 0, 0))
    pygame.draw.rect(screen, (255, 0, 0), (WALL_X, 0, 20, 200))
    under_car = screen.subsurface((x, y, 10, 10))
    if under_car.get_at((0, 0))[:3] == (255, 0, 0) or x > 600:
        over = True
    pygame.draw.rect(screen, (0, 255, 0), (x, y, 10, 10))
    score += 1
    pygame.display.flip()
    clock.tick(50)
print("score", score)
