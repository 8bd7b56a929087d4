"""Replaying episodes that may have been affected by earlier ones in the same process."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

from balance.evaluation.simulator import Simulator
from balance.isolation import child
from balance.isolation.snapshot import SNAPSHOT
from balance.workspace import current

Player = Callable[[Simulator, list[Any], float], Iterator[Any]]


def sound_outcomes(
    stream: Callable[..., Iterator[Any]], play: Player, jobs: list[Any], seconds: float
) -> Iterator[Any]:
    """Yield the outcome of each job from `stream(play, jobs, seconds)`, as a fresh process would give it.

    Jobs are played again if they may have met state left by earlier ones, or if a leak killed the process.
    """
    done, may_defer = 0, True
    while done < len(jobs):
        outcomes, is_unsure, lost = [], False, None
        try:
            for some, is_unsure in stream(_played, play, jobs[done:], seconds, may_defer):  # noqa: B007
                outcomes += some
        except child.Lost as error:
            lost = error
        if is_unsure:
            may_defer = False
            continue
        yield from outcomes
        done += len(outcomes)
        if lost is None:
            return
        if done < len(jobs) and not isinstance(lost, child.Leaked):
            raise lost


def _played(
    simulator: Simulator, play: Player, jobs: list[Any], seconds: float, may_defer: bool
) -> Iterator[tuple[list[Any], bool]]:
    """Yield each outcome in a list, with whether leftover state may have affected the outcomes so far.

    A last, empty list carries the final answer to that question.
    """
    outcomes = play(simulator, jobs, seconds)
    watched: list[Any] = []
    with ExitStack() as stack:
        if current.copy:
            stack.enter_context(current.copy.deferring(may_defer))
            watched.append(current.copy)
        if may_defer:
            stack.enter_context(SNAPSHOT.deferring())
            watched.append(SNAPSHOT)
        for outcome in outcomes:
            yield [outcome], any(each.is_large or each.was_late for each in watched)
    yield [], any(each.was_late for each in watched)
