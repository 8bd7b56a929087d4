"""A bot for Orchard, in any of its languages. It steers to where the apple will land."""


def act(observation: list[float]) -> int:
    _, offset, y, drift, fall = observation
    offset += drift * (1 - y) / fall
    return 0 if abs(offset) < 0.03 else 1 if offset < 0 else 2
