"""Absurd numbers and nesting in the files that users bring."""

import json
import tomllib
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from balance import InputError, files
from balance.sheets import playtests
from balance.training import zoo

ABSURD = {
    "digits": ("seed = " + "9" * 5000, "line 2: a number may have 400 digits"),
    "hexadecimal": ("seed = 0x" + "f" * 100_000, "line 2: a number may have 400 digits"),
    "grouped": ("seed = -1" + "_000" * 2000, "line 2: a number may have 400 digits"),
    "large": (f"a.b = [1, {2**64}]", "a.b.1 is over the limit of 64 bits"),
    "arrays": ("a = " + "[" * 100_000, "line 2 is nested too deeply: the limit is 32"),
    "arrays on lines": ("a = " + "[ # ]\n" * 1000, "line 34 is nested too deeply"),
    "tables": ("a = " + "{a = " * 1000 + "1" + "}" * 1000, "line 2 is nested too deeply"),
    "dotted key": ("a." * 400_000 + "a = 1", "line 2 is nested too deeply"),
    "quoted key": ("[" + "'a' . \"b\"." * 50_000 + "c]", "line 2 is nested too deeply"),
    "added up": ("[" + "a." * 20 + "a]\n" + "b." * 20 + "b = 1", "is nested too deeply"),
}


@pytest.mark.parametrize(("text", "message"), ABSURD.values(), ids=ABSURD)
def test_absurd_toml_is_refused_with_the_limit(text, message):
    Path("a.toml").write_text("format_version = 1\n" + text)
    with pytest.raises(InputError, match=message):
        files.read_toml(Path("a.toml"))


@pytest.mark.parametrize(
    "command",
    [
        "sweep a.toml",
        "check a.toml",
        "study a.toml",
        "tune a.toml",
        "games a.toml",
        "sweep --game flappy --param gap 100 --player a.toml",
        "train --game flappy --settings a.toml",
        "train --game flappy --recipe a.toml",
    ],
)
def test_every_toml_format_has_the_limits(refused, command):
    for text, message in (ABSURD["digits"], ABSURD["tables"]):
        Path("a.toml").write_text("\n" + text)
        assert message in refused(*command.split())


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("train --game flappy --settings", "sb3.n_epochs = 1_000_000_000", "limit of 100,000"),
        ("train --game flappy --settings", "sb3.n_steps = 1e12", "limit of 10,000,000"),
        ("train --game flappy --settings", "sb3.policy_kwargs.net_arch.pi = [9, 999_999]", "limit of 16,384"),
        ("study", "games = ['flappy']\nseeds.ppo = [0]\nmax_steps = 10_000_000_000", "max_steps"),
        ("sweep", "game = 'flappy'\nparams.gap = '1e-99999999999999999999'", "too long an exponent"),
        ("sweep", f"game = 'chips'\nparams.level = '{'x' * 5000}.txt'", "Cannot read"),
        ("tune", "game = 'flappy'\ntargets = 'novice:score=5'\nparams.gap = [[1], 2]", "not a number"),
    ],
    ids=range(7),
)
def test_an_absurd_value_is_refused_before_any_work(refused, command, text, message):
    Path("a.toml").write_text(text)
    assert message in refused(*command.split(), "a.toml")


TEXTS = st.lists(st.sampled_from(["." * 40, "[" * 40, " " + "9" * 500, *"\"'\\#\n{ ", '"""', "'''"])).map(
    "".join
)


@given(
    st.dictionaries(TEXTS, TEXTS | st.lists(st.floats(allow_nan=False), max_size=40)), TEXTS, st.booleans()
)
def test_the_limits_do_not_apply_within_text_or_comments(table, comment, multiline):
    text = "# " + comment.replace("\n", "") + "\nzz = '''it's [[[[ \\'''\n"
    text += tomli_w.dumps(table, multiline_strings=multiline)
    Path("a.toml").write_text(text)
    Path("a.json").write_text(json.dumps(table))
    assert files.read_toml(Path("a.toml")) == tomllib.loads(text)
    assert files.read_json(Path("a.json"), 1) == table


@pytest.mark.parametrize(
    ("text", "message"),
    [("9" * 5000, "400 digits"), (str(10**30), "64 bits"), ("[" * 100_000, "nested too deeply")],
    ids=range(3),
)
def test_absurd_json_is_refused_with_the_limit(text, message):
    Path("a.json").write_text('{"elo": ' + text + "}")
    with pytest.raises(InputError, match=message):
        files.read_json(Path("a.json"), 1)


def test_absurd_yaml_is_refused_with_the_limit():
    Path("agent").mkdir()
    Path("agent/config.yml").write_text("env_wrapper: " + "[" * 100_000)
    with pytest.raises(InputError, match="line 1 is nested too deeply"):
        zoo.config_for(Path("agent.zip"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,1\n" * (2**20 + 1), "1,048,576 lines"),
        ("1," * 2000, "1,000 columns"),
        ("150,1e300\n", "line 2: score '1e300' is over the limit"),
        ("150," + "9" * 200_000, "line 2 is not CSV"),
    ],
    ids=range(4),
)
def test_an_absurd_sheet_is_refused_with_the_limit(rows, message):
    Path("p.csv").write_text("gap,score\n" + rows)
    with pytest.raises(InputError, match=message):
        playtests.games([playtests.read_sheet(Path("p.csv"))], ["flappy"], {"gap": 150.0}, {})
