import pygame

pygame.init()
screen = pygame.display.set_mode((640, 200))
clock = pygame.time.Clock()
SPEED = 3


class Player(pygame.sprite.Sprite):
    def __init__(self):
        super().__init__()
        self.image = pygame.Surface((10, 10))
        self.image.fill("green")
        self.rect = self.image.get_rect(center=(300, 100))


player = Player()
score, over = 0, False
while not over:
    pygame.event.get()
    keys = pygame.key.get_pressed()
    player.rect.x += SPEED * (keys[pygame.K_RIGHT] - keys[pygame.K_LEFT])
    screen.fill((0, 0, 0))
    screen.blit(player.image, player)
    score += 1
    over = score >= 20
    pygame.display.flip()
    clock.tick(50)
print("score", score)
