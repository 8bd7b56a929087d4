"""What a panel agrees on, in words."""

import xarray as xr

from balance import results
from balance.analysis import panel
from balance.analysis.panel import Consensus, Split
from balance.params import show, show_all
from balance.reports import words

_MOST_SPLITS = 2


def note(result: xr.Dataset) -> list[str]:
    """Explain the panel's rows, if there are any."""
    names = panel.members(result)
    return [
        f"The panel is {words.listed(names)} together. Its interval is for the mean of another such agent."
    ] * bool(names)


def findings(result: xr.Dataset) -> list[str]:
    """Return a few sentences for each player and parameter."""
    return [_describe(result, found) for found in panel.consensus(result)]


def _describe(result: xr.Dataset, found: Consensus) -> str:
    who = results.series_name(result, panel.NAME, found.player) + (
        f", at {show_all(found.held)}" if found.held else ""
    )
    count, name = len(panel.members(result)), found.parameter
    everyone = "both agents" if count == 2 else f"all {count} agents"
    alike = len(found.values) - len(found.splits)
    where = f"{alike} of {len(found.values)} values" if found.splits else f"every value of {name}"
    texts = [_trend(found, everyone), f"At {where}, no agent surely scores over 1.5 times another's mean."]
    texts = [text for text in texts if text] + [_split(name, split) for split in found.splits[:_MOST_SPLITS]]
    return f"{who}: {texts[0][0].lower()}{' '.join(texts)[1:]}"


def _trend(found: Consensus, everyone: str) -> str:
    span = f"{found.parameter} {show(found.values[0])} to {show(found.values[-1])}"
    groups = {
        verb: agents
        for sign, verb in ((1, "rises"), (-1, "falls"), (0, "shows no clear change"))
        if (agents := [agent for agent, trend in found.trends.items() if trend == sign])
    }
    if len(groups) == 1:
        return f"For {everyone} the score {next(iter(groups))} from {span}."
    each = "; ".join(f"{verb} for {words.listed(agents)}" for verb, agents in groups.items())
    return f"The agents do not agree on {span}: the score {each}." if groups else ""


def _split(name: str, split: Split) -> str:
    rest = [mean for agent, mean in split.means.items() if agent != split.odd_one]
    span = " to ".join(dict.fromkeys(map(words.number, (min(rest), max(rest)))))
    if not split.odd_one:
        return (
            f"At {name} {show(split.value)} they score from {span}, so the number there depends on the agent."
        )
    own = f"{split.odd_one} scores {words.number(split.means[split.odd_one])}"
    return f"At {name} {show(split.value)}, {own} and the others {span}: that is its own quirk."
