"""The summary at the top of a difficulty review's page, and the order of the sections below it."""

import math
from collections.abc import Iterator

from balance.analysis.answers.luck import LevelEffect
from balance.caveats import wording
from balance.reports import words
from balance.reports.page import Question, Section
from balance.reports.review import (
    cliff,
    doubling,
    endings,
    falls,
    luck,
    parameters,
    phrases,
    presets,
    shipping,
    trust,
    what_if,
)
from balance.studies.review.result import Difficulty

verdict, table, chart = shipping.verdict, shipping.table, shipping.chart


def questions(review: Difficulty) -> list[Question]:
    """Return the questions that the page answers, in order."""
    return [each.QUESTION for each in (presets, doubling, cliff, endings, parameters, luck, falls, trust)]


def practical_sections(review: Difficulty) -> list[Section]:
    """Return the page's sections with the source lines to edit and the what-if sliders, if any."""
    sections = [shipping.changes(review)] if review.advice.recommendations else []
    return [*sections, what_if.section(review, review.what_if)] if review.what_if else sections


def lead(review: Difficulty) -> str:
    """Return the page's introduction: which simulated players played, and what the intervals mean."""
    who, others = "A program, the agent, played", ""
    if review.panel_size:
        who = f"A panel of {review.panel_size} programs, the agents, took turns at"
        others = ", also for the mean score of another such agent"
    text = f"No people played for this page. {who} the game"
    if limited := [name for name in review.lines if name != "perfect"]:
        flaws = "slips" if review.game.is_turn_based else "reaction times, timing errors and lapses"
        text += f", given the {flaws} of {words.listed(limited)} players"
    if review.opponent:
        text += f". It played p1, against {review.opponent} with the same limits"
    return f"{text}. Ranges in brackets are 95% intervals: where the true figure very likely lies{others}."


def warnings(review: Difficulty) -> list[str]:
    """Return the review's warnings without repeats, starting with those that rule out a verdict."""
    doubts, caveats = wording.sentences(review.doubts), wording.sentences(review.caveats)
    texts = [*doubts, *trust.skill_warnings(review), *caveats]
    failed, episodes = review.crashes
    if failed:
        texts.append(
            f"The game crashed or hung in {failed:,} of {episodes:,} games, which are left out. "
            "`balance sweep` shows why."
        )
    return list(dict.fromkeys(texts))


def highlights(review: Difficulty) -> list[tuple[str, str]]:
    """Return one-line findings, most important first, each with the HTML anchor of the section behind it."""
    return [(text, anchor) for _, text, anchor in sorted(_weighted_highlights(review), reverse=True)]


def _weighted_highlights(review: Difficulty) -> Iterator[tuple[float, str, str]]:
    main, name = review.main, review.axis.param.name
    if flaws := review.open_flaws:
        yield 9, f"Today, for the {main} player, {'; '.join(map(presets.clause, flaws))}.", "presets"
    yield from _cliff(review)
    if isinstance(review.luck, LevelEffect) and (review.luck.player, review.luck.verdict) == (main, "most"):
        yield 7.5, "The luck of the level decides a score more than the player's slips do.", "luck"
    if (gap := review.player_gap) and gap.is_clear:
        worst = phrases.ranged(review, review.at_presets[gap.weakest]["Normal"])
        best = phrases.ranged(review, review.at_presets[gap.strongest]["Normal"], unit=True)
        text = f"On today's Normal, scores go from {worst} for the {gap.weakest} player"
        yield 7, f"{text} to {best} for the {gap.strongest}.", "presets"
    elif gap:
        text = f"On today's Normal, the {words.listed(gap.players)} players do not score clearly apart."
        yield 3.2, text, "presets"
    yield 5, endings.in_brief(review), "endings"
    if names := review.parameters.that_matter[:3]:
        verb = "change" if names[1:] else "changes"
        yield 4, f"Of the values tried, {words.listed(names)} {verb} the score most.", "parameters"
    scored = [value for value, score in review.lines[main].items() if not math.isnan(score.mean)]
    first, last = (
        f"{phrases.ranged(review, review.lines[main][at], at == scored[0])} at {phrases.amount(review, at)}"
        for at in (scored[0], scored[-1])
    )
    yield 3, f"As {name} rises, the {main} player goes from {first} to {last}.", "cliff"
    text = f"On Normal, perfect reflexes score {phrases.ranged(review, review.unlimited_on_normal, True)}"
    yield 2, f"{text}, and random presses {phrases.ranged(review, review.random)}.", "trust"


def _cliff(review: Difficulty) -> Iterator[tuple[float, str, str]]:
    axis, found, who = review.axis, review.cliffs[review.main], f"the {review.main} player's"
    if not (found and found.is_steep):
        found, who = review.unlimited_cliff, "even a perfect player's"
    if found and found.is_steep:
        text = f"There is a cliff near {axis.param.name} = {phrases.amount(review, found.value)}: "
        text += f"past it, {who} score {'soars' if review.game.score.lower_is_better else 'collapses'}."
        if axis.is_near_normal(found.value):
            yield 8, f"{text} Normal is close to it.", "cliff"
        elif axis.is_easier(axis.normal, found.value):
            yield 6, text, "cliff"
        else:
            yield 3.5, f"{text} Normal is past it.", "cliff"


def how_far_to_trust(review: Difficulty) -> list[str]:
    """Return a few sentences on how reliable the review's advice is, such as that no real people played."""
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
    if review.skill == "weak":
        texts.append("The agent plays far from the best, so people may do better.")
    if found[1:] and review.is_trained and review.peaks_on_normal:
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
    if count := len(warnings(review)):
        texts.append(f"Read the {'warnings' if count > 1 else 'warning'} too.")
    return texts
