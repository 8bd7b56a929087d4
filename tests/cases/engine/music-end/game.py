# A round lasts as long as its 2-second tune (music.set_endevent). One point per frame.
import pygame

pygame.init()
screen = pygame.display.set_mode((640, 200))
clock = pygame.time.Clock()
SONG_END = pygame.USEREVENT + 1
SPEED = 3
pygame.mixer.music.load("tune.wav")
pygame.mixer.music.set_endevent(SONG_END)
pygame.mixer.music.play()
x, score, over = 300, 0, False
while not over:
    for event in pygame.event.get():
        if event.type == SONG_END:
            over = True
    keys = pygame.key.get_pressed()
    x += SPEED * (keys[pygame.K_RIGHT] - keys[pygame.K_LEFT])
    screen.fill((0, 0, 0))
    pygame.draw.rect(screen, (0, 255, 0), (x, 100, 10, 10))
    score += 1
    pygame.display.flip()
    clock.tick(50)
print("score", score)
