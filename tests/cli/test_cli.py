"""Help, the list of games, and what the command line imports."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import balance

SMALL = ("--episodes", 4, "--max-steps", 300)
GAP = ("sweep", "--game", "flappy", "--param", "gap")


@pytest.mark.long
def test_help_and_a_small_sweep_import_neither_torch_nor_ray():
    script = (
        "import json, sys; from balance.cli.main import execute; execute(['--help']); light = "
        f"set(sys.modules);code = execute({[*GAP, '50,150', *map(str, SMALL)]});print(json.dumps([code, "
        f"sorted(light & {{'numpy', 'numba', 'rich'}}), sorted(set(sys.modules) & {{'torch', 'ray'}})]))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert json.loads(done.stdout.splitlines()[-1]) == [0, [], []]


def test_help_is_shown_even_where_a_value_is_missing(cli):
    outcome = cli(*GAP, "--help")
    assert (outcome.code, outcome.out.split()[:3]) == (0, ["Usage:", "balance", "sweep"])


def test_games_lists_all_for_an_empty_name(cli):
    assert cli("games", "").out == cli("games").out


def test_games_lists_parameters_with_units_and_bounds(cli):
    assert all(name in cli("games").out for name in ("flappy", "pong", "snake"))
    assert "1 to 1000" in cli("games", "flappy").out
    (flappy,) = json.loads(cli("games", "Flappy", "--json").out)
    assert flappy == balance.games("flappy")[0]
    assert flappy["presets"]["hard"] == {"gap": 75}


@pytest.mark.long
def test_ctrl_c_inside_generated_code_keeps_the_exit_code():
    Path("stopped.py").write_text(
        "from balance.cli.main import cli, main\n"
        "cli.command('stop')(lambda: exec('raise KeyboardInterrupt'))\n"
        "main()\n"
    )
    done = subprocess.run([sys.executable, "-m", "stopped", "stop"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (130, "Stopped. Finished work is kept.")
