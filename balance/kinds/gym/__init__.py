"""The user's Gymnasium or PettingZoo environment, or Adapter: finding it and its parameters."""

from balance.kinds import Kind
from balance.kinds.gym import discover, spec

KIND = Kind(
    lambda reference, score: discover.load(spec.read(reference, score)),
    recognises=lambda reference: ":" in reference or reference.lower().endswith((".toml", ".py")),
    syntax="gym:ID, file.py:CLASS or a .toml spec",
    is_fallback=True,
)
