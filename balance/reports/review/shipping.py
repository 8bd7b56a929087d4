"""A review's recommended parameter values, as text, a table, a chart, and the source lines to edit."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis.metrics import Metric
from balance.analysis.recommendations import Recommendation, Unmet
from balance.params import Values, show, show_all
from balance.reports import style, words
from balance.reports.page import Section
from balance.reports.review import phrases
from balance.reports.table import Table
from balance.studies.review.result import Difficulty

_MANY_CAPPED = 0.1
_LONGEST_NAME_IN_HEADING = 10  # characters
_WHAT = {"score": "", "median": "median ", "win_rate": "wins ", "seconds": "lasts ", "steps": "lasts "}
_METHOD = (
    "Each value was found on the profile below, tried twice, and then played again on seeds that had not "
    "been used. Its range is a 95% interval for the mean of a new run of 100 games by another "
    "well-trained agent."
)


def _settings(review: Difficulty, values: Values, with_names: bool) -> str:
    if len(values) > 1:
        return show_all(values)
    ((name, value),) = values.items()
    text = f"{show(value)} {review.game.param(name).unit}".strip()
    return f"{name} = {text}" if with_names else text


def verdict(review: Difficulty) -> str:
    """Return the recommendations in a few sentences: what to keep, what to set, and what was not found."""
    advice, name = review.advice, review.axis.param.name
    changed = [each for each in advice.recommendations if not review.is_unchanged(each)]
    kept = words.listed(each.target.name for each in advice.recommendations if each not in changed)
    texts = [f"Keep {kept} as {'they are' if ' and ' in kept else 'it is'}."] if kept else []
    aim = "For even steps in difficulty" if advice.is_proposed else "To meet your targets"
    aim = aim.removesuffix("s") if len(advice.recommendations) + len(advice.unmet) == 1 else aim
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


def _try_another(review: Difficulty) -> str:
    other = next((name for name in review.parameters.that_matter if name != review.axis.param.name), None)
    if other is None or (normal := review.normal_value(other)) <= 0:
        return "Try another --param."
    return f"Try --param {other} {phrases.figure(normal / 2)}:{phrases.figure(normal * 2)}."


def _unmet(review: Difficulty, unmet: Unmet) -> str:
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
    """Write a metric's value: a proportion as a percentage, and anything else coarsely rounded."""
    if metric.kind == "share":
        return words.share_text(value)
    return f"{phrases.rough(value)} {metric.unit if unit else ''}".strip()


def _outcome(each: Recommendation) -> str:
    metric = each.target.metric
    low, high = _rough(metric, each.low, False), _rough(metric, each.high, False)
    text = f"{_WHAT.get(metric.name, metric.label + ' ')}{_rough(metric, each.predicted)}"
    if low != high:
        text += f" ({low} to {high})"
    return f"{text}*" if each.capped_share > _MANY_CAPPED else text


def table(review: Difficulty) -> Table:
    """Tabulate Easy, Normal and Hard: the current parameter values, those recommended, and their outcome."""
    found, name, rows = review.advice.recommendations, review.axis.param.name, []
    has_several = any(len(each.values) > 1 for each in found)
    is_named = not has_several and len(name) <= _LONGEST_NAME_IN_HEADING  # the verdict names it too
    headings = [f"{name} today", f"{name} to ship"] if is_named else ["Today", "To ship"]
    columns = ["Preset", *headings, f"The {review.main} player"]
    if not review.advice.is_proposed:
        columns.append("Target")
    for each in found:
        today, target = review.current_values(each), each.target
        before = "–" if today is None else _settings(review, today, has_several)
        aim = [] if review.advice.is_proposed else [target.metric.show(target.value)]
        rows.append([target.name, before, _settings(review, each.values, has_several), _outcome(each), *aim])
    notes = ["An average over many games, with its likely range in brackets."] if rows else []
    if any(each.capped_share > _MANY_CAPPED for each in found):
        notes.append("* Some games were stopped while still going.")
    if any(len(review.current_values(each) or ()) > len(each.values) for each in found):
        notes.append("All else is as on Normal.")
    return Table(columns, rows, notes)


def chart(review: Difficulty) -> Any:
    """Draw the targeted metric, such as mean score, against the parameter, marking the recommended values."""
    metric = review.metric
    found = [each for each in review.advice.recommendations if each.target.metric == metric]
    name, title = review.axis.param.name, metric.label.replace("mean", "average")
    rows = [(x.target.name, x.values[name], x.predicted, x.low, x.high, _outcome(x)) for x in found]
    marks = pd.DataFrame(rows, columns=["series", "x", "y", "low", "high", "text"])
    marks = marks.assign(where=[_settings(review, each.values, True) for each in found])
    profile = pd.DataFrame(review.profile.items(), columns=["x", "y"]).dropna()
    ticks = style.PERCENT if metric.kind == "share" else alt.Axis(tickCount=5)
    y: dict[str, Any] = {"title": style.labelled(title, metric.unit), "axis": ticks}
    tips = style.tooltip({"series:N": "Preset", "where:N": "At", "text:N": "Gives"})
    if any(len(each.values) > 1 for each in found):
        x, layers = alt.X("series:N", sort=None, title=None).axis(labelAngle=0), []
        heading = "on each preset"
    else:
        profile = _near_marks(profile, [*marks.x, review.axis.normal]) if found else profile
        x = alt.X("x:Q", title=style.labelled(name, review.axis.param.unit))
        x = x.scale(zero=False, nice=False, padding=24).axis(grid=False, tickCount=5, format=",.4~g")
        heading = f"as {name} changes"
        if metric.kind != "share" and profile.y.min() >= 0 and profile.y.max() > 6 * max(marks.high.max(), 1):
            y["scale"] = alt.Scale(domain=[0, 2.5 * marks.high.max()])
        drawn = style.chart(profile).mark_line(color=style.MUTED, clip=True, interpolate="monotone")
        layers = [drawn.encode(x=x, y=alt.Y("y:Q", **y))]
    base, colour = style.chart(marks).encode(x=x), style.COLOURS[0]
    points = base.encode(y=alt.Y("y:Q", **y))
    labels = base.mark_text(dy=-10, fontSize=13, fontWeight="bold")
    layers += [
        base.mark_rule(strokeWidth=2, color=colour).encode(y=alt.Y("low:Q", **y), y2="high:Q"),
        points.mark_point(filled=True, size=110, opacity=1, color=colour).encode(tooltip=tips),
        labels.encode(y=alt.Y("high:Q", **y), text="series:N"),
    ]
    return style.finish(alt.layer(*layers), f"The {review.main} player, {heading}", [], 210)


def _near_marks(profile: pd.DataFrame, marks: list[float]) -> pd.DataFrame:
    """Crop a curve to the range of the x values in `marks`, plus about two points on each side."""
    first, last = np.searchsorted(profile.x, [min(marks), max(marks)])
    return profile.iloc[max(first - 2, 0) : last + 2]


def changes(review: Difficulty) -> Section:
    """Return the page's section that lists the source lines to edit to apply the recommended values."""
    advice, placed = review.advice, {edit.preset for edit in review.advice.edits}
    findings = [
        f"{each.target.name}: {_settings(review, each.values, True)}."
        for each in advice.recommendations
        if each.target.name not in placed and not review.is_unchanged(each)
    ]
    if advice.edits:
        findings.append("Nothing has been edited for you.")
    if len({edit.place for edit in advice.edits}) < len(advice.edits):
        findings[-1] += " Where presets share a line, your game must choose between their values."
    return Section(
        "What do I change?", "changes", method=_METHOD, edits=advice.edits, findings=findings or ["Nothing."]
    )
