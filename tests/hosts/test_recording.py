"""A recording's file, and its use as a playtest."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from balance import InputError
from balance.hosts.frame import Input
from balance.hosts.protocol import Run
from balance.hosts.recording import Change, Outcome, Recording
from balance.sheets import playtests
from balance.studies import init
from balance.understanding.rules import Guesses, Rules

PATH = Path("a.play.json")
CHANGES = (
    Change(frame=1, ms=16, held=("a",)),
    Change(frame=3, ms=48, held=("click",), pointer=(4, 5), text="Gö"),
)
RECORDING = Recording(seed=7, size=(30, 20), frames=5, ms=80, changes=CHANGES)


def test_it_is_read_back_and_gives_each_frames_input():
    RECORDING.write(PATH)
    key, click = frozenset({"a"}), frozenset({"click"})
    assert Recording.read(PATH) == RECORDING
    assert list(RECORDING.inputs(Run)) == [
        Input(),
        Input(key),
        Input(key),
        Input(click, (4, 5)),
        Input(click),
    ]


@pytest.mark.parametrize(
    ("changed", "message"),
    [({"format_version": 2}, "Upgrade"), ({"frames": 2}, "out of order"), ({"frames": 10**9}, "1000000")],
)
def test_a_bad_file_is_refused(changed, message):
    PATH.write_text(json.dumps(RECORDING.model_dump() | changed))
    with pytest.raises(InputError, match=message):
        Recording.read(PATH)
    PATH.write_text('{"changes": [')
    with pytest.raises(InputError, match="damaged"):
        Recording.read(PATH)


def test_its_first_score_is_kept_and_is_a_playtest():
    RECORDING.write(PATH)
    with pytest.raises(InputError, match="has no score"):
        playtests.read_sheet(PATH)
    for score in (12, 3):  # the second is of a replay after an edit
        found = {"recorded": {"start": ["a"]}, "recorded_game": (score, 4.5, False)}
        guesses = Guesses(rules=Rules(), numbers=[], sources=[], **found)
        init._keep_findings(PATH, SimpleNamespace(name="a", likely=()), guesses)
    assert Recording.read(PATH).facts == {"start": ["a"]}
    (table,) = playtests.games([playtests.read_sheet(PATH)], ["a"], {}, {})
    assert table[["score", "finished"]].values.tolist() == [[12, True]]


@pytest.mark.long
def test_calibrate_takes_recordings_as_it_takes_a_csv(cli):
    scores, options = [0, 1, 0, 2, 1], ["--max-steps", 300, "--workers", 1, "--json"]
    for number, score in enumerate(scores):
        outcome = Outcome(game="flappy", score=score, seconds=3, values={"gap": 200})
        RECORDING.model_copy(update={"outcome": outcome}).write(Path(f"{number}.play.json"))
    fit = cli("calibrate", "--game", "flappy", *Path().glob("*.play.json"), *options)
    assert fit.code == 0, fit.err
    (cell,) = json.loads(fit.out)["cells"]
    assert 0.8 in cell.values() and "200" in str(cell)
