"""The screen that a review opens with: what to ship, the findings that matter most, and how sure that is."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from balance.analysis import curves, variance
from balance.analysis.review import ReviewData
from balance.reports import support, words
from balance.reports.page import Check, FirstScreen
from balance.reports.review import difficulty, endings, phrases, shipping
from balance.reports.support import CannotTell

_FINDINGS = 3
_FEWEST_EPISODES = 12  # for a figure that is given without its range
_NEAR_CLIFF = 0.15  # of the value
_MOSTLY_LUCK = 0.5


class _Finding(NamedTuple):
    weight: float
    text: str
    anchor: str


def of(
    review: ReviewData, checks: Sequence[Check], withheld: CannotTell | None, warnings: int
) -> FirstScreen:
    """Return the first screen, which that many `warnings` follow."""
    found = [
        finding
        for find in (_presets, _players, _cliff, _ending, _parameters, _luck, _slope, _best_play)
        for finding in find(review)
    ]
    ranked = [] if withheld else sorted(found, key=lambda finding: -finding.weight)[:_FINDINGS]
    return FirstScreen(
        withheld=withheld,
        verdict=support.headline(withheld) if withheld else shipping.verdict(review),
        table=shipping.table(review),
        findings=[(finding.text, finding.anchor) for finding in ranked],
        trust=_trust(review, checks, warnings),
        chart=shipping.chart(review),
        edits=review.advice.edits,
    )


def _presets(review: ReviewData) -> Iterator[_Finding]:
    rungs = review.advice.recommendations if review.advice.is_proposed else []
    kept = [each.target.name for each in rungs if each.values == shipping.today_of(review, each)]
    if flaws := difficulty.flaws_in_words(review, review.main, kept):
        yield _Finding(9, f"Today, for the {review.main} player, {'; '.join(flaws)}.", "presets")


def _players(review: ReviewData) -> Iterator[_Finding]:
    normal = {
        name: rows[review.normal]
        for name, rows in review.at_presets.items()
        if name not in ("perfect", *review.doubted_players)
    }
    if len(normal) < 2 or min(map(len, normal.values())) < _FEWEST_EPISODES:
        return
    order = sorted(normal, key=lambda name: float(np.nanmean(normal[name]["score"])))
    if not curves.direction_of(normal[order[0]]["score"], normal[order[-1]]["score"]):
        text = f"On today's Normal, the {words.listed(normal)} players do not score clearly apart."
        yield _Finding(3.2, text, "presets")
        return
    worst, best = (phrases.ranged(review, normal[order[at]], bool(at)) for at in (0, -1))
    text = f"On today's Normal, scores go from {worst} for the {order[0]} player"
    yield _Finding(7, f"{text} to {best} for the {order[-1]}.", "presets")


def _cliff(review: ReviewData) -> Iterator[_Finding]:
    axis = review.axis
    for who, line in (
        (f"the {review.main} player's", review.lines[review.main]),
        ("even a perfect player's", review.unlimited),
    ):
        if (cliff := axis.cliff(line)) and cliff.is_steep:
            is_near = abs(cliff.value - axis.normal) <= _NEAR_CLIFF * abs(axis.normal)
            text = f"There is a cliff near {axis.param.name} = {phrases.amount(review, cliff.value)}: "
            text += f"past it, {who} score {'soars' if review.game.score.lower_is_better else 'collapses'}."
            is_past = (axis.normal < cliff.value) == (cliff.value < axis.easy)
            text += " Normal is close to it." if is_near else " Normal is past it." * is_past
            yield _Finding(8 if is_near else 3.5 if is_past else 6, text, "cliff")
            return


def _ending(review: ReviewData) -> Iterator[_Finding]:
    if text := endings.in_brief(review):
        yield _Finding(5, text, "endings")


def _parameters(review: ReviewData) -> Iterator[_Finding]:
    if names := [each.name for each in review.sensitivity.influences if each.verdict == "matters"][:3]:
        verb = "change" if names[1:] else "changes"
        yield _Finding(4, f"Of the values tried, {words.listed(names)} {verb} the score most.", "parameters")


def _slope(review: ReviewData) -> Iterator[_Finding]:
    line, name = review.lines[review.main], review.axis.param.name
    scored = np.flatnonzero(np.isfinite(line.records["score"]).any(axis=1))
    first, last = (
        f"{phrases.ranged(review, line.records[at], at == scored[0])} at "
        + phrases.amount(review, line.values[at])
        for at in scored[[0, -1]]
    )
    yield _Finding(3, f"As {name} rises, the {review.main} player goes from {first} to {last}.", "cliff")


def _best_play(review: ReviewData) -> Iterator[_Finding]:
    best, random = review.on_normal(review.unlimited), review.random
    text = f"On Normal, perfect reflexes score {phrases.ranged(review, best, True)}"
    yield _Finding(2, f"{text}, and random presses {phrases.ranged(review, random)}.", "trust")


def _luck(review: ReviewData) -> Iterator[_Finding]:
    if review.main not in review.attempts:
        return
    scores = review.attempts[review.main]["score"].T
    scores = scores[np.isfinite(scores).all(axis=1)]
    if (
        len(scores) >= 5
        and np.ptp(scores)
        and variance.level_share(variance.normal_scores(scores))[1] > _MOSTLY_LUCK
    ):
        yield _Finding(7.5, "The luck of the level decides a score more than the player's slips do.", "luck")


def _trust(review: ReviewData, checks: Sequence[Check], warnings: int) -> list[str]:
    if review.doubts:
        return ["The numbers below are as measured, but they support no verdict."]
    found, texts = review.advice.recommendations, []
    if found:
        who = f"{review.panel_size} separately trained agents" if review.panel_size else "one agent"
        who = who if review.is_trained else "one bot"
        texts.append(
            f"Each value was checked in {min(each.episodes for each in found):,} new games, by {who}. "
            "A new check should land in its range 19 times in 20."
        )
    if any(each.is_wide for each in found):
        why = "the agents differ there" if review.panel_size else "another agent may play otherwise"
        texts.append(f"Some ranges are wide: {why if review.is_trained else 'single games vary much'}.")
    if checks[0].passed is False:
        texts.append("The agent plays far from the best, so people may do better.")
    if found[1:] and review.is_trained and _does_best_on_normal(review):
        texts.append(
            "The agent does best on Normal, where it learnt, so other values may be easier than they seem."
        )
    if review.is_calibrated:
        texts.append("The player is simulated, and fitted to your playtest.")
    elif review.calibration is None:
        texts.append("The player has perfect reflexes, so people will score otherwise.")
    else:
        texts.append(
            "No people played, so trust the order and the size of the steps more than the exact scores."
        )
    return texts + [f"Read the {'warnings' if warnings > 1 else 'warning'} too."] * bool(warnings)


def _does_best_on_normal(review: ReviewData) -> bool:
    line = review.lines[review.main]
    return bool(review.loses_lead(line)[[0, -1]].all())
