"""The public surface: what programs may rely on, and that it reads alike everywhere."""

import inspect
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import click
import pytest
from click.shell_completion import ShellComplete

import balance
from balance.cli.main import cli as group

PROMISED = Path(__file__).parent / "fixtures" / "surface.json"
FUNCTIONS = [name for name in balance.__all__ if inspect.isfunction(getattr(balance, name))]


def surface():
    def written(one):
        default = "" if one.default is one.empty else f"={one.default!r}"
        return (
            "*" * (one.kind == one.VAR_POSITIONAL) + "**" * (one.kind == one.VAR_KEYWORD) + one.name + default
        )

    found = {"names": sorted(balance.__all__)}
    found["Adapter"] = sorted(name for name in vars(balance.Adapter) if not name.startswith("_"))
    for name in FUNCTIONS:
        every = inspect.signature(getattr(balance, name)).parameters.values()
        found[f"{name}()"] = [written(one) for one in every if one.kind != one.KEYWORD_ONLY]
        found[f"{name}(*)"] = sorted(written(one) for one in every if one.kind == one.KEYWORD_ONLY)
    for name, command in group.commands.items():
        found[f"balance {name}"] = sorted(flag for one in command.params for flag in one.opts)
    return {name: " ".join(words) for name, words in found.items()}


def test_the_surface_is_the_promised_one():
    """Add to surface.json on purpose. Nothing may ever be taken out of it, or reordered."""
    assert surface() == json.loads(PROMISED.read_text())


def test_every_public_name_and_argument_is_documented(root):
    manual = (root / "docs" / "python.md").read_text(encoding="utf-8")
    assert [name for name in balance.__all__ if f"`{name}" not in manual] == []
    for name in FUNCTIONS:
        listed = re.search(rf"`{name}\((.*?)\)`", manual)[1]
        assert re.findall(r"\w+", listed) == list(inspect.signature(getattr(balance, name)).parameters)


@pytest.mark.parametrize("name", group.commands)
def test_a_command_has_its_function_and_an_example(name):
    command = group.commands[name]
    flags = {one.name for one in command.params} - {"as_json", "debug"}
    assert flags == set(inspect.signature(getattr(balance, name)).parameters)
    assert re.search(rf"Examples?:\n\s+balance {name}\b", command.help)
    assert all(one.help for one in command.params if isinstance(one, click.Option))


def test_a_flag_takes_the_same_kind_of_value_in_every_command():
    kinds = defaultdict(set)
    for command in group.commands.values():
        for one in command.params:
            if isinstance(one, click.Option) and one.opts[0] not in ("--out", "--param", "--target"):
                kinds[one.opts[0]].add((one.metavar, one.type.name, one.nargs))
    assert {flag: found for flag, found in kinds.items() if len(found) > 1} == {}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("to", ["tournament"]),
        ("sweep --game pl", ["platformer", "platformer-pixels"]),
        ("sweep --game flappy --param gap_", ["gap_middle", "gap_spread"]),
        ("solve --player c", ["casual"]),
        ("watch --agent sc", ["scripted"]),
    ],
)
def test_the_shell_is_offered_commands_and_values(typed, offered):
    *words, last = typed.split()
    assert [
        item.value for item in ShellComplete(group, {}, "balance", "").get_completions(words, last)
    ] == offered


def test_completion_works_from_the_command_itself():
    asked = {"_BALANCE_COMPLETE": "bash_complete", "COMP_WORDS": "balance diff ru", "COMP_CWORD": "2"}
    done = subprocess.run(
        [sys.executable, "-m", "balance"], env=os.environ | asked, capture_output=True, text=True
    )
    assert done.stdout.split() == ["file,ru"]
