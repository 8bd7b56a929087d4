"""The review's section on its own reliability, such as whether the agent plays well enough."""

from balance.analysis.answers.trust import Agreement
from balance.caveats import Caveat, wording
from balance.reports import words
from balance.reports.page import Check, Question, Section
from balance.reports.review import charts, phrases
from balance.studies.review.result import Difficulty


def skill_warnings(review: Difficulty) -> list[str]:
    """Return a warning if the agent may be weak, which would make an easy game look hard."""
    if review.skill not in ("weak", "unknown"):
        return []
    own = review.unlimited_on_normal
    text = f"With perfect reflexes the agent scores {phrases.score(review, own, unit=True)} on Normal"
    if own.win_share or review.game.endings.score is not None:
        text += f" and wins {words.share_text(own.win_share)} of games"
    if review.scripted:
        scripted = phrases.score(review, review.scripted[review.axis.normal])
        text += f", where the scripted player scores {scripted}. So the game can be played better than "
        return [f"{text}this page shows. To review it so, add --agent scripted."]
    if any(caveat.kind.startswith("short_of_") for caveat in review.caveats):  # which says the same
        return []
    text += ". If a skilled person does better, the game is easier than this page says."
    advice = (
        "For a better agent, run `balance train` with another --seed or more --minutes, and review again."
    )
    return [f"{text} {advice}" if review.is_trained else text]


def _finding(review: Difficulty) -> str:
    checks = _checks(review)
    outcomes = [check.passed for check in checks.values()]
    text = f"{outcomes.count(True)} of {len(checks)} checks on this review pass"
    text += f", and {outcomes.count(None)} could not be made." if None in outcomes else "."
    if failed := [meaning for meaning, check in checks.items() if check.passed is False]:
        text += f" Take care: {'; '.join(failed)}."
    if failed and not review.doubts:
        text += " Trust the trends more than the exact numbers."
    return text


def _section(review: Difficulty) -> Section:
    title, note = "Agents that learnt separately", f"Each with the limits of the {review.main} player."
    drawn = [charts.at_presets(review, review.peers, title, note)] if len(review.peers) > 1 else []
    return Section("Can this be trusted?", checks=list(_checks(review).values()), charts=drawn)


def _checks(review: Difficulty) -> dict[str, Check]:
    """Return the review's reliability checks, each keyed by the warning to give if it fails."""
    weakness = "cannot play" if review.skill == "incompetent" else "plays far from the best"
    return {
        f"the agent {weakness}": _competence(review),
        "agents that learnt in other ways give other numbers": _agreement(
            review, "Do other kinds of agent agree?", review.between_algorithms, "--algo a2c"
        ),
        "the agent depends on its luck in training": _agreement(
            review, "Does it agree with itself, trained anew?", review.between_seeds, "--seed 1 --seed 2"
        ),
        "the agent earns reward without scoring": _reward_farming(review),
        "the players are not fitted to real ones": _calibration(review),
    }


def _competence(review: Difficulty) -> Check:
    question = "Does the agent play the game well?"
    score = phrases.ranged(review, review.unlimited_on_normal, True, words.number)
    random = phrases.ranged(review, review.random, write=words.number)
    text = f"With perfect reflexes it scores {score} on Normal, against {random} for random presses"
    if review.scripted:
        text += f" and {phrases.score(review, review.scripted[review.axis.normal])} for the scripted player"
    if review.skill == "weak":
        return Check(question, False, f"{text}. So it plays far from the best, and people may outdo it.")
    if review.skill == "unknown":
        return Check(question, None, f"{text}. Nothing shows how near that is to the best play.")
    return Check(question, review.skill == "good", f"{text}.")


def _agreement(review: Difficulty, question: str, found: Agreement | None, flags: str) -> Check:
    if found is None:
        return Check(question, None, f"To find out, run `balance train` with {flags}, and review again.")
    names = words.listed(found.agents)
    if found.disputed:
        return Check(question, False, f"{names} differ on whether {' or '.join(found.disputed)} is harder.")
    text = f"{names} do not contradict each other on which setting is harder, "
    text += f"{'but' if found.scores_differ else 'and'} on Normal they score from "
    text += f"{phrases.score(review, found.worst)} to {phrases.score(review, found.best, unit=True)}."
    return Check(question, not found.scores_differ, text)


def _reward_farming(review: Difficulty) -> Check:
    question, stall = "Does it play to score, and not to farm its training reward?", review.replays.stall
    if isinstance(stall, Caveat):
        return Check(question, None, f"Not known: {wording.sentence(stall)}.")
    if stall is None:
        text = "In its slowest games it was never paid for a long stretch without scoring."
        return Check(question, True, text)
    stretch, usual_reward = stall.stretch, words.number(stall.usual_reward)
    usual = f"a point usually takes {stall.usual_steps:,.0f} steps and pays {usual_reward}"
    text = f"With seed {stretch.seed} it went {stretch.steps:,} steps without scoring and was paid "
    text += f"{words.number(stretch.reward)}, where {usual if stall.usual_steps else 'it never scored'}."
    return Check(question, False, f"{text} So it may score less than a player who is trying to score.")


def _calibration(review: Difficulty) -> Check:
    question = "Are the simulated players fitted to real ones?"
    if review.calibration is None:
        text = "These answers are for a player with perfect reflexes, which no person has."
        return Check(question, False, text)
    advice = "" if review.is_calibrated else " `balance calibrate` fits one to a playtest."
    text = f"The {review.main} player is {wording.sentence(review.calibration)}.{advice}"
    return Check(question, review.is_calibrated, text)


QUESTION = Question("Trust", "trust", _finding, _section)
