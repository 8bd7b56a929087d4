"""The bracket of a tournament on the site. It is never stored, but recomputed from the matches played."""

from typing import NamedTuple

from balance.analysis import brackets
from balance.analysis.brackets import Bout, Pair
from balance.site.models import WAITING, Event, Match


class Bracket(NamedTuple):
    """A tournament's pairings, in order of play. Only the first `known` have their entrants decided."""

    bouts: list[Bout]
    known: int
    is_over: bool


def bracket(event: Event, matches: dict[int, Match]) -> Bracket:
    """Return a tournament's bracket as far as results decide it. `matches` is keyed by order of play."""
    count, known, is_settled = 0, 0, True

    def decide(pairs: list[Pair]) -> list[int]:
        nonlocal count, known, is_settled
        played = [matches.get(number) for number in range(count, count + len(pairs))]
        count += len(pairs)
        known = count if is_settled else known
        is_settled &= all(match and match.status not in WAITING for match in played)
        return [
            event.seeds.index(match.winner_id) if match and match.winner_id else pair[0]
            for match, pair in zip(played, pairs, strict=True)
        ]

    bouts = brackets.double_elimination(len(event.seeds), decide)
    return Bracket(bouts, known, is_settled)


def advance(event: Event) -> None:
    """Queue the tournament's matches whose entrants are now known, or record its champion if it is over.

    Call it within a transaction.
    """
    matches = {match.bout: match for match in event.matches.all()}
    bouts, known, is_over = bracket(event, matches)
    for number, bout in enumerate(bouts[:known]):
        if number not in matches:
            first, second = event.seeds[bout.first], event.seeds[bout.second]
            Match.objects.create(event=event, bout=number, first_id=first, second_id=second)
    if is_over:
        event.champion_id = event.seeds[bouts[-1].winner]
        event.save()
