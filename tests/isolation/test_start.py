"""What a game's process loads before it can play."""

from pathlib import Path

import pytest

BOT = """
import sys

def act(seen):
    assert not {"numba", "pandas", "scipy", "torch"} & set(sys.modules)
    return 0
"""


@pytest.mark.long
def test_a_bot_plays_a_users_game_without_the_libraries_that_load_slowly(toy):
    Path("light.py").write_text(BOT)
    result, _ = toy("Guess", {"noise": 0}, agents=["random", "light.py:act"], episodes=2)
    assert not result["failed"].any()
