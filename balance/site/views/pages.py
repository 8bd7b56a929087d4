"""The pages that anyone may see: the leaderboard, each entrant's history, matches and events."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import cache_control

from balance.analysis import ratings
from balance.site import events, options
from balance.site.models import WAITING, Entrant, Event, Match, Replay, Status, Submission

_OWNERS = ("first__entrant__user", "second__entrant__user")
_ON_A_PAGE = 25


def about(_: Any) -> dict[str, Any]:
    """Return the template context that every page gets."""
    return {"site": options.current(), "game": options.current().about}


@cache_control(max_age=3600)
def style(request: Any) -> Any:
    """Send the site's style sheet."""
    return render(request, "site/style.css", content_type="text/css")


def line(values: list[float], width: int, height: int) -> str:
    """Return the `points` attribute of an SVG polyline that plots `values` in a `width` by `height` box."""
    low, high = min(values, default=0), max(values, default=0)
    across, down = (width - 8) / max(len(values) - 1, 1), (height - 8) / (high - low or 1)
    return " ".join(
        f"{4 + at * across:.0f},{height - 4 - (value - low) * down:.0f}" for at, value in enumerate(values)
    )


def leaderboard(request: Any) -> Any:
    """Show everyone who has a validated entry, by rating."""
    ranked = Entrant.objects.exclude(entry=None).order_by("-rating", "pk")
    columns = "pk", "user_id", "user__username", "entry__version", "rating", "games", "trend"
    rows = list(ranked.values(*columns))
    for row in rows:
        row["trend"] = line(row["trend"], 64, 24)
    has_entry = any(row["user_id"] == request.user.pk for row in rows)
    return render(request, "site/leaderboard.html", {"rows": rows, "has_entry": has_entry})


def _page(request: Any, found: Any) -> Any:
    pages = Paginator(found.select_related(*_OWNERS).order_by("-pk"), _ON_A_PAGE)
    page = pages.get_page(request.GET.get("page"))
    page.rows = [{"match": each, "sides": _sides(each)} for each in page]
    return page


def _sides(match: Match) -> list[dict[str, Any]]:
    sides = []
    for at, entry in enumerate((match.first, match.second)):
        side = {"entry": entry, "user": entry.entrant.user, "has_won": match.winner_id == entry.pk}
        if match.points:
            side |= {key: getattr(match, key)[at] for key in ("forfeits", "errors", "before", "after")}
            side["points"] = f"{match.points[at]:g}"
            side["change"] = f"{round(side['after'] - side['before']):+d}"
        sides.append(side)
    return sides


def matches(request: Any) -> Any:
    """List all matches, the latest first."""
    return render(request, "site/matches.html", {"page": _page(request, Match.objects.all())})


def entrant(request: Any, number: int) -> Any:
    """Show one entrant's rating over time, and their matches."""
    who = get_object_or_404(Entrant.objects.select_related("user"), pk=number)
    own = Match.objects.filter(Q(first__entrant=who) | Q(second__entrant=who))
    rated = own.filter(status=Status.DONE).order_by("finished").values_list("first__entrant", "after")
    history = [ratings.START, *(after[first != who.pk] for first, after in rated)]
    chart = None
    if len(history) > 1:
        chart = {"line": line(history, 600, 160), "low": min(history), "high": max(history)}
    return render(request, "site/entrant.html", {"who": who, "chart": chart, "page": _page(request, own)})


def match(request: Any, number: int) -> Any:
    """Show a match's result, its change in ratings, and its replay."""
    found = get_object_or_404(Match.objects.select_related(*_OWNERS), pk=number)
    ahead = Match.objects.filter(status__in=WAITING, pk__lt=number).count()
    replay = Replay.objects.filter(match=found).values("moves", "caption").first()
    facts = {"match": found, "sides": _sides(found), "ahead": ahead, "replay": replay}
    return render(request, "site/match.html", facts | {"refresh": found.status in WAITING})


@cache_control(max_age=86400)
def replay(_: Any, number: int) -> Any:
    """Send a match's replay as a GIF."""
    if not (gif := bytes(get_object_or_404(Replay, pk=number).gif)):
        raise Http404
    return HttpResponse(gif, content_type="image/gif")


def event_list(request: Any) -> Any:
    """List all tournaments, the latest first."""
    found = Event.objects.select_related("champion__entrant__user").order_by("-pk")
    return render(request, "site/events.html", {"events": found})


def event(request: Any, number: int) -> Any:
    """Show a tournament's bracket, as far as it has been played."""
    found = get_object_or_404(Event, pk=number)
    played = {each.bout: each for each in found.matches.only("event", "bout", "status", "winner", "points")}
    names = dict(Submission.objects.filter(pk__in=found.seeds).values_list("pk", "entrant__user__username"))
    bracket, parts = events.bracket(found, played), dict[str, dict[int, list[Any]]]()
    for at, bout in enumerate(bracket.bouts):
        each, pairing = played.get(at), None
        if each:
            entries = [found.seeds[bout.first], found.seeds[bout.second]]
            points = [f"{points:g}" for points in each.points] or ["", ""]
            sides = [(names[pk], own, pk == each.winner_id) for pk, own in zip(entries, points, strict=True)]
            pairing = {"number": each.pk, "sides": sides}
        parts.setdefault(bout.part, {}).setdefault(bout.round, []).append(pairing)
    facts = {"event": found, "parts": parts, "champion": names.get(found.champion_id)}
    return render(request, "site/event.html", facts | {"refresh": not found.champion_id})
