"""The corpus benchmark calls a game right only if it is played as its label says."""

import subprocess
import sys
from pathlib import Path

import pytest

LABELS = """
[[game]]
name = "win-is-a-loss"
entry = "game.py"
playing = "game.py:14"
controls = [["left"], ["right"]]
score = ["won"]
lost = ["game.py:21"]
won = ["game.py:19"]

[[game]]
name = "flag-taken-for-score"  # which has no jump, and whose score is its metres
entry = "game.py"
playing = "game.py:16"
controls = [["left"], ["right"], ["space"]]
score = ["bike.x"]
lost = ["game.py:21"]
won = []
"""


@pytest.mark.long
def test_a_true_label_is_right_and_a_false_one_wrong(root, case):
    for name in ("win-is-a-loss", "flag-taken-for-score"):
        path = case(name) / "game.py"
        text = path.read_text()
        for ending in ("finish(", "over_page = True"):  # a label names a statement on a line of its own
            text = text.replace(f"): {ending}", f"):\n            {ending}")
        path.write_text(text)
    Path("labels.toml").write_text(LABELS)
    command = [sys.executable, root / "benchmarks/run.py", "corpus", "."]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines() if line.startswith("| ")]
    assert [row[:2] for row in rows[1:]] == [["win-is-a-loss", "right"], ["flag-taken-for-score", "wrong"]]
    assert rows[2][3] == "space is missing; the score is metres"
    assert "Of 2 games: 1 right, 0 asks, 1 wrong, 0 no answer" in done.stdout
