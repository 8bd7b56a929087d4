"""Pong's rules. One step is one frame; the player is on the left; positions are centres."""

from collections.abc import Mapping

from balance import rng
from balance.builtin.definition import events_dtype, state_dtype
from balance.jit import Pointer, Record, rule
from balance.params import Param

PARAMS = (
    Param("paddle", 90.0, 1, 600, "px", "height of the player's paddle"),
    Param("paddle_speed", 8.0, 0.1, 50, "px/frame", "speed of the player's paddle"),
    Param("cpu_paddle", 90.0, 1, 600, "px", "height of the CPU's paddle"),
    Param("cpu_speed", 5.0, 0.1, 50, "px/frame", "speed of the CPU's paddle"),
    Param("cpu_reaction", 12, 0, 600, "frames", "how long the CPU stands still after the ball turns"),
    Param("ball_size", 14.0, 1, 50, "px", "diameter of the ball"),
    Param("ball_speed", 5.0, 0.5, 50, "px/frame", "the ball's speed across the court at a serve"),
    Param("ball_speedup", 0.4, 0, 5, "px/frame", "speed that the ball gains at each hit"),
    Param("max_ball_speed", 20.0, 0.5, 50, "px/frame", "the ball's top speed across the court"),
    Param("serve_slope", 0.6, 0, 2, "px/px", "steepest serve"),
    Param("edge_slope", 0.6, 0, 2, "px/px", "slope of a return from the very edge of a paddle"),
    Param("wobble", 0.2, 0, 1, "px/px", "largest random change to a return's slope"),
    Param("paddle_inset", 30.0, 0, 90, "px", "distance from a side of the court to its paddle's face"),
    Param("court_width", 800.0, 400, 2000, "px", "width of the court"),
    Param("court_height", 600.0, 250, 2000, "px", "height of the court"),
    Param("points_to_win", 10, 1, 100, "points", "points that end the match"),
    Param("frame_rate", 60.0, 1, 1000, "frames/s", "how fast the game runs in real time"),
)

CAUSES = ("won", "lost")
WON, LOST = range(1, 3)
STAY, UP, DOWN = range(3)
_SERVE_SIDE, _SERVE_SLOPE, _WOBBLE = range(rng.WORLD, rng.WORLD + 3)

STATE = state_dtype(
    ("points", "i8"),
    ("cpu_points", "i8"),
    ("longest_rally", "i8"),
    ("miss_speed", "f8"),  # of the last ball that got past the player
    ("miss_offset", "f8"),
    ("rally", "i8"),
    ("ball_x", "f8"),
    ("ball_y", "f8"),
    ("ball_vx", "f8"),
    ("ball_vy", "f8"),
    ("paddle_y", "f8"),
    ("cpu_y", "f8"),
    ("cpu_wait", "i8"),
)
EVENTS = events_dtype("hit", "scored", "conceded", "moved")


def conflict(values: Mapping[str, float]) -> str | None:
    """Return an error message if a paddle is taller than the court or the ball starts too fast, or None."""
    if max(values["paddle"], values["cpu_paddle"]) > values["court_height"]:
        return "A paddle would be taller than the court. Shorten it or raise court_height."
    if values["ball_speed"] > values["max_ball_speed"]:
        return f"ball_speed must not exceed max_ball_speed ({values['max_ball_speed']:g}). Raise that too."
    return None


@rule
def _contact_distance(p: Record) -> float:
    """Return how far the ball's centre is from a side of the court when it touches a paddle."""
    return p.paddle_inset + p.ball_size / 2


@rule
def _serve(s: Record, p: Record) -> None:
    point = s.points + s.cpu_points
    s.ball_x, s.ball_y = p.court_width / 2, p.court_height / 2
    s.ball_vx = p.ball_speed if rng.below(s.seed, _SERVE_SIDE, point, 2) else -p.ball_speed
    s.ball_vy = p.ball_speed * rng.between(s.seed, _SERVE_SLOPE, point, -p.serve_slope, p.serve_slope)
    s.rally = 0
    s.cpu_y = p.court_height / 2
    s.cpu_wait = p.cpu_reaction


