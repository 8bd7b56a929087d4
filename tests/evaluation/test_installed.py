"""Stored work of a user's game depends on what is installed, which may change while a notebook is open."""

import importlib
import shutil
from importlib import metadata
from pathlib import Path

from balance.evaluation import store


def test_an_upgrade_in_the_same_process_is_noticed(monkeypatch):
    Path("site").mkdir()
    monkeypatch.syspath_prepend(Path("site").resolve())
    before = store._installed()
    assert f"numpy {metadata.version('numpy')}" in before
    for version in ("1.0", "1.1"):
        folder = Path(f"site/engine-{version}.dist-info")
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: engine\nVersion: {version}\n")
        importlib.invalidate_caches()
        assert set(store._installed()) - set(before) == {f"engine {version}"}
        shutil.rmtree(folder)
