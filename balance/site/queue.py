"""The site's job queue: uploaded bots to validate, and matches to play.

One transaction both stores a job's result and removes the job.
"""

from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from balance.analysis import ratings
from balance.site import actions, events
from balance.site.models import WAITING, Entrant, Match, Replay, Status, Submission

_TREND = 30


class Result(NamedTuple):
    """The outcome of a match. `forfeits` and `errors` hold a value for each of the two entries."""

    games: list[float]  # the first entry's points in each game
    forfeits: list[int]
    errors: list[str]
    winner: int | None  # 0 or 1
    replay: Replay | None = None
    repeats: frozenset[int] = frozenset()  # the indexes of the games that repeat an earlier one


def take() -> Submission | Match | None:
    """Mark the next job as running, and return it; None if the queue is empty.

    An interrupted job comes first, then the oldest upload to validate, then the oldest match.
    """
    waiting = [kind.objects.filter(status__in=WAITING).order_by("pk").first() for kind in (Submission, Match)]
    # A validation goes before any match, since its owner is waiting to try again.
    job = min(filter(None, waiting), key=lambda each: each.status != Status.RUNNING, default=None)
    if job:
        type(job).objects.filter(pk=job.pk, status=Status.QUEUED).update(status=Status.RUNNING)
    return job


@transaction.atomic
def finish_validation(submission: Submission, has_passed: bool, outcome: str) -> None:
    """Record whether an uploaded bot passed its test match. If so, it becomes the user's current bot."""
    status = Status.DONE if has_passed else Status.FAILED
    waiting = Submission.objects.filter(pk=submission.pk, status__in=WAITING)
    if waiting.update(status=status, outcome=outcome) and has_passed:
        Entrant.objects.filter(pk=submission.entrant_id).update(entry=submission)


@transaction.atomic
def finish_match(match: Match, result: Result, note: str = "") -> None:
    """Store a match's result, update both Elo ratings, and advance its tournament if it is part of one."""
    actions.lock()
    if not (match := Match.objects.filter(pk=match.pk, status__in=WAITING).first()):
        return
    entries = [match.first, match.second]
    first, second = (entry.entrant for entry in entries)
    match.before = [first.rating, second.rating]
    # Forfeits are rated, or a bot that is losing could crash to keep its rating.
    for points in (points for at, points in enumerate(result.games) if at not in result.repeats):
        gain = ratings.elo_gain(first.rating, second.rating, points)
        first.rating, second.rating = first.rating + gain, second.rating - gain
    for entrant in (first, second) if result.games else ():
        entrant.games += len(result.games)
        entrant.trend = [*(entrant.trend or [ratings.START]), round(entrant.rating)][-_TREND:]
        entrant.save(update_fields=["rating", "games", "trend"])
    match.after, match.forfeits, match.errors = [first.rating, second.rating], result.forfeits, result.errors
    match.points = [sum(result.games), len(result.games) - sum(result.games)]
    match.winner = None if result.winner is None else entries[result.winner]
    match.status = Status.DONE if result.games else Status.FAILED
    match.finished, match.note = timezone.now(), note
    match.save()
    if result.replay:
        result.replay.match = match
        result.replay.save()
    if match.event:
        events.advance(match.event)


def give_up(job: Submission | Match, reason: str) -> None:
    """Mark a queued validation or match as failed. In a tournament, the higher-seeded entrant advances."""
    if isinstance(job, Submission):
        finish_validation(job, False, reason)
    else:
        unplayed = Result([], [0, 0], ["", ""], job.higher_seed())
        finish_match(job, unplayed, f"It could not be played: {reason}")


def running() -> list[Submission | Match]:
    """Return the jobs that a worker has begun and not finished."""
    return [job for kind in (Submission, Match) for job in kind.objects.filter(status=Status.RUNNING)]
