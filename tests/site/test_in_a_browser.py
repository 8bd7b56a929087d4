"""From signing up to a finished event, at a phone's width."""

import shutil
from pathlib import Path

import pytest

from balance import kinds
from balance.training import lookup

pytestmark = pytest.mark.long
PHONE = 360
FLAWED = {
    "def act(observation):\n    return 1 / 0\n": "ZeroDivisionError: division by zero (bot.py, line 2)",
    "def act(observation):\n    while True:\n        pass\n": "a move took it over 1 s",
    "def act(_):\n    return len(bytearray(10**9))\n": "it took over 500 MB of memory (bot.py, line 2)",
    "raise ValueError('<script>alert(1)</script>')": "ValueError: <script>alert(1)</script> (bot.py, line 1)",
}


@pytest.fixture
def person(browser):
    problems = []

    def arrive(site):
        page = browser.new_context(viewport={"width": PHONE, "height": 700}).new_page()
        page.set_default_timeout(180_000)
        page.on(
            "request",
            lambda request: request.url.startswith((site.url, "data:")) or problems.append(request.url),
        )
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.goto(site.url)
        return page

    yield arrive
    for context in browser.contexts:
        context.close()
    assert problems == []


def go(page, name, role="link"):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE, page.url
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def sign_up(page, name):
    go(page, "Sign up")
    for field, text in (
        ("username", name),
        ("password1", "plenty-of-letters"),
        ("password2", "plenty-of-letters"),
    ):
        page.fill(f"[name={field}]", text)
    go(page, "Sign up", "button")
    return page


def template(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    download.value.save_as(name)
    return name


def submit(page, path):
    go(page, "Your entries")
    page.set_input_files("[name=file]", path)
    go(page, "Submit", "button")
    return page.inner_text("#outcome")


def test_a_league_from_signing_up_to_a_champion(need_sandbox, start_site, person):
    site = start_site("brawl", "--episodes", 2, "--memory", 500)
    ann, bo, cy = (sign_up(person(site), name) for name in ("ann", "bo", "c" * 30))
    for source, reason in FLAWED.items():
        Path("bot.py").write_text(source)
        assert submit(ann, "bot.py") == f"Not validated. It failed in its validation match: {reason}."
    go(ann, "Your entries")
    assert submit(ann, template(ann, "bot.py")).startswith("Validated.")
    assert submit(bo, template(bo, "bot.ipynb")).startswith("Validated.")
    trained = shutil.make_archive(
        "agent", "zip", lookup.shipped_folder(kinds.load("brawl"), "ppo").parent, "ppo"
    )
    assert submit(cy, trained) == "Validated. It took 2 of 2 points against random play."
    go(ann, "Your entries")
    assert ann.locator("td.failed").count() == len(FLAWED)

    go(ann, "Leaderboard")
    go(ann, "Challenge " + "c" * 30, "button")
    assert ann.inner_text("#result").strip() == "c" * 30 + " won."
    # Two losses from level: 16, and then 32 times the chance at 32 points behind.
    assert ann.locator("tr").nth(1).inner_text().split()[-3:] == ["0", "969", "-31"]
    ann.wait_for_function("() => document.querySelector('figure img').naturalWidth > 100")
    go(ann, "ann")
    assert "from 969 at its lowest to 1000" in ann.inner_text("figcaption")

    # Two random bots draw, and their tie-breaks are slow, so from now on ann's bot forfeits.
    site.rows(f"UPDATE site_upload SET content = x'{b'raise KeyError'.hex()}' WHERE submission_id = 5")
    organiser = person(site)
    go(organiser, "Sign in")
    organiser.fill("[name=username]", "organiser")
    organiser.fill("[name=password]", site.organiser_password())
    go(organiser, "Sign in", "button")
    go(organiser, "Organise")
    go(organiser, "Close entries", "button")
    go(bo, "Your entries")
    assert "Entries are closed" in bo.inner_text("main")
    go(organiser, "Start an event", "button")
    assert "to be decided" in organiser.inner_text("main")
    assert organiser.inner_text("#champion") == "c" * 30 + " is the champion."
    assert organiser.locator("a.pairing").count() == 4
    assert "to be decided" not in organiser.inner_text("main")
    for name in ("Events", "Matches", "Leaderboard", "c" * 30, "Leaderboard"):
        go(organiser, name)
    assert organiser.locator("td a").first.inner_text() == "c" * 30
