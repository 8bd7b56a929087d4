"""The tournament site's Django models. Unfinished submissions and matches serve as its job queue."""

from django.conf import settings
from django.db import models

from balance.analysis import ratings


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


WAITING = (Status.QUEUED, Status.RUNNING)


class League(models.Model):
    """The site's global state, in a single row: which game is played, and whether uploads are open."""

    game = models.CharField(max_length=200)
    is_open = models.BooleanField(default=True)  # for entries


class Entrant(models.Model):
    """A user who has uploaded a bot. Their rating carries over from one version of the bot to the next."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.PROTECT)
    entry = models.ForeignKey("Submission", models.PROTECT, null=True, related_name="+")  # latest that passed
    rating = models.FloatField(default=ratings.START)
    games = models.PositiveIntegerField(default=0)
    trend = models.JSONField(default=list)  # its latest ratings


class Submission(models.Model):
    """One uploaded version of a user's bot. Its status is `DONE` once it has passed a test match."""

    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="submissions")
    version = models.PositiveIntegerField()
    file_name = models.CharField(max_length=100)
    size = models.PositiveIntegerField()
    created = models.DateTimeField(auto_now_add=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    outcome = models.TextField(default="")  # in words, for its owner alone

    class Meta:
        constraints = [models.UniqueConstraint(fields=["entrant", "version"], name="one_of_each_version")]


class Upload(models.Model):
    """A submission's file content, in its own table so that listing submissions does not load it."""

    submission = models.OneToOneField(Submission, models.CASCADE, primary_key=True)
    content = models.BinaryField()


class Event(models.Model):
    """A double-elimination tournament among the versions of the bots that were current when it began."""

    created = models.DateTimeField(auto_now_add=True)
    seeds = models.JSONField()  # the submissions' ids, the top seed first
    champion = models.ForeignKey(Submission, models.PROTECT, null=True, related_name="+")


class Match(models.Model):
    """A match between two bots: either `first` challenged `second`, or it is part of a tournament.

    List fields, such as `points`, hold two values: [first's, second's].
    """

    first = models.ForeignKey(Submission, models.PROTECT, related_name="+")
    second = models.ForeignKey(Submission, models.PROTECT, related_name="+")
    event = models.ForeignKey(Event, models.PROTECT, null=True, related_name="matches")
    bout = models.PositiveIntegerField(null=True)  # its place in the event's order of play
    created = models.DateTimeField(auto_now_add=True)
    finished = models.DateTimeField(null=True, db_index=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    winner = models.ForeignKey(Submission, models.PROTECT, null=True, related_name="+")
    points = models.JSONField(default=list)
    forfeits = models.JSONField(default=list)  # games lost by failing
    errors = models.JSONField(default=list)  # each for its owner alone
    before = models.JSONField(default=list)  # ratings
    after = models.JSONField(default=list)
    note = models.TextField(default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["event", "bout"], name="one_of_each_bout")]

    def higher_seed(self) -> int | None:
        """Return 0 if `first` is seeded higher in the event, 1 if `second` is, or None for a challenge."""
        if self.event is None:
            return None
        return int(self.event.seeds.index(self.second_id) < self.event.seeds.index(self.first_id))


class Replay(models.Model):
    """A match's first game: a GIF, or its moves if the game cannot be drawn."""

    match = models.OneToOneField(Match, models.CASCADE, primary_key=True)
    gif = models.BinaryField(default=b"")
    moves = models.TextField(default="")
    caption = models.TextField(default="")
