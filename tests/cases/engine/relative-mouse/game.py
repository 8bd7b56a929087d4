# Mouse-look: relative mode, turning by get_rel. Score is pixels turned in 5 s.
import pygame

pygame.init()
screen = pygame.display.set_mode((640, 480))
pygame.mouse.set_visible(False)
pygame.event.set_grab(True)
clock = pygame.time.Clock()
FRAMES = 250
score, frames, over = 0, 0, False
while not over:
    pygame.event.get()
    score += pygame.mouse.get_rel()[0]
    frames += 1
    over = frames >= FRAMES
    screen.fill((0, 0, 0))
    pygame.draw.rect(screen, (0, 255, 0), (score % 600, 100, 10, 10))
    pygame.display.flip()
    clock.tick(50)
print("score", score)
