"""What users do on the site: submit a bot, challenge another, or start a tournament.

Each is one database transaction, and may raise InputError.
"""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Q, Sum
from django.utils import timezone

from balance.errors import InputError
from balance.site import events
from balance.site.models import WAITING, Entrant, Event, League, Match, Submission, Upload

UPLOADS_AN_HOUR, WAITING_UPLOADS, MAX_KEPT_BYTES = 20, 3, 500_000_000
CHALLENGES_AN_HOUR, WAITING_CHALLENGES = 30, 3
MAX_IN_EVENT = 256


def lock() -> League:
    """Lock and return the site's single `League` row, so that other writers wait for this transaction."""
    return League.objects.select_for_update().get()


def _recent_and_waiting() -> dict[str, Any]:
    is_recent = Q(created__gt=timezone.now() - timedelta(hours=1))
    return {"recent": Count("pk", filter=is_recent), "waiting": Count("pk", filter=Q(status__in=WAITING))}


@transaction.atomic
def submit(user: Any, file_name: str, content: bytes) -> Submission:
    """Store an uploaded bot or agent as the user's newest version, and queue a test match to validate it."""
    if not lock().is_open:
        raise InputError("Entries are closed. Ask the organiser when they will open.")
    entrant = Entrant.objects.get_or_create(user=user)[0]
    so_far = entrant.submissions.aggregate(
        versions=Count("pk"), bytes=Sum("size", default=0), **_recent_and_waiting()
    )
    if so_far["recent"] >= UPLOADS_AN_HOUR:
        raise InputError(f"You may submit {UPLOADS_AN_HOUR} times an hour. Try again later.")
    if so_far["waiting"] >= WAITING_UPLOADS:
        raise InputError(f"{WAITING_UPLOADS} of your versions are still to be validated. Wait for them.")
    if so_far["bytes"] + len(content) > MAX_KEPT_BYTES:
        raise InputError(
            f"Your versions may take {MAX_KEPT_BYTES // 10**6} MB together. Submit a smaller file."
        )
    submission = entrant.submissions.create(
        version=so_far["versions"] + 1, file_name=file_name, size=len(content)
    )
    Upload.objects.create(submission=submission, content=content)
    return submission


@transaction.atomic
def challenge(user: Any, other: Entrant) -> Match:
    """Queue a match between the user's current bot and that of the entrant `other`."""
    lock()
    own = Entrant.objects.filter(user=user, entry__isnull=False).first()
    if own is None:
        raise InputError("You need a validated entry first. Submit one.")
    if own == other or other.entry_id is None:
        raise InputError(
            "A challenge is against someone else's validated entry. Choose one from the leaderboard."
        )
    so_far = Match.objects.filter(first__entrant=own, event=None).aggregate(**_recent_and_waiting())
    if so_far["recent"] >= CHALLENGES_AN_HOUR:
        raise InputError(f"You may make {CHALLENGES_AN_HOUR} challenges an hour. Try again later.")
    if so_far["waiting"] >= WAITING_CHALLENGES:
        raise InputError(f"{WAITING_CHALLENGES} of your challenges are still to be played. Wait for them.")
    return Match.objects.create(first_id=own.entry_id, second_id=other.entry_id)


@transaction.atomic
def start_event() -> Event:
    """Begin a double-elimination tournament among all validated bots, seeded by rating."""
    lock()
    if Event.objects.filter(champion=None).exists():
        raise InputError("An event is being played. Wait for it to end.")
    if waiting := Submission.objects.filter(status__in=WAITING).count():
        raise InputError(
            f"Some submissions ({waiting}) are still being validated. Close entries, and wait for them."
        )
    ranked = Entrant.objects.exclude(entry=None).order_by("-rating", "pk")
    if len(seeds := list(ranked.values_list("entry_id", flat=True)[:MAX_IN_EVENT])) < 2:
        raise InputError("An event needs two validated entries or more. Wait for another.")
    events.advance(event := Event.objects.create(seeds=seeds))
    return event
