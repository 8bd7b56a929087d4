"""The answer of `solve`, in words."""

from balance.analysis.search import Answer, Profile
from balance.params import show

_MANY_CAPPED = 0.02


def describe(answer: Answer, target: float, profile: Profile) -> str:
    """Say which value meets the target, or why none does and what to try."""
    metric, name, unit, between = profile.metric, profile.param.name, profile.param.unit, answer.between
    first, last = profile.scanned[0], profile.scanned[-1]
    goal = f"a {metric.label} of {metric.show(target)}"
    span = f"{name} {show(first)} to {show(last)} {unit}".strip()
    at = {value: f"{metric.show(mean)} at {show(value)}" for value, mean in profile.estimates.items()}
    if answer.confirmed:
        measured, low, high = answer.confirmed
        interval = f" ({metric.show(low, False)} to {metric.show(high, False)})" if low < high else ""
        fresh = f"{answer.episodes:,} episodes on fresh seeds gave {metric.show(measured)}{interval}"
        if answer.value is None:
            return (
                f"No value is confirmed for {goal}. {_guess(answer, profile)}: {fresh}. {_to_settle(answer)}"
            )
        setting = f"{name} = {show(answer.value)} {unit}".strip()
        if between[0] < between[1]:
            setting += f" (95% interval {show(between[0])} to {show(between[1])})"
        if answer.by_member:
            least, most = metric.show(min(answer.by_member), False), metric.show(max(answer.by_member), False)
            fresh += f". The {len(answer.by_member)} agents give {least} to {most} there"
        verb = "gives" if low <= target <= high else "is the nearest found to"
        return f"{setting} {verb} {goal}. {fresh}.{_cap_note(profile, answer.value)}"
    if answer.status == "unreachable":
        return (
            f"No value from {span} gives {goal}. It goes from {at[first]} to {at[last]}. Widen the range "
            f"past {show(between[0])}, or change the target or the player.{_cap_note(profile, between[0])}"
        )
    if answer.status == "jumps":
        jump = f"it jumps from {at[between[0]]} to {at[between[1]]}"
        fix = "Change the target, or another parameter."
        return f"No value gives {goal}: {jump}. {_guess(answer, profile)}. {fix}"
    if answer.status == "not_monotone":
        return (
            f"The {metric.label} is not monotone from {span}: it is {at[first]}, {at[between[0]]} and "
            f"{at[last]}. More than one value may give {goal}, and a fall may be the agent's and not the "
            f"game's. Solve within {show(first)}:{show(between[0])} or {show(between[0])}:{show(last)}."
        )
    if between:
        stretch = f"any {name} from {between[0]:.3g} to {between[1]:.3g}"
        text = f"The profile is flat at the target: {stretch} may give {goal}, so it does not decide a value."
        return f"{text} {_guess(answer, profile)}. {_to_settle(answer)}"
    estimates = [profile.estimates[value] for value in profile.scanned]
    level = " to ".join(dict.fromkeys(map(metric.show, (min(estimates), max(estimates)))))
    hint = "" if profile.is_limited else " A player with limits may feel it: try --player casual."
    return (
        f"The profile is flat from {span}: the {metric.label} ({level}) changes no more than luck "
        f"would, so no value is picked for {goal}.{_cap_note(profile, last)}{hint}"
    )


def measured(profile: Profile) -> str:
    """Give the metric at the values that were scanned, and draw no conclusion."""
    figures = (f"{profile.metric.show(profile.estimates[at], False)} at {show(at)}" for at in profile.scanned)
    return f"The {profile.metric.label} was {', '.join(figures)}."


def _guess(answer: Answer, profile: Profile) -> str:
    return f"The best guess is {profile.param.name} = {show(answer.best_guess)} {profile.param.unit}".strip()


def _to_settle(answer: Answer) -> str:
    return f"To settle it, solve again with --episodes {answer.enough_episodes}, or choose another target."


def _cap_note(profile: Profile, value: float) -> str:
    share, metric = profile.capped_shares[value], profile.metric
    if share <= (0.5 if metric.kind == "median" else _MANY_CAPPED) or metric.name == "capped_rate":
        return ""
    stopped = f"{share:.0%} of episodes were stopped at the cap of {profile.max_steps:,} steps"
    return f" At {show(value)}, {stopped}, so this holds only for games that end there."
