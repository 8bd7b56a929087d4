"""Programs that speak the protocol by hand, and each way in which one can go wrong."""

import io
import json
import re
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import balance
from balance import kinds
from balance.agents.agent import baseline
from balance.errors import Failure
from balance.evaluation import paths
from balance.evaluation.baselines import Baselines
from balance.evaluation.setup import Setup
from balance.isolation import child
from balance.kinds.program import description, frames, pipe
from balance.kinds.program.session import Session

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


@pytest.fixture
def program(root):
    Path("game").mkdir()
    Path("game/program.py").write_bytes((root / "tests/games/program.py").read_bytes())

    def write(kind, more=""):
        Path("game/game.toml").write_text(f"command = {[sys.executable, '-S', 'program.py', kind]!r}\n{more}")
        return "game/game.toml"

    return write


def sweep(spec, **options):
    return balance.sweep(
        spec, {"length": [4]}, **{"agents": "random", "episodes": 6, "workers": 1} | options
    ).squeeze()


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "cause", "words"),
    [
        ("crash", "error", "never came: the program ended with exit code 7"),
        ("hang", "hung", "did not come within 0.3 s"),
        ("broken", "error", "is not valid JSON"),
        ("oversized", "error", "has a line of over 16,000,000 bytes"),
        ("shape", "error", "has 3 numbers in observation, where describe gave 2"),
        ("nan", "not_finite", "has NaN, infinity or null in observation, at place 1"),
    ],
)
def test_a_fault_costs_its_episode_alone_and_leaves_no_process(program, kind, cause, words):
    result = sweep(program(kind, "timeout = 0.3"))
    assert result["failed"].values.tolist() == [seed == 3 for seed in range(6)]
    assert result["cause"].attrs["flag_meanings"].split()[result["cause"].values[3]] == cause
    error = "".join(result["error"].values.flat)
    assert '{"op":"step","action":' in error and "(seed 3, step 3)" in error
    assert words in error and re.search(r"Its stderr ends: (processes \d+ \d+ )?the last words$", error)
    for pid in re.search(r"processes (\d+) (\d+)", error).groups() if kind in ("crash", "hang") else ():
        assert not psutil.pid_exists(int(pid)) or psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE


@pytest.mark.long
def test_what_the_game_prints_and_leaving_after_a_game_change_nothing(program, monkeypatch):
    # Loading plays a number of steps, and here each of its episodes starts a process.
    monkeypatch.setenv("DESCRIBED", '{"params": {"length": 750}}')

    @child.closing()
    def scores(kind):
        setup = Setup(kinds.load(program(kind)), baseline("random"), 99)
        return paths.trial(setup, {"length": 4}, np.arange(6)).records["score"].tolist()

    plain, *others = map(scores, ("plain", "noisy", "leaves"))
    assert others == [plain, plain] and len(set(plain)) > 2


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("twice", "answer each request once"),
        ("null", "has NaN, infinity or null in score"),
        ("words", 'needs observation to be a list of numbers, not "far"'),
        ("legal", "needs legal to list one action or more, from 0 to 1"),
        ("error", "is an error: it went wrong"),
    ],
)
def test_games_says_what_is_wrong_and_in_which_message(program, refused, kind, words):
    line = refused("games", program(kind))
    assert words in line and '{"op":"step","action":' in line


@pytest.mark.long
def test_games_finds_a_reset_that_leaves_something(program, refused):
    assert "reset leaves something as it was" in refused("games", program("keeps_score"))


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ('command = "node game.js"', "write it as a list of words"),
        ('command = ["no-such-program"]', "which is no program here. Install it"),
        ('command = ["x"]\nfiles = ["src/*"]', "matches nothing"),
        (
            f"command = {[sys.executable, '-c', 'raise SystemExit(chr(79) + chr(104))']!r}",
            "exit code 1. Its stderr ends: Oh",
        ),
        (f"command = ['x']\nbuild = {[sys.executable, '-c', '1 / 0']!r}", "ZeroDivisionError"),
    ],
)
@pytest.mark.long
def test_a_spec_that_cannot_run_is_refused(refused, spec, words):
    Path("game.toml").write_text(spec)
    assert words in refused("games", "game.toml")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"protocol": 2}, "Upgrade balance"),
        ({"actions": ["one"]}, "two actions or more"),
        ({"observation": [2000, 2000]}, "1,000,000 numbers"),
        ({"step_second": 1}, "Did you mean 'step_seconds'"),
        ({"causes": ["error"]}, "Rename it"),
        ({"features": ["frames"]}, "Did you mean 'frame'"),
    ],
)
def test_a_wrong_description_is_refused(changes, words):
    with pytest.raises(balance.InputError, match=words):
        description.parse({"protocol": 1, "actions": 2, "observation": 1} | changes, "describe")


