"""Compiles the kernels that most tests need, so that the tests' processes do not each do it."""

import contextlib
import tempfile
import warnings

import balance
from balance import builtin, kinds

if __name__ == "__main__":
    warnings.simplefilter("ignore", balance.BalanceWarning)
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
        for name in builtin.names():
            values = kinds.load(name).presets["normal"]
            for path in ("compiled", "general"):
                balance.sweep(name, values, players=["perfect", "casual"], episodes=1, max_steps=9, path=path)
        balance.train("flappy", steps=1)
