"""A sweep of the example program in each language, beside a bare echo over the same kind of pipe."""

import subprocess
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from parts.common import print_table, rates

import balance
from balance import kinds
from balance.agents import bots
from balance.evaluation.evaluator import Evaluator
from balance.evaluation.scheduler import Query
from balance.evaluation.setup import Setup
from balance.isolation import child

PROGRAMS = Path(__file__).resolve().parents[2] / "games" / "programs"
ECHO = """
const fs = require("fs"), buffer = Buffer.alloc(65536);
for (let size; (size = fs.readSync(0, buffer, 0, buffer.length, null)); ) fs.writeSync(1, buffer, 0, size);
"""
LINE = b'{"id":12345,"op":"step","action":1}\n'


def echoes(process: subprocess.Popen) -> int:
    count, deadline = 0, time.perf_counter() + 1
    while time.perf_counter() < deadline:
        process.stdin.write(LINE)
        process.stdin.flush()
        count += process.stdout.readline() == LINE
    return count


def steps(setup: Setup) -> int:
    query = Query(setup, [{"speed": speed} for speed in (0.7, 1.0, 1.4)], np.arange(20))
    return int(Evaluator("", workers=1).play([query], store=False)[0].records["steps"].sum())


def main() -> None:
    warnings.simplefilter("ignore", balance.BalanceWarning)
    rows = []
    with subprocess.Popen(["node", "-e", ECHO], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as echo:
        for language in ("javascript", "lua", "csharp"):
            with child.closing():
                game = kinds.load(str(PROGRAMS / language / "game.toml"))
                setup = Setup(game, bots.load("bot.py:act", PROGRAMS, game.workspace), game.max_steps)
                swept, bare = rates({"sweep": partial(steps, setup), "echo": partial(echoes, echo)}).values()
            rows.append([language, f"{swept:,.0f}", f"{bare:,.0f}", f"{swept / bare:.2f}"])
    print_table(["Language", "Sweep, steps/s", "Node's bare echo, lines/s", "Ratio"], rows)
