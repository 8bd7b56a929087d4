"""A sibling module of toys.py."""

REACH = 3
THRESHOLD = 0
LUCK = 1
TWICE_LUCK = 2 * LUCK


def bonus():
    return 0
