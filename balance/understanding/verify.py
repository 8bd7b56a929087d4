"""Checking proposed rules on fresh seeds, through the code that will play the sweep."""

from dataclasses import replace
from functools import partial

from balance.hosts import keys
from balance.hosts.protocol import Run
from balance.understanding.ending.outcomes import Followed, WatchedSession
from balance.understanding.inputs import Inputs, at_random, holding
from balance.understanding.session import NotStarted
from balance.understanding.trials import Trial, Trials

_SEEDS = (10, 11, 12)  # the first is idle
_SECONDS = 6.0
AT_ONCE_SECONDS = 0.3


def play_fresh(trials: Trials) -> list[Followed | None]:
    """Play a few short episodes by the rules. Return what happened in each, or None if it did not start."""
    rules, seconds = trials.rules, _SECONDS * max(trials.thrift, 0.4)
    results: list[Followed | None] = []

    def play(inputs: Inputs, run: Run, trial: Trial) -> None:
        followed = Followed()
        session = WatchedSession(run, rules, followed, {})
        try:
            session.start()
        except NotStarted:
            return
        trial.inspected = followed
        for held in inputs(run):
            session.step(held)
            if session.is_over:
                return

    for seed in _SEEDS:
        inputs = at_random(rules.actions, seed, seconds) if results else holding((keys.NOTHING, seconds))
        results.append(
            trials.run(partial(play, inputs), seed, replace(rules.launch(), blocks=None)).inspected
        )
    return results
