"""Who may do what, the limits, and the queue when the server is killed."""

import io
import json
import shutil
import zipfile

import pytest

from balance import InputError
from balance.agents import sandboxed
from balance.site import uploads

PERFECT = "def act(observation):\n    return max(int(observation[0]) % 4 - 1, 0)  # SECRET\n"
# It wins whenever it starts, as PERFECT does, so they tie. Its other games vary, which saves the many more
# that would be played to show that a match only repeats itself.
SLOW = """import random, time

def act(observation):
    time.sleep(0.05)
    left = int(observation[0]) % 4
    return left - 1 if left else random.randrange(3)
"""


def replace_bot(site, submission, source):
    site.rows(
        f"UPDATE site_upload SET content = x'{source.encode().hex()}' WHERE submission_id = {submission}"
    )


@pytest.fixture(scope="module")
def site(need_sandbox, start_site):
    return start_site("nim", "--episodes", 4)


@pytest.fixture(scope="module")
def rivals(site):
    ann, bo = site.visitor("ann"), site.visitor("bo")
    ann.submit("best.py", PERFECT)
    bo.submit("slow.py", SLOW)
    site.wait_until_idle()
    assert site.rows("SELECT status FROM site_submission WHERE id <= 2") == [("done",), ("done",)]
    return ann, bo


@pytest.mark.long
def test_no_one_reads_anothers_code_or_acts_as_another(site, rivals):
    (ann, bo), stranger = rivals, site.visitor()
    assert ann.get("entries/1/file/").text == PERFECT
    assert [bo.get(path).status for path in ("entries/1/", "entries/1/file/", "organise/")] == [404, 404, 403]
    assert bo.post("organise/", action="close").status == 403
    assert {stranger.get(path).path for path in ("entries/1/file/", "organise/")} == {"/login/"}
    assert stranger.post("entrants/1/challenge/").path == "/login/"
    assert bo.get("entrants/1/challenge/").status == 405
    assert bo.get("entrants/1/challenge/", b"no=token").status == 403
    assert stranger.get("", headers={"Host": "another.example"}).status == 400
    for name in ("ANN", "Organiser", "аnn", "<b>"):
        answer = site.visitor().post(
            "signup/", username=name, password1="long-enough-1", password2="long-enough-1"
        )
        assert (answer.path, "errorlist" in answer.text, '<b>"' in answer.text) == ("/signup/", True, False)
    assert "someone else" in ann.post("entrants/1/challenge/").text


@pytest.mark.long
def test_a_bots_error_in_a_match_is_for_its_owner_alone_and_costs_it_the_games(site, rivals):
    ann, cy = rivals[0], site.visitor("cy")
    cy.submit("bot.py", PERFECT)
    site.wait_until_idle()
    # As one that fails only now and then would.
    replace_bot(site, 3, "def act(observation):\n    raise KeyError('SECRET')")
    page = cy.post("entrants/1/challenge/").path
    site.wait_until_idle()
    assert "SECRET" in cy.get(page).text
    assert "cy forfeited 4 games" in ann.get(page).text
    assert "SECRET" not in ann.text + site.visitor().get("matches/").text
    assert site.rows("SELECT rating < 1000, games FROM site_entrant WHERE id = 3") == [(1, 4)]


@pytest.mark.long
def test_uploads_have_limits_of_kind_size_and_rate(site, rivals):
    dee = site.visitor("dee")
    refusals = {
        "An entry is a .py file": ("bot.exe", "x"),
        "may be 1 MB": ("bot.py", "#" * 1_000_001),
        "not UTF-8": ("bot.py", b"\xff\xfe"),
        "not a Jupyter notebook": ("bot.ipynb", "[1]"),
    }
    assert [words for words, file in refusals.items() if words not in dee.submit(*file).text] == []
    for _ in range(20):
        page = dee.submit("<i>agent.zip", "no zip").path
        site.wait_until_idle()
    assert "not a zip file" in dee.get(page).text
    assert "&lt;i&gt;agent.zip" in dee.text
    assert "20 times an hour" in dee.submit("bot.py", PERFECT).text


def after_a_win_and_a_loss(first, second):
    """Two Elo ratings after just two games, since games that repeat those are not rated."""
    for points in (1, 0):
        gain = 32 * (points - 1 / (1 + 10 ** ((second - first) / 400)))
        first, second = first + gain, second - gain
    return [first, second]


