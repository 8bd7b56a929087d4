"""Playing again the episodes that earlier ones in the same process may have spoilt."""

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
    """What `stream(play, jobs, seconds)` yields and raises, had each job found its process as new."""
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
    """Lists of one outcome or none, each with whether those so far may have met state that was left over."""
    outcomes = play(simulator, jobs, seconds)
    watched: list[Any] = [SNAPSHOT] * may_defer + [current.copy] * bool(current.copy)
    with ExitStack() as stack:
        if current.copy:
            stack.enter_context(current.copy.deferring(may_defer))
        if may_defer:
            stack.enter_context(SNAPSHOT.deferring())
        yield from (
            ([outcome], any(each.is_large or each.was_late for each in watched)) for outcome in outcomes
        )
    yield [], any(each.was_late for each in watched)
