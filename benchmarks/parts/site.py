"""How fast a site with 64 entrants answers, when it is idle and when every entrant's queue is full."""

import statistics
import sys
import time
from pathlib import Path

from parts.common import print_table

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests" / "site"))
from league import Site, Visitor

ENTRANTS, CHALLENGES, ROUNDS = 64, 3, 40
PAGES = ("", "matches/", "matches/1/", "entrants/1/", "events/1/", "entries/")
# It uses all the processor that it gets.
BOT = "def act(observation):\n    return sum(range(20_000)) % 7 + (observation[50] > 0)\n"


def milliseconds(visitor: Visitor) -> list[float]:
    times: dict[str, list[float]] = {page: [] for page in PAGES}
    for page in PAGES * ROUNDS:
        started = time.perf_counter()
        assert visitor.get(page).status == 200
        times[page].append(1000 * (time.perf_counter() - started))
    return [statistics.median(each) for each in times.values()]


def main() -> None:
    site = Site(Path.cwd(), "brawl", "--episodes", 2)
    try:
        organiser = site.visitor().post("login/", username="organiser", password=site.organiser_password())
        people = [site.visitor(f"entrant-{number}").submit("bot.py", BOT) for number in range(ENTRANTS)]
        site.wait_until_idle(600)
        organiser.post("organise/", action="start")
        for number, person in enumerate(people):
            for other in range(1, CHALLENGES + 1):
                person.post(f"entrants/{(number + other) % ENTRANTS + 1}/challenge/")
        site.wait_for("SELECT 1 FROM site_match WHERE status = 'done'")
        busy = milliseconds(people[0])
        ((waiting,),) = site.rows("SELECT count(*) FROM site_match WHERE status = 'queued'")
        # The same pages, with nothing running behind them.
        for process in site.workers():
            process.suspend()
        idle = milliseconds(people[0])
        for process in site.workers():
            process.resume()
    finally:
        site.kill()
    rows = [
        [f"`/{page}`", f"{one:.1f}", f"{other:.1f}", f"{other / one:.2f}"]
        for page, one, other in zip(PAGES, idle, busy, strict=True)
    ]
    print_table(["Page", "Idle (ms)", f"With {waiting} matches waiting (ms)", "Ratio"], rows)
