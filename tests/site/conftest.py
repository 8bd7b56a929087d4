import sys
from pathlib import Path

import pytest
from league import Site

# Nim, for speed: take 1 to 3 of 10 sticks, and whoever takes the last wins.
NIM = Path(__file__).parents[1] / "games" / "program.py"


@pytest.fixture(scope="module")
def start_site(need_package, tmp_path_factory):
    need_package("django")
    sites = []

    def start(game, *flags, **variables):
        folder = tmp_path_factory.mktemp("league")
        if game == "nim":
            (folder / "nim").mkdir()
            (game := folder / "nim" / "game.toml").write_text(
                f"command = {[sys.executable, '-S', str(NIM), 'nim']!r}"
            )
        sites.append(Site(folder, game, *flags, **variables))
        return sites[-1]

    yield start
    assert [process for site in sites for process in site.kill()] == []
    assert "Traceback" not in "".join((site.folder / "stderr").read_text() for site in sites)
