"""Flappy's rules. One step is one frame; y grows downwards."""

from collections.abc import Mapping

from balance import rng
from balance.builtin.definition import events_dtype, state_dtype
from balance.jit import Pointer, Record, rule
from balance.params import Param

PARAMS = (
    Param("gap", 150.0, 1, 1000, "px", "height of the opening in each pipe"),
    Param("gap_middle", 300.0, 0, 2000, "px", "average distance of an opening's centre from the top"),
    Param("gap_spread", 100.0, 0, 1000, "px", "how far an opening's centre strays from that, up or down"),
    Param("pipe_width", 60.0, 1, 500, "px", "width of a pipe"),
    Param("pipe_spacing", 260.0, 20, 2000, "px", "distance from one pipe's front to the next one's"),
    Param("pipe_speed", 4.0, 0.1, 50, "px/frame", "speed at which the pipes approach"),
    Param("first_pipe", 356.0, 0, 2000, "px", "distance from the bird to the first pipe"),
    Param("gravity", 0.45, 0.01, 10, "px/frame^2", "downward acceleration"),
    Param("flap_speed", 7.0, 0.1, 50, "px/frame", "upward speed that a flap sets"),
    Param("max_fall_speed", 10.0, 0.1, 50, "px/frame", "fastest fall"),
    Param("bird_width", 30.0, 1, 200, "px", "width of the bird"),
    Param("bird_height", 24.0, 1, 200, "px", "height of the bird"),
    Param("start_y", 300.0, 0, 2000, "px", "distance of the bird from the top at the start"),
    Param("screen_height", 600.0, 100, 2000, "px", "distance from ceiling to ground"),
    Param("frame_rate", 60.0, 1, 1000, "frames/s", "how fast the game runs in real time"),
)

CAUSES = ("upper_pipe", "lower_pipe", "ceiling", "ground")
UPPER_PIPE, LOWER_PIPE, CEILING, GROUND = range(1, 5)
GLIDE, FLAP = range(2)
VIEW_AHEAD = 310  # px of the screen in front of the bird

STATE = state_dtype(
    ("flaps", "i8"),
    ("y", "f8"),  # the bird's top edge
    ("into_pipe", "f8"),  # these two are set at death
    ("below_gap", "f8"),
    ("velocity", "f8"),
    ("distance", "f8"),  # from the bird's beak to the front of the next pipe; negative inside it
    ("gap_centre", "f8"),
    ("seen_pipe", "i8"),  # in a player's forecast, a later pipe that was on screen, and its centre
    ("seen_centre", "f8"),
)
EVENTS = events_dtype("cleared_pipe", "died")


def conflict(values: Mapping[str, float]) -> str | None:
    """Return an error message if the parameter values clash, as when pipes overlap, or else None."""
    passage = values["pipe_width"] + values["bird_width"]
    if values["pipe_spacing"] < passage:
        return f"pipe_spacing must be at least pipe_width + bird_width ({passage:g} px): one pipe at a time."
    if values["pipe_speed"] >= passage:
        return f"pipe_speed must be under pipe_width + bird_width ({passage:g} px), or pipes skip the bird."
    if values["start_y"] + values["bird_height"] > values["screen_height"]:
        return "The bird would start below the ground. Lower start_y or raise screen_height."
    return None


@rule
def gap_centre(seed: int, p: Record, pipe: int) -> float:
    """Return the y of the middle of a numbered pipe's opening."""
    return rng.between(seed, rng.WORLD, pipe, p.gap_middle - p.gap_spread, p.gap_middle + p.gap_spread)


@rule
def reset(s: Record, p: Record) -> None:
    """Put the bird at its starting height, before the first pipe."""
    s.step_seconds = 1.0 / p.frame_rate
    s.y = p.start_y
    s.distance = p.first_pipe
    s.gap_centre = gap_centre(s.seed, p, 0)


@rule
def step(s: Record, p: Record, actions: Pointer, e: Record) -> None:
    """Flap or glide for a frame, count a cleared pipe, and end the episode at a collision."""
    if actions[0] == FLAP:
        s.velocity = -p.flap_speed
        s.flaps += 1
    s.velocity = min(s.velocity + p.gravity, p.max_fall_speed)
    s.y += s.velocity
    s.distance -= p.pipe_speed

    if s.distance <= -(p.pipe_width + p.bird_width):
        e.cleared_pipe = 1
        s.score += 1
        s.distance += p.pipe_spacing
        s.gap_centre = s.seen_centre if s.seen_pipe == s.score else gap_centre(s.seed, p, int(s.score))

    if s.y < 0:
        s.cause = CEILING
    elif s.y + p.bird_height > p.screen_height:
        s.cause = GROUND
    elif s.distance < 0 and s.y < s.gap_centre - p.gap / 2:
        s.cause = UPPER_PIPE
    elif s.distance < 0 and s.y + p.bird_height > s.gap_centre + p.gap / 2:
        s.cause = LOWER_PIPE
    if s.cause:
        e.died = 1
        s.into_pipe, s.below_gap = -s.distance, s.y + p.bird_height / 2 - s.gap_centre