@pytest.mark.long
def test_stored_work_and_diff_follow_the_games_files(program, cli):
    def run(name):
        return cli(
            "sweep", "--game", "game/game.toml", "--param", "length", 4, "--agent", "random", "--out", name
        ).err

    program("plain")
    run("game/first.nc")
    assert "already played" in run("game/again.nc")
    source = Path("game/program.py")
    source.write_text(source.read_text().replace("randint(1, 6)", "randint(1, 60)"))
    assert "already played" not in run("edited.nc")
    assert balance.diff("game/first.nc", "edited.nc")["changed"]
    with child.closing():
        before = kinds.load("game/game.toml").fingerprint
        Path("game/levels").mkdir(), Path("game/levels/1.txt").write_text("#")
        assert kinds.load("game/game.toml").fingerprint != before


@pytest.mark.long
def test_search_wins_nim_from_either_side_exactly_when_theory_says_it_can(program, monkeypatch):
    monkeypatch.setenv("DESCRIBED", '{"params": {"sticks": 5}}')  # search first practises at the default
    options = {"agents": "search", "set": {"player.search_budget": 300, "opponent.search_budget": 300}}
    result = balance.sweep(
        program("nim"), {"sticks": [4, 5, 7], "seat": [1, 2]}, episodes=2, workers=1, **options
    )
    assert result["score"].mean("episode").squeeze().values.tolist() == [[0, 1], [1, 0], [1, 0]]


@pytest.mark.long
def test_a_program_that_cannot_save_is_replayed_for_search(program, monkeypatch):
    monkeypatch.setattr(Baselines, "caveats", lambda *_: [])  # slow where search cannot win
    said = sweep(program("plain"), agents="search", episodes=1, set={"player.search_budget": 12}).attrs[
        "warnings"
    ]
    assert "plays it again from the start" in said and "too well" not in said


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.just(10**400),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=6,
)
PIECES = st.sampled_from(
    [b'{"reply_to":', b'"reply_to"', b"1", b"}", b"\n", b",", b"[" * 5000, b"9" * 5000, b"\xff"]
)


@settings(max_examples=300)
@given(st.lists(PIECES | st.binary(max_size=6), max_size=12))
def test_the_reader_gives_a_reply_or_says_what_is_wrong_whatever_the_bytes(pieces):
    stream = io.BytesIO(b"".join(pieces) + b'\n{"reply_to":1,"last":true}\n')
    try:
        assert type(pipe.read_reply(stream.readline, 1, lambda _: None)) is dict
    except pipe.BadLine:
        assert b'"reply_to"' in b"".join(pieces)


class Scripted:
    """Stands in for a program that gives one reply to everything."""

    is_running, asked = True, 0

    resets = 0

    def __init__(self, reply):
        self.ask = lambda _: json.loads(json.dumps(reply))

    def fail(self, flaw, cause="error"):
        raise Failure(flaw, cause)


KEYS = ["observation", "score", "scores", "seat", "over", "legal", "cause", "counters", "reward"]


@settings(max_examples=400)
@given(st.dictionaries(st.sampled_from(KEYS), JSON, max_size=2), st.sampled_from([1, 2]))
def test_a_state_is_sound_or_refused_whatever_it_holds(changes, seats):
    described = description.parse({"protocol": 1, "actions": 2, "observation": 2, "seats": seats}, "")
    usual = {"observation": [1, 2]} | ({"score": 0} if seats == 1 else {"scores": [0, 0], "seat": 1})
    try:
        state = Session(None, described, {}, Scripted(usual | changes)).reset(0)
    except Failure:
        assert changes
        return
    assert state["observation"].shape == (2,) and abs(state["observation"]).max() < float("inf")
    assert all(
        abs(float(each)) < float("inf") for each in (state["scores"] if seats > 1 else [state["score"]])
    )


@given(
    st.lists(
        st.tuples(st.sampled_from(["rect", "circle", "line", "text"]), JSON, JSON, JSON, JSON), max_size=2
    ),
    JSON,
)
def test_a_frame_is_drawn_or_refused_whatever_it_holds(shapes, background):
    described = description.parse({"protocol": 1, "actions": 2, "observation": 1, "features": ["frame"]}, "")
    reply = {"width": 8, "height": 6, "shapes": shapes} | ({"background": background} if background else {})
    try:
        assert frames.asked_of(Session(None, described, {}, Scripted(reply))).shape == (6, 8, 3)
    except Failure as failure:
        assert "cannot be drawn" in str(failure)  # noqa: PT017


@pytest.mark.long
def test_a_crash_of_the_game_is_held_against_no_entrant(program):
    options = {"set": {"sticks": 16}, "episodes": 20, "workers": 1, "out": "t.csv"}
    result = balance.tournament(program("nim"), ["random", "idle"], **options)
    assert "The game itself failed" in result["warnings"][-1]
    assert result["matches"][0]["by_forfeit"] == [0, 0] and sum(result["matches"][0]["points"]) < 20
