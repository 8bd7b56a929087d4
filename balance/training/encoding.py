"""Choosing the encoders through which a new agent sees a game."""

import math

from balance.agents.encoder import Encoder
from balance.errors import InputError
from balance.spaces import Leaf, Spaces

VECTOR = "flat"  # the key of everything but the pictures; it sorts before theirs, as its encoders come first

_LARGEST_FLAT_PICTURE = 2048  # a small grid is learned faster, and better, as a list of numbers
_SMALLEST_SIDE, _LARGEST_SIDE = 36, 64  # SB3's CNN needs the first; time grows with the square of the second
_MAX_INPUTS = 200_000


def image_keys(count: int) -> list[str]:
    """Return the keys of `count` pictures in the Dict observation that stable-baselines3 is given."""
    return [f"image{index:03}" for index in range(count)]


def encoders_for(spaces: Spaces, frames: int = 1) -> tuple[Encoder, ...]:
    """Return an encoder for each part of the observation: vectors first, then pictures. Text is left out."""
    encoders = [_encoder(leaf, frames) for leaf in spaces.observation if leaf.kind != "other"]
    return tuple(sorted(encoders, key=lambda encoder: encoder.image is not None))


def _encoder(leaf: Leaf, frames: int) -> Encoder:
    sides = list(leaf.shape)
    if len(sides) == 3 and min(sides) <= 12:
        del sides[0 if sides[0] == min(sides) else 2]
    if leaf.kind != "bytes" or len(sides) != 2 or math.prod(leaf.shape) <= _LARGEST_FLAT_PICTURE:
        return Encoder(leaf)
    height, width = (min(max(side, _SMALLEST_SIDE), _LARGEST_SIDE) for side in sides)
    return Encoder(leaf, image=(height, width), frames=frames, scale=1 / 255)


def require_trainable(game: str, spaces: Spaces, algorithm: str) -> None:
    """Raise InputError if the algorithm cannot learn with these spaces."""
    fix = "Add a wrapper that simplifies it to a game spec, or play it with --agent bot.py:function."
    encoders, action = encoders_for(spaces), spaces.action[0]
    if not encoders:
        raise InputError(f"{game} observes no numbers that an agent could learn from. {fix}")
    if sum(encoder.size for encoder in encoders if not encoder.image) > _MAX_INPUTS:
        raise InputError(f"{game}'s observation is over the limit of {_MAX_INPUTS:,} numbers. {fix}")
    if action.path or action.kind == "other":
        raise InputError(f"{game}'s action has several parts, which stable-baselines3 cannot learn. {fix}")
    if algorithm == "dqn" and (action.kind != "discrete" or action.shape):
        raise InputError(f"dqn needs one discrete action, and {game} takes {action}. Use ppo.")
