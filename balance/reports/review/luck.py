"""The review's section on how much of the variance in score is due to the random level, not the player."""

import altair as alt
import pandas as pd

from balance.analysis.answers.luck import Duel, NoAttempts
from balance.reports import style, words
from balance.reports.page import Question, Section
from balance.studies.review.result import Difficulty

_TITLE = "Is it skill or luck?"
_VERDICTS = {
    "little": "The level decides little",
    "most": "The level decides most of it",
    "some": "The level plays a part",
    "unclear": "The level's part is unclear",
}


def _finding(review: Difficulty) -> str:
    found = review.luck
    if isinstance(found, NoAttempts):
        varies = "With no slips of its own, all the variation between its games is the luck of the level."
        return f"{_duel(found.duel)} {varies if found.scores_vary else 'It scores the same on every level.'}"
    share, low, high = found.share
    text = f"{_VERDICTS[found.verdict]}: its luck explains {share:.0%} ({low:.0%} to {high:.0%}) of why the "
    text += f"games of the {found.player} player differ, and the player's own slips the rest."
    return f"{text} {_duel(found.duel)}" if found.duel else text


def _duel(duel: Duel) -> str:
    text = f"On the same level, {duel.stronger} beats {duel.weaker} in {words.share_text(duel.won)} of games"
    return f"{text}, and ties in {words.share_text(duel.tied)}." if duel.tied > 0.05 else f"{text}."


def _section(review: Difficulty) -> Section:
    found = review.luck
    if isinstance(found, NoAttempts):
        return Section(_TITLE)
    parts = found.among_players
    shares = {"who is playing": parts.skill, "the level's luck": parts.level, "slips on the day": parts.slips}
    table = pd.DataFrame(shares.items(), columns=["cause", "share"])
    x = alt.X("share:Q", title="share of the variation in scores", axis=style.PERCENT, scale=style.UNIT_RANGE)
    tooltip = style.tooltip({"cause:N": "Cause", "share:Q": "Share"}, share=".0%")
    bars = style.chart(table if found.players[1:] else table[1:]).mark_bar(color=style.COLOURS[0])
    bars = bars.encode(x=x, y=style.rows("cause"), tooltip=tooltip)
    note = f"Among {words.listed(found.players)} players."
    return Section(
        _TITLE,
        method=f"Each player had {found.attempts} attempts at each of {found.levels} levels on Normal. "
        "A level is all that the game draws at random.",
        charts=[style.finish(bars, "Why one game scores more than another", [note], 90)],
    )


QUESTION = Question("Skill or luck", "luck", _finding, _section, is_verdict=True)
