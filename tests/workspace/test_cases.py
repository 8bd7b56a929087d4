"""Small games whose files were once damaged or misread."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr
from small_games import mean_scores

import balance
from balance.evaluation.store import Store

pytestmark = [
    pytest.mark.long,
    pytest.mark.filterwarnings("ignore::balance.BalanceWarning"),
    pytest.mark.usefixtures("no_checks"),
]


@pytest.mark.parametrize("name", ["save-in-del", "save-in-thread", "savetxt"])
def test_a_save_file_is_untouched(case, name):
    folder = case(name)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    (game,) = balance.games(folder / "game.py")
    assert "ROCK_SPEED" in [param["name"] for param in game["params"]]
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_an_edit_to_a_file_that_a_program_requires(case, need_program):
    need_program("node")
    folder = case("required-file")
    before = balance.sweep(folder / "tools/game.toml", {"rounds": [5]}, agents="random", workers=1)
    (folder / "src/rules.js").write_text("exports.POINTS = 100;")
    after = balance.sweep(folder / "tools/game.toml", {"rounds": [5]}, agents="random", workers=1)
    assert mean_scores(before) + mean_scores(after) == pytest.approx([5.5, 500.5], abs=0.1)
    assert "rules.js changed" in balance.diff(before, after)["method"]


def test_an_edit_during_a_programs_run(case, need_program, monkeypatch):
    need_program("node")
    folder, keep = case("edited-mid-run"), Store.keep

    def sweep():
        options = {"agents": "random", "episodes": 15, "workers": 1}
        return balance.sweep(folder / "game.toml", {"rounds": [5, 6]}, **options)

    with monkeypatch.context() as patch:
        edit = (folder / "level.json").write_text
        patch.setattr(Store, "keep", lambda *arguments: keep(*arguments) or edit('{"points": 100}'))
        during = sweep()
    edit('{"points": 1}\n')
    assert mean_scores(during) == mean_scores(sweep()) == pytest.approx([5.5, 6.5], abs=0.25)


LINKED = """
const fs = require("fs"), above = ["", "", ""].map((_, at) => (at ? "." : "")).join("");
let score;
require("./balance.cjs").serve({
  describe: { params: { level: 1 }, actions: ["none", "go"], observation: 1 },
  reset(values) { score = 0; },
  step() {
    score = +fs.readFileSync("link.txt") + (Math.random() < 0.05 ? +fs.readFileSync(above + "/rare") : 0);
  },
  state: () => ({ observation: [0], score, over: score > 0 }),
});
"""


def test_a_cluster_that_cannot_see_the_folder_plays_as_this_machine_does(case, isolated, library, root):
    sweeps = {
        case("cluster-late-file") / "src/main.py": ("LEVEL", "1,2,3", "24"),
        case("cluster-node-modules") / "game.toml": ("rounds", "5", "8"),
        case("cluster-executable") / "game.toml": ("wind", "0.3", "8"),
        Path("linked/game/game.toml"): ("level", "1", "200"),
    }
    Path("cluster-executable/game").chmod(0o755)
    Path("linked/game").mkdir(parents=True)
    texts = {"game/game.js": LINKED, "game/balance.cjs": library.read_text(), "pay.txt": "3", "rare": "100"}
    for name, text in (texts | {"game/game.toml": 'command = ["node", "game.js"]'}).items():
        Path("linked", name).write_text(text)
    Path("linked/game/link.txt").symlink_to(Path("linked/pay.txt").resolve())
    commands = [
        [
            "--game",
            str(game),
            "--param",
            name,
            values,
            "--episodes",
            count,
            "--agent",
            "random",
            "--out",
            f"{at}.nc",
        ]
        for at, (game, (name, values, count)) in enumerate(sweeps.items())
    ]
    only_loopback = [*isolated[:3], "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    script = root / "tests" / "cluster" / "two_nodes.py"
    done = subprocess.run(
        [*only_loopback, sys.executable, script, Path.cwd(), "--each", json.dumps(commands)],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for at, (game, (name, values, count)) in enumerate(sweeps.items()):
        far = xr.load_dataset(f"{at}.nc")
        assert (far.attrs["engine"], bool(far["failed"].any())) == ("ray", False)
        here = balance.sweep(
            game, {name: values}, agents="random", episodes=int(count), workers=1, fresh=True
        )
        xr.testing.assert_equal(far, here)
    assert xr.load_dataset("0.nc")["score"].max("episode").values.ravel().tolist() == [124, 224, 324]
    assert set(xr.load_dataset("3.nc")["score"].values.flat) == {3, 103}