@pytest.mark.long
def test_killing_the_server_in_mid_match_loses_nothing_and_counts_nothing_twice(site, rivals):
    ann, bo = rivals
    ((before,),) = site.rows("SELECT games FROM site_entrant WHERE id = 1")
    pages = [ann.post("entrants/2/challenge/").path for _ in range(2)]
    first, second = (int(page.split("/")[2]) for page in pages)
    site.wait_for(f"SELECT 1 FROM site_match WHERE id = {second} AND status = 'running'")
    version = bo.submit("next.py", PERFECT).path
    assert site.kill() == []
    assert site.rows(f"SELECT status FROM site_match WHERE id >= {first}") == [("done",), ("running",)]
    replace_bot(site, 2, PERFECT)  # so the match that is played anew repeats the same two games
    site.start()
    site.wait_until_idle()
    assert "Validated." in bo.get(version).text
    assert site.rows("SELECT games FROM site_entrant WHERE id = 1") == [(before + 8,)]
    (_, after_first), (before_second, after_second) = site.rows(
        f"SELECT before, after FROM site_match WHERE id >= {first}"
    )
    assert json.loads(after_first) == json.loads(before_second)
    assert json.loads(after_second) == pytest.approx(after_a_win_and_a_loss(*json.loads(before_second)))
    assert site.rows("SELECT round(avg(rating), 6) FROM site_entrant") == [(1000,)]
    assert "two, one, three" in ann.get(pages[1]).text  # a game that cannot be drawn is replayed in words


@pytest.mark.long
def test_a_tied_bout_gets_three_tie_breaks_and_then_goes_to_the_higher_seed(need_sandbox, start_site):
    site = start_site("nim", "--episodes", 2)
    for name in ("ann", "bo"):
        site.visitor(name).submit("bot.py", SLOW.replace("0.05", "0"))
    site.wait_until_idle()
    site.rows("UPDATE site_entrant SET rating = 1100 WHERE id = 2")
    organiser = site.visitor().post("login/", username="organiser", password=site.organiser_password())
    organiser.post("organise/", action="start")
    ((points,),) = site.wait_for("SELECT points FROM site_match WHERE id = 1 AND status = 'done'")
    assert (json.loads(points), "bo won." in organiser.get("matches/1/").text) == ([4, 4], True)
    assert site.kill() == []  # the final would only tie again


@pytest.mark.long
def test_without_a_sandbox_it_takes_no_code_and_says_why(start_site, tmp_path):
    ann = start_site("nim", PATH=str(tmp_path)).visitor("ann")
    assert "bubblewrap is not installed" in ann.text
    assert "takes only trained agents, since it has no sandbox" in ann.submit("bot.py", PERFECT).text
    assert ann.submit("agent.zip", "x").path == "/entries/1/"


@pytest.mark.long
def test_a_site_from_the_first_release_of_its_database_opens(start_site, root):
    site = start_site("nim")
    site.kill()
    shutil.rmtree(site.folder / "site")
    (site.folder / "site").mkdir()
    site.script((root / "tests" / "fixtures" / "site-1.sql").read_text())
    site.start()
    visitor = site.visitor()
    assert "ann won." in visitor.get("matches/1/").text
    assert (
        visitor.post("login/", username="ann", password="plenty-of-letters").get("entries/1/file/").text
        == PERFECT
    )


def test_bad_options_are_refused_before_anything_is_written(refused, need_package, tmp_path):
    need_package("django")
    assert "is for one player" in refused("serve", "--game", "flappy")
    assert "must be even" in refused("serve", "--game", "brawl", "--episodes", 3)
    assert "with no path" in refused("serve", "--game", "brawl", "--url", "league.example.org")
    assert list(tmp_path.iterdir()) == []


def test_a_zip_that_unpacks_to_too_much_is_refused():
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("weights", bytes(uploads.MAX_UNPACKED_BYTES + 1))
    with pytest.raises(InputError, match="over the limit"):
        uploads.members(content.getvalue())


def test_a_notebook_keeps_its_line_numbers_and_only_its_tagged_cells():
    def cells(*tags):
        made = [
            {"cell_type": "code", "metadata": {"tags": each}, "source": ["%pip install x\n", "a = 1"]}
            for each in tags
        ]
        return sandboxed.cells(json.dumps({"cells": [{"cell_type": "markdown"}, *made]}))

    assert cells([], []) == (("cell 2", "pass\na = 1"), ("cell 3", "pass\na = 1"))
    assert cells([], ["bot"]) == (("cell 3", "pass\na = 1"),)
