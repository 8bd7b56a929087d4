"""What to ship: the verdict, its table, its chart, and the lines to change."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis import metrics
from balance.analysis.metrics import Metric
from balance.analysis.recommendations import Recommendation, Unmet
from balance.analysis.review import ReviewData
from balance.params import Values, show, show_all
from balance.reports import style, words
from balance.reports.page import Section
from balance.reports.review import phrases
from balance.reports.table import Table

_MANY_CAPPED = 0.1
_LONGEST_NAME_IN_HEADING = 10  # characters
_WHAT = {"score": "", "median": "median ", "win_rate": "wins ", "seconds": "lasts ", "steps": "lasts "}
_METHOD = (
    "Each value was found on the profile below, tried twice, and then played again on seeds that had not "
    "been used. Its range is a 95% interval for the mean of a new run of 100 games by another "
    "well-trained agent."
)


def _settings(review: ReviewData, values: Values, with_names: bool) -> str:
    if len(values) > 1:
        return show_all(values)
    ((name, value),) = values.items()
    return f"{f'{name} = ' * with_names}{show(value)} {review.game.param(name).unit}".strip()


def today_of(review: ReviewData, each: Recommendation) -> Values | None:
    """The preset as the game has it, if it has it."""
    normal = {name: review.normal_value(name) for name in each.values}
    preset = review.presets.get(each.target.name)
    return None if preset is None else normal | dict(preset)


def verdict(review: ReviewData) -> str:
    """Return what to change and to what, in a sentence or two."""
    advice, name = review.advice, review.axis.param.name
    changed = [each for each in advice.recommendations if each.values != today_of(review, each)]
    kept = words.listed(each.target.name for each in advice.recommendations if each not in changed)
    texts = [f"Keep {kept} as {'they are' if ' and ' in kept else 'it is'}."] if kept else []
    aim = "For even steps in difficulty" if advice.is_proposed else "To meet your targets"
    aim = aim.removesuffix("s") if len(advice.recommendations + advice.unmet) == 1 else aim
    if any(len(each.values) > 1 for each in changed):
        texts.append(f"{aim}, change {words.listed(each.target.name for each in changed)} as in the table.")
    elif changed:
        places = (f"{_settings(review, each.values, False)} on {each.target.name}" for each in changed)
        texts.append(f"{aim}, set {name} to {words.listed(places)}.")
    texts += [_unmet(review, each) for each in advice.unmet]
    found = [each.target.name for each in advice.recommendations]
    if advice.is_proposed and (lacking := [preset for preset in ("Easy", "Hard") if preset not in found]):
        kinds = " or ".join({"Easy": "easier", "Hard": "harder"}[preset] for preset in lacking)
        texts.append(f"No safe value of {name} makes it clearly {kinds}. {_try_another(review)}")
    if review.judged_by:
        measure = "how often games are won" if review.judged_by == "win_rate" else "how long games last"
        texts.append(
            f"The score does not follow the difficulty as {name} changes, so this page goes by failures: "
            f"{measure}."
        )
    return " ".join(texts)


def _try_another(review: ReviewData) -> str:
    matter = (each.name for each in review.sensitivity.influences if each.verdict == "matters")
    other = next((name for name in matter if name != review.axis.param.name), None)
    if other is None or (normal := review.normal_value(other)) <= 0:
        return "Try another --param."
    return f"Try --param {other} {phrases.figure(normal / 2)}:{phrases.figure(normal * 2)}."


def _unmet(review: ReviewData, unmet: Unmet) -> str:
    metric, names = unmet.target.metric, words.listed(unmet.nearest)
    goal = f"{unmet.target.name}'s {metric.label} of {metric.show(unmet.target.value)}"
    where = "the nearest mix" if len(unmet.nearest) > 1 else _settings(review, unmet.nearest, True)
    nearest = f"{where} gives about {_rough(metric, unmet.estimate)}"
    return {
        "flat": f"{names} cannot give {goal}: it makes no clear difference. {_try_another(review)}",
        "unreachable": f"{goal} is out of reach: {nearest}. Widen --param, or add another.",
        "jumps": f"{goal} falls between two values: {nearest}. Add another --param.",
        "unconfirmed": f"{goal} is not confirmed: {nearest}. Try more --episodes.",
        "alike": f"{goal} would not clearly differ from the next preset: {nearest}. Set the targets "
        "further apart.",
        "agents_limit": f"{goal} is met only where random play does better than on Normal, so by the agent's "
        "limit and not by difficulty. Add another --param.",
    }[unmet.reason]


def _rough(metric: Metric, value: float, unit: bool = True) -> str:
    """To no more figures than such an estimate is good for."""
    if metric.kind == "share":
        return words.share_text(value)
    return f"{phrases.rough(value)} {metric.unit if unit else ''}".strip()


def _outcome(each: Recommendation) -> str:
    metric = each.target.metric
    low, high = _rough(metric, each.low, False), _rough(metric, each.high, False)
    text = f"{_WHAT.get(metric.name, metric.label + ' ')}{_rough(metric, each.predicted)}"
    return text + f" ({low} to {high})" * (low != high) + "*" * (each.capped_share > _MANY_CAPPED)


def table(review: ReviewData) -> Table:
    """Return a row for each preset: its values today, those to ship, and what the main player then gets."""
    found, rows = review.advice.recommendations, []
    has_several = any(len(each.values) > 1 for each in found)
    for each in found:
        today, target = today_of(review, each), each.target
        before = "–" if today is None else _settings(review, today, has_several or len(today) > 1)
        aim = [] if review.advice.is_proposed else [target.metric.show(target.value)]
        rows.append([target.name, before, _settings(review, each.values, has_several), _outcome(each), *aim])
    name = review.axis.param.name
    is_named = not has_several and len(name) <= _LONGEST_NAME_IN_HEADING  # the verdict names it too
    columns = ["Preset", *([f"{name} today", f"{name} to ship"] if is_named else ["Today", "To ship"])]
    columns += [f"The {review.main} player", *["Target"] * (not review.advice.is_proposed)]
    notes = ["An average over many games, with its likely range in brackets."] * bool(rows)
    if any(each.capped_share > _MANY_CAPPED for each in found):
        notes.append("* Some games were stopped while still going.")
    if any(len(today_of(review, each) or ()) > len(each.values) for each in found):
        notes.append("All else is as on Normal.")
    return Table(columns, rows, notes)


def chart(review: ReviewData) -> Any:
    """Draw the main player's profile, with the values to ship on it."""
    found, line = review.advice.recommendations, review.lines[review.main]
    metric = found[0].target.metric if found else metrics.find(review.game, "score")
    found = [each for each in found if each.target.metric == metric]
    name, title = review.axis.param.name, metric.label.replace("mean", "average")
    marks = pd.DataFrame(
        [
            (each.target.name, each.values[name], each.predicted, each.low, each.high, _outcome(each))
            for each in found
        ],
        columns=["series", "x", "y", "low", "high", "text"],
    ).assign(where=[_settings(review, each.values, True) for each in found])
    rows = metric.values(review.game.oriented(line.records))
    profile = pd.DataFrame({"x": line.values, "y": [metric.estimate(row)[0] for row in rows]}).dropna()
    y: dict[str, Any] = {"title": style.labelled(title, metric.unit), "axis": alt.Axis(tickCount=5)}
    tips, heading = (
        style.tooltip({"series:N": "Preset", "where:N": "At", "text:N": "Gives"}),
        f"The {review.main} player",
    )
    if metric.kind == "share":
        y["axis"] = style.PERCENT
    if any(len(each.values) > 1 for each in found):
        x, layers, heading = (
            alt.X("series:N", sort=None, title=None).axis(labelAngle=0),
            [],
            f"{heading}, on each preset",
        )
    else:
        profile = _round_marks(profile, [*marks.x, review.axis.normal]) if found else profile
        x = alt.X("x:Q", title=style.labelled(name, review.axis.param.unit)).scale(
            zero=False, nice=False, padding=24
        )
        x, heading = x.axis(grid=False, tickCount=5, format=",.4~g"), f"{heading}, as {name} changes"
        if metric.kind != "share" and profile.y.min() >= 0 and profile.y.max() > 6 * max(marks.high.max(), 1):
            y["scale"] = alt.Scale(domain=[0, 2.5 * marks.high.max()])
        drawn = style.chart(profile).mark_line(color=style.MUTED, clip=True, interpolate="monotone")
        layers = [drawn.encode(x=x, y=alt.Y("y:Q", **y))]
    base, colour = style.chart(marks).encode(x=x), style.COLOURS[0]
    points = base.encode(y=alt.Y("y:Q", **y))
    layers += [
        base.mark_rule(strokeWidth=2, color=colour).encode(y=alt.Y("low:Q", **y), y2="high:Q"),
        points.mark_point(filled=True, size=110, opacity=1, color=colour).encode(tooltip=tips),
        base.mark_text(dy=-10, fontSize=13, fontWeight="bold").encode(
            y=alt.Y("high:Q", **y), text="series:N"
        ),
    ]
    return style.finish(alt.layer(*layers), heading, [], 210)


def _round_marks(profile: pd.DataFrame, marks: list[float]) -> pd.DataFrame:
    """The rows from two values below the marks to two above."""
    first, last = np.searchsorted(profile.x, [min(marks), max(marks)])
    return profile.iloc[max(first - 2, 0) : last + 2]


def changes(review: ReviewData) -> Section:
    """Return the section on how to make the changes."""
    advice = review.advice
    section = Section("What do I change?", anchor="changes", method=_METHOD, edits=advice.edits)
    placed = {edit.preset for edit in advice.edits}
    for each in advice.recommendations:
        if each.target.name not in placed and each.values != today_of(review, each):
            section.findings = [
                *section.findings,
                f"{each.target.name}: {_settings(review, each.values, True)}.",
            ]
    if advice.edits:
        text = "Nothing has been edited for you."
        if len({edit.place for edit in advice.edits}) < len(advice.edits):
            text += " Where presets share a line, your game must choose between their values."
        section.findings = [*section.findings, text]
    section.findings = section.findings or ["Nothing."]
    return section