@rule
def reset(s: Record, p: Record) -> None:
    """Centre the paddles and serve."""
    s.step_seconds = 1.0 / p.frame_rate
    s.paddle_y = p.court_height / 2
    _serve(s, p)


@rule
def _kept_on_court(p: Record, y: float, height: float) -> float:
    return min(max(y, height / 2), p.court_height - height / 2)


@rule
def _try_return(s: Record, p: Record, face_x: float, paddle_y: float, height: float) -> bool:
    """Bounce the ball if it hits the paddle, more steeply near the paddle's ends. Return whether it hit."""
    offset = (s.ball_y - paddle_y) / ((height + p.ball_size) / 2)
    if abs(offset) > 1:
        return False
    hit = ((s.points + s.cpu_points) << 32) + s.rally
    speed = min(abs(s.ball_vx) + p.ball_speedup, p.max_ball_speed)
    s.ball_x = face_x
    s.ball_vx = speed if s.ball_vx < 0 else -speed
    s.ball_vy = speed * (offset * p.edge_slope + rng.between(s.seed, _WOBBLE, hit, -p.wobble, p.wobble))
    s.rally += 1
    s.longest_rally = max(s.longest_rally, s.rally)
    s.cpu_wait = p.cpu_reaction
    return True


@rule
def step(s: Record, p: Record, actions: Pointer, e: Record) -> None:
    """Move both paddles and the ball for a frame, then return the ball or score the point."""
    move = p.paddle_speed * (int(actions[0] == DOWN) - int(actions[0] == UP))
    e.moved = _kept_on_court(p, s.paddle_y + move, p.paddle) - s.paddle_y
    s.paddle_y += e.moved
    if s.cpu_wait > 0:
        s.cpu_wait -= 1
    else:
        chase = min(max(s.ball_y - s.cpu_y, -p.cpu_speed), p.cpu_speed)
        s.cpu_y = _kept_on_court(p, s.cpu_y + chase, p.cpu_paddle)

    was_x = s.ball_x
    s.ball_x += s.ball_vx
    s.ball_y += s.ball_vy
    inside = _kept_on_court(p, s.ball_y, p.ball_size)
    if inside != s.ball_y:
        s.ball_y = 2 * inside - s.ball_y
        s.ball_vy = -s.ball_vy

    # A paddle is tested on the frame that the ball crosses its face, so no speed can tunnel through.
    left, right = _contact_distance(p), p.court_width - _contact_distance(p)
    if s.ball_x < left <= was_x:
        e.hit = _try_return(s, p, left, s.paddle_y, p.paddle)
        if not e.hit:
            s.miss_speed, s.miss_offset = -s.ball_vx, s.ball_y - s.paddle_y
    elif was_x <= right < s.ball_x:
        _try_return(s, p, right, s.cpu_y, p.cpu_paddle)

    if s.ball_x > p.court_width:
        e.scored = 1
        s.points += 1
    elif s.ball_x < 0:
        e.conceded = 1
        s.cpu_points += 1
    else:
        return
    s.score = s.points - s.cpu_points
    if max(s.points, s.cpu_points) == p.points_to_win:
        s.cause = WON if e.scored else LOST
    else:
        _serve(s, p)


@rule
def landing_y(s: Record, p: Record) -> float:
    """Return the y at which an approaching ball will reach the player's paddle, allowing for bounces."""
    frames = max(s.ball_x - _contact_distance(p), 0.0) / abs(s.ball_vx)
    span = p.court_height - p.ball_size
    unfolded = (s.ball_y - p.ball_size / 2 + s.ball_vy * frames) % (2 * span)
    return p.ball_size / 2 + min(unfolded, 2 * span - unfolded)
