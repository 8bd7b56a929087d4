"""No command replaces a file that the user did not name, unless it is that output's own."""

import json
import re
import shutil
from pathlib import Path

import pytest

import balance
from balance import results
from balance.agents.agent import baseline
from balance.api import pages, result_pages, reviews
from balance.files import outputs
from balance.reports import page, sweep
from balance.studies.review.request import ReviewRequest
from balance.studies.tournament.entrants import Entrant

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
SWEEP = (
    "sweep",
    "--game",
    "flappy",
    "--agent",
    "scripted",
    "--episodes",
    2,
    "--max-steps",
    50,
    "--workers",
    1,
)


def unstamp(path):
    """Remove a page's stamp, without which it counts as the user's."""
    text, count = re.subn(r".*balance stamp.*\n", "", Path(path).read_text(encoding="utf-8")[-200:])
    assert count == 1
    Path(path).write_text(Path(path).read_text(encoding="utf-8")[:-200] + text, encoding="utf-8")


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    """Without their charts, which take most of the time."""
    monkeypatch.setattr(pages, "_vega_script", str)
    monkeypatch.setattr(
        result_pages, "sweep_section", lambda result, _: page.Section("Gap", facts=sweep._facts(result))
    )


def test_a_sweep_keeps_the_users_page_and_replaces_its_own(cli):
    Path("index.html").write_text("<h1>My game</h1>")
    for gap in (100, 200):
        outcome = cli(*SWEEP, "--param", "gap", gap, "--out", "index.nc", "--json")
        assert json.loads(outcome.out)["report"] == "index-2.html"
        assert "index.html is another run's, or yours" in outcome.err
        assert f"--param gap {gap}" in Path("index-2.html").read_text(encoding="utf-8")
    assert Path("index.html").read_text() == "<h1>My game</h1>"


@pytest.mark.parametrize("change", ["unstamped", "line endings", "moved", "edited", "other result", "binary"])
def test_which_page_is_a_results_own(gap_result, change):
    Path("old").mkdir()
    source = Path(shutil.copy(gap_result, "old/a.nc"))
    path = balance.report(source)
    text = path.read_bytes()
    if change == "unstamped":
        unstamp(path)
    elif change == "moved":
        source = Path("old").rename("new") / "a.nc"
    elif change == "other result":
        balance.report(gap_result, out=path)
    else:
        others = {"line endings": text.replace(b"\n", b"\r\n"), "edited": text.replace(b"<h1>", b"<h1>Our ")}
        path.write_bytes(others.get(change, b"\xff\xfe"))
    is_own = change in ("line endings", "moved")
    assert balance.report(source) == source.with_name("a.html" if is_own else "a-2.html")


def test_reports_on_other_sources_do_not_share_a_default_name(gap_result):
    copies = [shutil.copy(gap_result, name) for name in ("a.nc", "b.nc")]
    written = [balance.report(gap_result, copy).name for copy in (*copies, *copies)]
    assert written == ["report.html", "report-2.html"] * 2


def write_review(finding="easy", **arguments):
    request = ReviewRequest.of(game="flappy", **arguments)
    section = page.Section(
        "Review", links=[("", finding, "")], facts={"Command": request.repeat_command(100)}
    )
    return reviews._write(request, [section], Path(request.out or "flappy-review.html")).name


def test_a_second_review_keeps_the_first_and_a_rerun_keeps_its_name():
    assert write_review() == "flappy-review.html"
    first = Path("flappy-review.html").read_bytes()
    assert [write_review(players="novice") for _ in range(2)] == ["flappy-review-2.html"] * 2
    assert Path("flappy-review.html").read_bytes() == first
    assert [write_review("hard, after a patch") for _ in range(2)] == ["flappy-review.html"] * 2
    assert [path.read_bytes() for path in Path().glob("*earlier*")] == [first]
    assert write_review(seed=3, out="flappy-review.html") == "flappy-review.html"


TUNE, DESIGN = "tune --game flappy", "tune --game flappy --param gap 100:200 --target novice:score=5"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("train --game flappy", "weights.safetensors"),
        *((TUNE, name) for name in ("report.html", "settings.toml", "recipe.toml", "agent/brain.py")),
        *((DESIGN, name) for name in ("report.html", "design-1.toml")),
        *(("study benchmark.toml", name) for name in ("report.html", "training.html", "flappy.nc")),
        ("study appearance.toml", "scores.csv"),
    ],
)
def test_a_folder_with_the_users_file_in_the_way_is_refused(refused, command, name):
    Path("benchmark.toml").write_text('games = ["flappy"]\nseeds.ppo = [0]')
    Path("appearance.toml").write_text('kind = "appearance"\ngame = "doom"\nscenes.a.wall = "a.png"')
    Path("mine", name).parent.mkdir(parents=True)
    Path("mine", name).write_text("mine")
    assert Path(name).parts[0] in refused(*command.split(), "--out", "mine")
    assert Path("mine", name).read_text() == "mine"


@pytest.mark.long
def test_a_study_runs_again_in_its_folder_and_keeps_a_sweep_of_the_users(gap_result):
    Path("s.toml").write_text('games = ["flappy"]\nseeds.ppo = [0]\nepisodes = 2\nmax_steps = 20')
    path = balance.study("s.toml", shipped=True, workers=1)["report"]
    assert balance.study("s.toml", shipped=True, workers=1)["report"] == path
    results.save(results.load(gap_result), path.with_name("flappy.nc"))
    with pytest.raises(balance.InputError, match=r"flappy\.nc would be replaced"):
        balance.study("s.toml", shipped=True, workers=1)


@pytest.mark.long
def test_a_tournament_keeps_the_page_of_another(monkeypatch):
    entrants = [Entrant(name, baseline(name)) for name in ("scripted", "random")]
    monkeypatch.setattr("balance.studies.tournament.tournament.load_entrants", lambda *_: entrants)
    monkeypatch.setattr("balance.studies.tournament.tournament._CLIPS", 0)
    pages.write("Earlier", [], Path("runs/brawl-tournament.html"), outputs.Owner("other entrants"))
    played = balance.tournament(
        "brawl", ["scripted", "random"], episodes=2, set={"time_limit": 10}, workers=1
    )
    assert played["report"].name == "brawl-tournament-2.html"
