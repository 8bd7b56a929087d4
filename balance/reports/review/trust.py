"""Whether the rest of the review can be believed."""

import itertools

import numpy as np

from balance.analysis import hazard, summary
from balance.analysis.evidence import Evidence, Peer
from balance.reports.page import Check, Section
from balance.reports.review import charts, words

_APART = 0.3  # of the way from random play to the better agent
_NEAR = 0.7  # of the way from random play to the scripted player
_MASTERY = 0.9  # share of games that are won, or last to the cap


def section(found: Evidence) -> Section:
    peers = found.peers
    algorithms = list({peer.algorithm or peer.name: peer for peer in reversed(peers)}.values())[::-1]
    seeds = list(
        {
            peer.training_seed: peer for peer in reversed(peers) if peer.algorithm == peers[0].algorithm
        }.values()
    )[::-1]
    checks = {
        "the agent cannot play" if found.is_incompetent else "the agent plays far from the best": _competence(
            found
        ),
        "agents that learnt in other ways give other numbers": _agreement(
            found, "Do other kinds of agent agree?", algorithms, "--algo a2c"
        ),
        "the agent depends on its luck in training": _agreement(
            found, "Does it agree with itself, trained anew?", seeds, "--seed 1 --seed 2"
        ),
        "the agent earns reward without scoring": _honesty(found),
        "the players are not fitted to real ones": _calibration(found),
    }
    doubts = [doubt for doubt, check in checks.items() if check.passed is False]
    passed, unasked = (sum(check.passed is state for check in checks.values()) for state in (True, None))
    text = (
        f"{passed} of {len(checks)} checks on this review pass"
        + f", and {unasked} could not be made" * bool(unasked)
        + "."
    )
    if doubts:
        text += f" Take care: {'; '.join(doubts)}."
    if doubts and not found.is_incompetent:
        text += " Trust the trends more than the exact numbers."
    by_name = {peer.name: peer.records for peer in peers}
    note = f"Each with the limits of {words.player(found.main)}."
    return Section(
        title="Can this be trusted?",
        anchor="trust",
        findings=[text],
        checks=list(checks.values()),
        charts=[charts.at_presets(found, by_name, "Agents that learnt separately", note)]
        if peers[1:]
        else [],
        facts=found.facts,
    )


def _competence(found: Evidence) -> Check:
    question, own = "Does the agent play the game well?", found.on_normal(found.unlimited)
    text = (
        f"With perfect reflexes it scores {words.score(found, own, unit=True)} on Normal, against "
        f"{words.score(found, found.random)} for random presses"
    )
    if found.scripted:
        text += f" and {words.score(found, found.on_normal(found.scripted))} for the scripted player"
    if found.is_incompetent or not skill_warning(found):
        return Check(question, not found.is_incompetent, f"{text}.")
    if found.scripted:
        return Check(question, False, f"{text}. So it plays far from the best, and people may outdo it.")
    return Check(question, None, f"{text}. Nothing shows how near that is to the best play.")


def skill_warning(found: Evidence) -> str:
    """Beating random play is not playing well, and a weak agent makes an easy game look hard."""
    game, own = found.game, found.on_normal(found.unlimited)
    seems_able = found.opponent or 1 - hazard.lost(game, own).mean() >= _MASTERY
    if found.is_incompetent or (seems_able and not found.scripted):
        return ""
    wins = hazard.won(game, own).mean()
    text = f"With perfect reflexes the agent scores {words.score(found, own, unit=True)} on Normal"
    if wins or game.win_score is not None:
        text += f" and wins {summary.share_text(wins)} of games"
    if not found.scripted:
        fix = (
            " For a better agent, run `balance train` with another --seed or more --steps, and review again."
        )
        text += ". If a skilled person does better, the game is easier than this page says."
        return text + fix * found.is_trained
    theirs, chance = found.on_normal(found.scripted), np.nanmean(found.random["score"])
    is_behind = np.nanmean(own["score"]) - chance < _NEAR * (np.nanmean(theirs["score"]) - chance)
    if is_behind or hazard.won(game, theirs).mean() - wins > 1 - _NEAR:
        return (
            f"{text}, where the scripted player scores {words.score(found, theirs)}. So the game can be "
            "played better than this page shows. To review it so, add --agent scripted."
        )
    return ""


def _agreement(found: Evidence, question: str, peers: list[Peer], flags: str) -> Check:
    if len(peers) < 2:
        return Check(question, None, f"To find out, run `balance train` with {flags}, and review again.")
    labels, names = list(found.presets), words.listed(peer.name for peer in peers)
    for a, b in itertools.combinations(range(len(labels)), 2):
        signs = set()
        for peer in peers:
            _, low, high = summary.mean_interval(peer.records["score"][a] - peer.records["score"][b], 0.99)
            signs |= {1} if low > 0 else {-1} if high < 0 else set()
        if len(signs) == 2:
            return Check(question, False, f"{names} differ on whether {labels[a]} or {labels[b]} is harder.")
    ranked = sorted(
        (peer.records[found.normal] for peer in peers), key=lambda own: float(np.nanmean(own["score"]))
    )
    gap, low, _ = summary.mean_interval(ranked[-1]["score"] - ranked[0]["score"], 1 - 0.05 / len(peers))
    reach = np.nanmean(ranked[-1]["score"]) - np.nanmean(found.random["score"])
    apart = bool(gap > _APART * reach and not low <= 0)
    scores = (
        f"on Normal they score from {words.score(found, ranked[0])} to "
        f"{words.score(found, ranked[-1], unit=True)}"
    )
    return Check(
        question,
        not apart,
        f"{names} do not contradict each other on which setting is harder, {'but' if apart else 'and'} "
        f"{scores}.",
    )


def _honesty(found: Evidence) -> Check:
    question = "Does it play to score, and not to farm its training reward?"
    if found.stalls_checked:
        return Check(question, None, f"Not known: {found.stalls_checked}.")
    if (stall := found.stall) is None:
        return Check(
            question, True, "In its slowest games it was never paid for a long stretch without scoring."
        )
    usual = (
        f"a point usually takes {stall.usual_steps:,.0f} steps and pays {summary.number(stall.usual_reward)}"
        if stall.usual_steps
        else "it never scored"
    )
    text = (
        f"With seed {stall.seed} it went {stall.steps:,} steps without scoring and was paid "
        f"{summary.number(stall.reward)}, where {usual}. Its scores may be lower than a player's who means "
        "to score."
    )
    return Check(question, False, text)


def _calibration(found: Evidence) -> Check:
    question, standing = "Are the simulated players fitted to real ones?", found.calibration[found.main]
    if not standing:
        return Check(
            question, False, "These answers are for a player with perfect reflexes, which no person has."
        )
    is_fitted = standing.startswith("calibrated")
    advice = "" if is_fitted else " `balance calibrate` fits one to a playtest."
    return Check(question, is_fitted, f"{words.sentence(words.player(found.main))} is {standing}.{advice}")
