import breakout
import pygame

import balance


class Breakout(balance.Adapter):
    keys = ([], [pygame.K_LEFT], [pygame.K_RIGHT])
    frames_per_step = 3

    def start(self) -> None:
        self.game = breakout.Game()

    def frame(self) -> None:
        self.game.update()

    def observe(self) -> list[float]:
        ball, paddle = self.game.ball, self.game.paddle
        return [ball.x - paddle.centerx, paddle.centerx, ball.y, *self.game.velocity]

    def score(self) -> float:
        return self.game.score

    def is_over(self) -> bool:
        return self.game.over

    def merit(self) -> float:
        return self.game.returns + self.game.lives

    def draw(self) -> pygame.Surface:
        screen = pygame.Surface((breakout.WIDTH, breakout.HEIGHT))
        self.game.draw(screen)
        return screen
