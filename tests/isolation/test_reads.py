"""Telling a user's edit from what a game writes itself."""

import os
from pathlib import Path

import pytest

from balance.usercode import reads
from balance.usercode.reads import Reads, Use


def test_a_change_is_an_edit_unless_another_process_of_this_run_wrote_it(tmp_path, monkeypatch):
    monkeypatch.setenv("BALANCE_CACHE", str(tmp_path / "cache"))
    best, level = (Use("content", str(Path(name).resolve())) for name in ("best.txt", "level.txt"))
    reads.mark_written((level.path, ""))
    for mark in Path("cache/written").iterdir():
        os.utime(mark, (0, 0))  # by a run of long ago
    seen = Reads({best: "1", level: "1"})
    reads.mark_written((best.path, ""))
    seen.update(Reads({best: "2", level: "1"}))
    seen.require_unedited()
    seen.update(Reads({level: "2"}))
    assert seen.edited() == [level]
    with pytest.raises(reads.Edited, match=r"level\.txt changed during the run"):
        seen.require_unedited()
