"""Whether the rest of the review can be believed."""

import itertools
from datetime import UTC, datetime
from typing import Literal

import numpy as np

from balance.analysis import hazard, summary
from balance.analysis.review import Peer, Provenance, ReviewData
from balance.caveats import wording
from balance.params import show_all
from balance.reports import words
from balance.reports.page import Check, Section
from balance.reports.review import charts, phrases
from balance.version import __version__

_APART = 0.3  # of the way from random play to the better agent
_NEAR = 0.7  # of the way from random play to the scripted player
_MASTERY = 0.9  # share of games that are won, or last to the cap


def section(review: ReviewData) -> Section:
    """Return the section of checks on the agent and the simulated players."""
    peers = review.peers
    # Reversed, so that the first peer of each algorithm is kept, and of each seed in the agent's own.
    algorithms = {peer.algorithm or peer.name: peer for peer in reversed(peers)}.values()
    seeds = {peer.training_seed: peer for peer in reversed(peers) if peer.algorithm == peers[0].algorithm}
    by_algorithm = _agreement(review, "Do other kinds of agent agree?", [*algorithms][::-1], "--algo a2c")
    question = "Does it agree with itself, trained anew?"
    by_seed = _agreement(review, question, [*seeds.values()][::-1], "--seed 1 --seed 2")
    weakness = (
        "the agent cannot play" if _skill(review) == "incompetent" else "the agent plays far from the best"
    )
    checks = {
        weakness: _competence(review),
        "agents that learnt in other ways give other numbers": by_algorithm,
        "the agent depends on its luck in training": by_seed,
        "the agent earns reward without scoring": _reward_farming(review),
        "the players are not fitted to real ones": _calibration(review),
    }
    outcomes = [check.passed for check in checks.values()]
    text = f"{outcomes.count(True)} of {len(checks)} checks on this review pass"
    text += f", and {outcomes.count(None)} could not be made." if None in outcomes else "."
    if doubts := [doubt for doubt, check in checks.items() if check.passed is False]:
        text += f" Take care: {'; '.join(doubts)}."
    if doubts and not review.doubts:
        text += " Trust the trends more than the exact numbers."
    by_name = {peer.name: peer.records for peer in peers}
    note = f"Each with the limits of the {review.main} player."
    return Section(
        title="Can this be trusted?",
        anchor="trust",
        findings=[text],
        checks=list(checks.values()),
        charts=[charts.at_presets(review, by_name, "Agents that learnt separately", note)]
        if peers[1:]
        else [],
    )


def facts(source: Provenance) -> dict[str, str]:
    """Return the lines on how the review was made, by label."""
    now, cap = datetime.now(UTC).isoformat(timespec="seconds"), f"{source.max_steps:,} steps"
    fewer = f" ({source.episodes_of_others} for the other players)" * (
        source.episodes_of_others < source.episodes
    )
    return {
        "Command": source.command,
        "Agent": f"{source.agent}: {source.agent_origin}",
        **{f"Player {name}": limits for name, limits in source.players.items()},
        "Normal": show_all(source.normal) or "the game's defaults",
        "Episodes": f"{source.episodes:,} at each value{fewer}, on the same seeds, of at most {cap}",
        "Run": f"{source.steps:,} steps in {source.seconds:.0f} s, by balance {__version__}; {now}",
    }


def skill_warnings(review: ReviewData) -> list[str]:
    """Return a warning if the agent may be weak, which would make an easy game look hard."""
    if _skill(review) not in ("weak", "unknown"):
        return []
    records = review.on_normal(review.unlimited)
    wins = float(hazard.win_share(review.game, records))
    text = f"With perfect reflexes the agent scores {phrases.score(review, records, unit=True)} on Normal"
    if wins or review.game.win_score is not None:
        text += f" and wins {words.share_text(wins)} of games"
    if review.scripted:
        scripted = phrases.score(review, review.on_normal(review.scripted))
        text += f", where the scripted player scores {scripted}. So the game can be played better than "
        return [f"{text}this page shows. To review it so, add --agent scripted."]
    if any(caveat.kind.startswith("short_of_") for caveat in review.caveats):  # which says the same
        return []
    text += ". If a skilled person does better, the game is easier than this page says."
    advice = (
        "For a better agent, run `balance train` with another --seed or more --minutes, and review again."
    )
    return [f"{text} {advice}" if review.is_trained else text]


