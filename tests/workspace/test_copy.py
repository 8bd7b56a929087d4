"""A copy against a plain model: whatever is done to it, a reset brings back what was there."""

import contextlib
import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from balance.workspace import Workspace, parcel, storage
from balance.workspace.copy import Copy
from balance.workspace.uses import Use

NAMES = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/f", "link", "new", "new/a"])
CHANGES = {
    "append": lambda path: path.write_bytes(path.read_bytes() + b"x"),
    "write": lambda path: path.write_text("9"),
    "remove": lambda path: shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(),
    "mkdir": lambda path: path.mkdir(parents=True),
    "rename": lambda path: path.rename(path.with_name("b")),
    "chmod": lambda path: path.chmod(0o700),
}
EPISODE = st.lists(st.tuples(st.sampled_from(list(CHANGES)), NAMES), max_size=6)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BALANCE_CACHE", str(tmp_path / "cache"))


def project():
    root = Path(tempfile.mkdtemp(dir=".")).resolve()
    (root / "d" / "e").mkdir(parents=True)
    for number, name in enumerate(["a", "b", "d/a", "d/e/f"]):
        (root / name).write_text(str(number))
    (root / "b").chmod(0o755)
    with contextlib.suppress(OSError):  # Windows may not allow one
        (root / "link").symlink_to(root / "d" / "a")
    return root


def contents(root):
    paths = Path(root).rglob("*")
    return {
        path.relative_to(root): path.is_file() and (path.read_bytes(), path.stat().st_mode & 0o100)
        for path in paths
    }


def play(folder, episode):
    for change, name in episode:
        with contextlib.suppress(OSError):
            CHANGES[change](Path(folder, name))


@given(start=EPISODE, episodes=st.lists(EPISODE, max_size=3))
def test_a_reset_brings_back_the_start_and_a_restart_the_users_files(start, episodes):
    original = contents(root := project())
    copy = Copy(Workspace.of(root))
    play(folder := copy.mirror(str(root)), start)
    started = contents(folder)
    copy.settle()
    for episode in episodes:
        play(folder, episode)
        has_changed = contents(folder) != started
        assert copy.reset() >= has_changed
        assert (contents(folder), copy.reset()) == (started, False)
    copy.restart()
    assert contents(folder) == contents(root) == original


@given(left=EPISODE, edits=EPISODE)
def test_a_later_command_finds_the_users_edits_and_nothing_that_a_killed_one_left(left, edits):
    killed = Copy(Workspace.of(root := project()))
    play(folder := killed.mirror(str(root)), left)
    del killed
    play(root, edits)
    assert Copy(Workspace.of(root)).mirror(str(root)) == folder
    assert contents(folder) == contents(root)


def test_in_a_large_copy_a_write_that_was_found_late_is_told_and_then_watched():
    root = project()
    for number in range(100):
        (root / "d" / str(number)).touch()
    copy = Copy(Workspace.of(root))
    for is_late in (True, False):
        with copy.deferring(may_defer=True):
            copy._due_at = float("inf")
            Path(copy.mirror(str(root / "d/7"))).write_text("saved")
            assert copy.reset() != is_late
        assert (copy.was_late, contents(copy.mirror(str(root)))) == (is_late, contents(root))


def test_a_write_that_has_not_been_found_yet_never_becomes_a_part_of_the_start():
    root = project()
    for number in range(100):
        (root / "d" / str(number)).touch()
    copy = Copy(Workspace.of(root))
    copy._due_at = float("inf")
    Path(copy.mirror(str(root / "d/7"))).write_text("saved")
    assert (copy.reset(), copy.settle()) == (False, {})


@pytest.mark.parametrize("sees_reads", [True, False])
def test_what_compiled_code_reads_counts_or_else_all_but_documents(sees_reads):
    root = project()
    (root / "README.md").touch()
    copy = Copy(Workspace.of(root))
    if sees_reads and not copy._sees_reads:
        pytest.skip("this file system keeps no dates of reading")
    copy._sees_reads = sees_reads
    Path(copy.mirror(str(root / "d/a"))).read_bytes()
    copy.reset()
    counted = {Path(use.path).relative_to(root).as_posix() for _, use in copy.workspace.reads}
    assert counted == ({"d/a"} if sees_reads else {"a", "b", "d/a", "d/e/f"})


def test_a_parcel_holds_all_that_was_taken_and_never_looks_at_the_disk():
    original = contents(root := project())
    (home := Workspace.of(root)).begin()
    parcels, late = [parcel.pack(home, [])], Use("content", str(Path("late").resolve()))
    Path("late").write_text("1")
    shutil.rmtree(root)
    assert (parcel.pack(home, parcels), parcel.unpack(parcels).answer(late)) == (None, "absent")
    assert home.answer(late) == storage.digest_of(b"1")
    there = parcel.unpack([*parcels, parcel.pack(home, parcels)])
    assert (contents(Copy(there).mirror(str(root))), there.answer(late)) == (original, home.answer(late))


def test_the_cache_keeps_a_few_projects_and_all_that_are_in_use():
    in_use = Copy(Workspace.of(root := project()))
    for _ in range(12):
        Workspace.of(project()).begin()
        gc.collect()
    assert len(list(storage.all_projects().glob("*/"))) < 12
    assert storage.clear() > 0
    assert [str(path) for path in storage.all_projects().iterdir() if path.is_dir()] == [
        in_use.workspace.storage.folder
    ]
    os.remove(in_use.mirror(str(root / "a")))  # noqa: PTH107
    assert in_use.reset() and contents(in_use.mirror(str(root))) == contents(root)
