"""The text of `balance solve`, which looks for the parameter value that gives a target such as a score."""

from balance.params import show
from balance.studies.solve import Solution, SolvedTarget

_MANY_CAPPED = 0.02


def describe(solution: Solution, solved: SolvedTarget) -> str:
    """Say which value meets the target, or why none does and what to try."""
    answer, metric, target = solved.answer, solved.target.metric, solved.target.value
    name, unit, between = solution.param.name, solution.param.unit, answer.between
    guess = f"The best guess is {name} = {show(answer.best_guess or 0)} {unit}".strip()
    settle = f"To settle it, solve again with --episodes {answer.enough_episodes}, or choose another target."
    first, last = solved.scanned[0], solved.scanned[-1]
    goal = f"a {metric.label} of {metric.show(target)}"
    span = f"{name} {show(first)} to {show(last)} {unit}".strip()
    at = {value: f"{metric.show(mean)} at {show(value)}" for value, mean in solved.estimates.items()}
    if answer.confirmed:
        measured, low, high = answer.confirmed
        interval = f" ({metric.show(low, False)} to {metric.show(high, False)})" if low < high else ""
        fresh = f"{answer.episodes:,} episodes on fresh seeds gave {metric.show(measured)}{interval}"
        if answer.value is None:
            return f"No value is confirmed for {goal}. {guess}: {fresh}. {settle}"
        setting = f"{name} = {show(answer.value)} {unit}".strip()
        if between[0] < between[1]:
            setting += f" (95% interval {show(between[0])} to {show(between[1])})"
        if answer.by_member:
            least, most = metric.show(min(answer.by_member), False), metric.show(max(answer.by_member), False)
            fresh += f". The {len(answer.by_member)} agents give {least} to {most} there"
        verb = "gives" if low <= target <= high else "is the nearest found to"
        return f"{setting} {verb} {goal}. {fresh}.{_cap_note(solution, solved, answer.value)}"
    if answer.status == "unreachable":
        return (
            f"No value from {span} gives {goal}. It goes from {at[first]} to {at[last]}. Widen the range "
            f"past {show(between[0])}, or change the target or the player."
            + _cap_note(solution, solved, between[0])
        )
    if answer.status == "jumps":
        jump = f"it jumps from {at[between[0]]} to {at[between[1]]}"
        return f"No value gives {goal}: {jump}. {guess}. Change the target, or another parameter."
    if answer.status == "not_monotone":
        return (
            f"The {metric.label} is not monotone from {span}: it is {at[first]}, {at[between[0]]} and "
            f"{at[last]}. More than one value may give {goal}, and a fall may be the agent's and not the "
            f"game's. Solve within {show(first)}:{show(between[0])} or {show(between[0])}:{show(last)}."
        )
    if between:
        stretch = f"any {name} from {between[0]:.3g} to {between[1]:.3g}"
        text = f"The profile is flat at the target: {stretch} may give {goal}, so it does not decide a value."
        return f"{text} {guess}. {settle}"
    estimates = [solved.estimates[value] for value in solved.scanned]
    level = " to ".join(dict.fromkeys(map(metric.show, (min(estimates), max(estimates)))))
    hint = "" if solution.is_limited else " A player with limits may feel it: try --player casual."
    return (
        f"The profile is flat from {span}: the {metric.label} ({level}) changes no more than sampling "
        f"error would, so no value is picked for {goal}.{_cap_note(solution, solved, last)}{hint}"
    )


def measured(solved: SolvedTarget) -> str:
    """Return a sentence that lists the metric, such as mean score, at each parameter value that was tried."""
    metric = solved.target.metric
    figures = (f"{metric.show(solved.estimates[at], False)} at {show(at)}" for at in solved.scanned)
    return f"The {metric.label} was {', '.join(figures)}."


def _cap_note(solution: Solution, solved: SolvedTarget, value: float) -> str:
    share, metric = solved.capped_shares[value], solved.target.metric
    if share <= (0.5 if metric.kind == "median" else _MANY_CAPPED) or metric.name == "capped_rate":
        return ""
    stopped = f"{share:.0%} of episodes were stopped at the cap of {solution.max_steps:,} steps"
    return f" At {show(value)}, {stopped}, so this holds only for games that end there."