def _skill(review: ReviewData) -> Literal["incompetent", "weak", "unknown", "good"]:
    """A good agent is near the scripted player or, if there is none, seldom loses."""
    game, records = review.game, review.on_normal(review.unlimited)
    if any("rival" in doubt.facts for doubt in review.doubts):
        return "incompetent"
    if not review.scripted:
        lost = hazard.lost(game, records[np.isfinite(records["score"])]).mean()
        return "good" if review.opponent or 1 - lost >= _MASTERY else "unknown"
    scripted, random = review.on_normal(review.scripted), np.nanmean(review.random["score"])
    scores_less = np.nanmean(records["score"]) - random < _NEAR * (np.nanmean(scripted["score"]) - random)
    wins_less = hazard.win_share(game, scripted) - hazard.win_share(game, records) > 1 - _NEAR
    return "weak" if scores_less or wins_less else "good"


def _competence(review: ReviewData) -> Check:
    question, skill = "Does the agent play the game well?", _skill(review)
    score = phrases.ranged(review, review.on_normal(review.unlimited), True, words.number)
    random = phrases.ranged(review, review.random, write=words.number)
    text = f"With perfect reflexes it scores {score} on Normal, against {random} for random presses"
    if review.scripted:
        text += f" and {phrases.score(review, review.on_normal(review.scripted))} for the scripted player"
    if skill == "weak":
        return Check(question, False, f"{text}. So it plays far from the best, and people may outdo it.")
    if skill == "unknown":
        return Check(question, None, f"{text}. Nothing shows how near that is to the best play.")
    return Check(question, skill == "good", f"{text}.")


def _agreement(review: ReviewData, question: str, peers: list[Peer], flags: str) -> Check:
    if len(peers) < 2:
        return Check(question, None, f"To find out, run `balance train` with {flags}, and review again.")
    labels, names = list(review.presets), words.listed(peer.name for peer in peers)
    scores = np.array([peer.records["score"] for peer in peers])  # peer, preset, episode
    for a, b in itertools.combinations(range(len(labels)), 2):
        _, low, high = summary.mean_interval(scores[:, a] - scores[:, b], 0.99)
        if (low > 0).any() and (high < 0).any():
            return Check(question, False, f"{names} differ on whether {labels[a]} or {labels[b]} is harder.")
    on_normal = (peer.records[review.normal] for peer in peers)
    worst, *_, best = sorted(on_normal, key=lambda records: float(np.nanmean(records["score"])))
    gap, low, _ = summary.mean_interval(best["score"] - worst["score"], 1 - 0.05 / len(peers))
    lead = np.nanmean(best["score"]) - np.nanmean(review.random["score"])
    apart = bool(gap > _APART * lead and not low <= 0)
    text = f"{names} do not contradict each other on which setting is harder, {'but' if apart else 'and'} "
    span = f"{phrases.score(review, worst)} to {phrases.score(review, best, unit=True)}"
    return Check(question, not apart, f"{text}on Normal they score from {span}.")


def _reward_farming(review: ReviewData) -> Check:
    question = "Does it play to score, and not to farm its training reward?"
    if review.stalls_unchecked:
        return Check(question, None, f"Not known: {wording.sentence(review.stalls_unchecked)}.")
    if (stall := review.stall) is None:
        text = "In its slowest games it was never paid for a long stretch without scoring."
        return Check(question, True, text)
    reward, usual_reward = words.number(stall.reward), words.number(stall.usual_reward)
    usual = f"a point usually takes {stall.usual_steps:,.0f} steps and pays {usual_reward}"
    text = f"With seed {stall.seed} it went {stall.steps:,} steps without scoring and was paid {reward}, "
    text += f"where {usual if stall.usual_steps else 'it never scored'}."
    return Check(question, False, f"{text} So it may score less than a player who is trying to score.")


def _calibration(review: ReviewData) -> Check:
    question = "Are the simulated players fitted to real ones?"
    if review.calibration is None:
        text = "These answers are for a player with perfect reflexes, which no person has."
        return Check(question, False, text)
    advice = "" if review.is_calibrated else " `balance calibrate` fits one to a playtest."
    text = f"The {review.main} player is {wording.sentence(review.calibration)}.{advice}"
    return Check(question, review.is_calibrated, text)
