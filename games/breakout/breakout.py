"""Breakout in plain pygame. Run this file to play it with the arrow keys."""

import random

import pygame

WIDTH, HEIGHT = 480, 400
PADDLE_WIDTH = 80
PADDLE_SPEED = 7
BALL_SPEED = 5.0
BALL_RADIUS = 6
LIVES = 3
ROW_COLOURS = ["#f2585b", "#f59e42", "#f5d547", "#5fd38d", "#56b4e9"]


class Game:
    def __init__(self) -> None:
        self.paddle = pygame.FRect(0, HEIGHT - 30, PADDLE_WIDTH, 10)
        self.paddle.centerx = WIDTH / 2
        self.bricks = [
            pygame.Rect(48 * column, 50 + 18 * row, 48, 18) for row in range(5) for column in range(10)
        ]
        self.score, self.lives, self.returns = 0, LIVES, 0
        self.serve()

    @property
    def over(self) -> bool:
        return self.lives == 0 or not self.bricks

    def serve(self) -> None:
        self.ball = pygame.Vector2(random.uniform(120, WIDTH - 120), 160)
        self.velocity = pygame.Vector2(0, BALL_SPEED).rotate(random.uniform(-35, 35))

    def update(self) -> None:
        keys = pygame.key.get_pressed()
        self.paddle.x += PADDLE_SPEED * (keys[pygame.K_RIGHT] - keys[pygame.K_LEFT])
        self.paddle.clamp_ip((0, 0, WIDTH, HEIGHT))

        was_above_paddle = self.ball.y + BALL_RADIUS <= self.paddle.top
        self.ball += self.velocity
        if not BALL_RADIUS < self.ball.x < WIDTH - BALL_RADIUS:
            self.velocity.x = abs(self.velocity.x) * (1 if self.ball.x < WIDTH / 2 else -1)
        if self.ball.y < BALL_RADIUS:
            self.velocity.y = abs(self.velocity.y)

        offset = (self.ball.x - self.paddle.centerx) / (self.paddle.width / 2 + BALL_RADIUS)
        if was_above_paddle and self.ball.y + BALL_RADIUS > self.paddle.top and abs(offset) <= 1:
            self.velocity = pygame.Vector2(0, -BALL_SPEED).rotate(45 * offset + random.uniform(-10, 10))
            self.returns += 1
        elif self.ball.y > HEIGHT:
            self.lives -= 1
            self.serve()

        hit = pygame.Rect(
            self.ball.x - BALL_RADIUS, self.ball.y - BALL_RADIUS, *[2 * BALL_RADIUS] * 2
        ).collidelist(self.bricks)
        if hit >= 0:
            del self.bricks[hit]
            self.velocity.y *= -1
            self.score += 1

    def draw(self, screen: pygame.Surface) -> None:
        screen.fill("#141a2e")
        for brick in self.bricks:
            pygame.draw.rect(
                screen, ROW_COLOURS[(brick.y - 50) // 18], brick.inflate(-3, -3), border_radius=3
            )
        pygame.draw.rect(screen, "#e6edf3", self.paddle, border_radius=5)
        pygame.draw.circle(screen, "white", self.ball, BALL_RADIUS)
        pygame.font.init()
        screen.blit(
            pygame.font.Font(None, 28).render(f"{self.score} bricks    {self.lives} lives", True, "white"),
            (12, 14),
        )


def main() -> None:
    pygame.init()
    screen, clock, game = pygame.display.set_mode((WIDTH, HEIGHT)), pygame.time.Clock(), Game()
    while not any(event.type == pygame.QUIT for event in pygame.event.get()):
        game = Game() if game.over else game
        game.update()
        game.draw(screen)
        pygame.display.flip()
        clock.tick(60)


if __name__ == "__main__":
    main()
