"""The process that works through a site's queue. It ends as soon as the server does, however that ends."""

import os
import sys
import threading
import time

import django
import filelock
import psutil

from balance.errors import BalanceError
from balance.site import options

_IDLE_SECONDS = 0.2
AFTER_CRASH = "--after-crash"


def _end_with_server(pipe: int) -> None:
    os.read(pipe, 1)  # nothing is sent, so this returns only when the pipe closes
    os._exit(0)


def main() -> None:
    """Run the queue's validations and matches one at a time, until the server ends."""
    threading.Thread(target=_end_with_server, args=(os.dup(0),), daemon=True).start()
    # On Windows, libraries hang as they load if stdin is being read.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    process = psutil.Process()  # a low priority keeps the pages fast
    process.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", max(process.nice(), 10)))
    django.setup()
    from balance.site import queue
    from balance.site.games import Games
    from balance.site.models import Submission

    site = options.current()
    with filelock.FileLock(site.home / "worker.lock"):
        for unfinished in queue.running() if AFTER_CRASH in sys.argv else ():
            queue.give_up(unfinished, "The site's worker crashed on it. Tell the organiser.")
        games = Games(site)
        while True:
            if (job := queue.take()) is None:
                time.sleep(_IDLE_SECONDS)
                continue
            try:
                if isinstance(job, Submission):
                    queue.finish_validation(job, *games.validate(job))
                else:
                    queue.finish_match(job, games.play(job))
            except BalanceError as error:
                print(f"Error: {error}", file=sys.stderr)
                queue.give_up(job, "The game itself failed. Tell the organiser.")


if __name__ == "__main__":
    main()
