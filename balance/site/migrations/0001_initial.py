"""The site's first tables. Existing databases have applied this, so it must keep giving the same schema."""

from django.conf import settings
from django.db import migrations, models


def _id() -> models.Field:
    return models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


def _status() -> models.Field:
    choices = [(name, name.title()) for name in ("queued", "running", "done", "failed")]
    return models.CharField(choices=choices, db_index=True, default="queued", max_length=10)


def _part_of(model: str) -> models.Field:
    return models.OneToOneField(model, models.CASCADE, primary_key=True, serialize=False)


def _submission(null: bool = False) -> models.Field:
    return models.ForeignKey("site.submission", models.PROTECT, null=null, related_name="+")


_MODELS = {
    "Event": {"id": _id(), "created": models.DateTimeField(auto_now_add=True), "seeds": models.JSONField()},
    "League": {
        "id": _id(),
        "game": models.CharField(max_length=200),
        "is_open": models.BooleanField(default=True),
    },
    "Match": {
        "id": _id(),
        "bout": models.PositiveIntegerField(null=True),
        "created": models.DateTimeField(auto_now_add=True),
        "finished": models.DateTimeField(db_index=True, null=True),
        "status": _status(),
        "points": models.JSONField(default=list),
        "forfeits": models.JSONField(default=list),
        "errors": models.JSONField(default=list),
        "before": models.JSONField(default=list),
        "after": models.JSONField(default=list),
        "note": models.TextField(default=""),
        "event": models.ForeignKey("site.event", models.PROTECT, null=True, related_name="matches"),
    },
    "Submission": {
        "id": _id(),
        "version": models.PositiveIntegerField(),
        "file_name": models.CharField(max_length=100),
        "size": models.PositiveIntegerField(),
        "created": models.DateTimeField(auto_now_add=True),
        "status": _status(),
        "outcome": models.TextField(default=""),
    },
    "Entrant": {
        "id": _id(),
        "rating": models.FloatField(default=1000.0),
        "games": models.PositiveIntegerField(default=0),
        "trend": models.JSONField(default=list),
        "user": models.OneToOneField(settings.AUTH_USER_MODEL, models.PROTECT),
    },
    "Replay": {
        "match": _part_of("site.match"),
        "gif": models.BinaryField(default=b""),
        "moves": models.TextField(default=""),
        "caption": models.TextField(default=""),
    },
    "Upload": {"submission": _part_of("site.submission"), "content": models.BinaryField()},
}


class Migration(migrations.Migration):
    initial = True
    dependencies = [migrations.swappable_dependency(settings.AUTH_USER_MODEL)]
    operations = [
        *(migrations.CreateModel(name, list(fields.items())) for name, fields in _MODELS.items()),
        migrations.AddField(
            "submission",
            "entrant",
            models.ForeignKey("site.entrant", models.PROTECT, related_name="submissions"),
        ),
        migrations.AddField("match", "first", _submission()),
        migrations.AddField("match", "second", _submission()),
        migrations.AddField("match", "winner", _submission(null=True)),
        migrations.AddField("event", "champion", _submission(null=True)),
        migrations.AddField("entrant", "entry", _submission(null=True)),
        migrations.AddConstraint(
            "submission", models.UniqueConstraint(fields=("entrant", "version"), name="one_of_each_version")
        ),
        migrations.AddConstraint(
            "match", models.UniqueConstraint(fields=("event", "bout"), name="one_of_each_bout")
        ),
    ]
