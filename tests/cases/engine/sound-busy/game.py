# The gun fires (1 point) whenever its 2 s reload sound is not playing; the round is 250 frames.
import pygame

pygame.init()
screen = pygame.display.set_mode((640, 200))
clock = pygame.time.Clock()
SPEED = 3
reload_sound = pygame.mixer.Sound("tune.wav")
gun = pygame.mixer.Channel(1)
x, score, frames, over = 300, 0, 0, False
while not over:
    pygame.event.get()
    keys = pygame.key.get_pressed()
    x += SPEED * (keys[pygame.K_RIGHT] - keys[pygame.K_LEFT])
    if not gun.get_busy():
        gun.play(reload_sound)
        score += 1
    frames += 1
    over = frames >= 250
    screen.fill((0, 0, 0))
    pygame.draw.rect(screen, (0, 255, 0), (x, 100, 10, 10))
    pygame.display.flip()
    clock.tick(50)
print("score", score)
