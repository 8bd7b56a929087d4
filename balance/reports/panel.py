"""Sentences on whether the agents of a panel (several separately trained agents) give the same results."""

from balance import results
from balance.analysis import panel
from balance.analysis.panel import Consensus, Split
from balance.analysis.sweep_summary import SweepSummary
from balance.params import show, show_all
from balance.reports import words

_MOST_SPLITS = 2


def note(sweep: SweepSummary) -> list[str]:
    """Return a footnote on the table's "panel" rows, which pool several agents; [] if there are none."""
    if not sweep.panel:
        return []
    names = _listed(sweep, sweep.panel)
    return [f"The panel is {names} together. Its interval is for the mean of another such agent."]


def findings(sweep: SweepSummary) -> list[str]:
    """Say whether the sweep's separately trained agents get similar scores, for each player and parameter."""
    return [_describe(sweep, found) for found in sweep.consensus]


def _listed(sweep: SweepSummary, agents: list[str]) -> str:
    return words.listed(results.series_name(sweep.result, agent) for agent in agents)


def _describe(sweep: SweepSummary, found: Consensus) -> str:
    who, name = results.series_name(sweep.result, panel.NAME, found.player), found.parameter
    if found.held:
        who += f", at {show_all(found.held)}"
    alike = len(found.values) - len(found.splits)
    where = f"{alike} of {len(found.values)} values" if found.splits else f"every value of {name}"
    texts = [_trend(sweep, found), f"At {where}, no agent surely scores over 1.5 times another's mean."]
    texts += [_split(sweep, name, split) for split in found.splits[:_MOST_SPLITS]]
    text = " ".join(filter(None, texts))
    return f"{who}: {text[0].lower()}{text[1:]}"


def _trend(sweep: SweepSummary, found: Consensus) -> str:
    span = f"{found.parameter} {show(found.values[0])} to {show(found.values[-1])}"
    groups = {
        verb: agents
        for sign, verb in ((1, "rises"), (-1, "falls"), (0, "shows no clear change"))
        if (agents := [agent for agent, trend in found.trends.items() if trend == sign])
    }
    if len(groups) == 1:
        everyone = "both agents" if len(sweep.panel) == 2 else f"all {len(sweep.panel)} agents"
        return f"For {everyone} the score {next(iter(groups))} from {span}."
    each = "; ".join(f"{verb} for {_listed(sweep, agents)}" for verb, agents in groups.items())
    return f"The agents do not agree on {span}: the score {each}." if groups else ""


def _split(sweep: SweepSummary, name: str, split: Split) -> str:
    rest = [mean for agent, mean in split.means.items() if agent != split.odd_one]
    span = " to ".join(dict.fromkeys(map(words.number, (min(rest), max(rest)))))
    where = f"At {name} {show(split.value)}"
    if not split.odd_one:
        return f"{where} they score from {span}, so the number there depends on the agent."
    own = f"{_listed(sweep, [split.odd_one])} scores {words.number(split.means[split.odd_one])}"
    return f"{where}, {own} and the others {span}: that is its own quirk."
