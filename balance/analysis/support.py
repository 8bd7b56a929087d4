"""Deciding when the evidence is too weak for a verdict, so that a command must say "cannot tell".

A *doubt* is a caveat that could change the answer, and so withholds it. Any other caveat is only a warning.
docs/verdicts.md goes through them all.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from balance import command_line, results
from balance.analysis import difficulty, intervals
from balance.analysis.difficulty import Outcomes
from balance.caveats import Caveat
from balance.params import Values


class _Cure(NamedTuple):
    """The command to suggest after "cannot tell": a subcommand (empty for the same one) and its flags."""

    command: str = ""
    flags: dict[str, Any] = {}  # noqa: RUF012


_TRAIN, _TRAIN_LONGER = _Cure("train"), _Cure("train", {"minutes": 20})
_OTHER_AGENT, _OTHER_VALUES, _AFTER_AN_EDIT = _Cure("", {"agent": "auto"}), _Cure("games"), _Cure()
_DOUBTS = {
    # The agent does not play the game well
    **dict.fromkeys(("untrained", "hardly_better", "ahead_on_average"), _TRAIN_LONGER),
    **dict.fromkeys(("no_better_than_constant", "far_short", "little_skill", "one_path"), _TRAIN_LONGER),
    "poor_bot": _OTHER_AGENT,
    **dict.fromkeys(("too_limited", "easier_for_random"), _TRAIN),
    "behind_scripted": _Cure("", {"agent": "scripted"}),
    # It learnt another game, or another observation
    "other_rules": _TRAIN,
    **dict.fromkeys(("trained_through_wrappers", "other_bounds", "start_ignored"), _OTHER_AGENT),
    **dict.fromkeys(("statistics_assumed", "statistics_unused", "statistics_differ"), _AFTER_AN_EDIT),
    "sides_differ": _AFTER_AN_EDIT,
    "observation_reordered": _OTHER_AGENT,
    # Search saw what a player cannot, or plays badly
    **dict.fromkeys(("search_sees", "search_may_see", "spiel_not_resampled"), _OTHER_AGENT),
    **dict.fromkeys(("search_cannot_bluff", "weak_search"), _OTHER_AGENT),
    # The game is not played as it is labelled
    **dict.fromkeys(("value_not_kept", "all_alike"), _OTHER_VALUES),
    **dict.fromkeys(("read_on_import", "read_when_made", "real_clock", "other_frame_rate"), _AFTER_AN_EDIT),
    "resets_itself": _Cure("", {"score": "return"}),
    # The episodes could not have shown the answer
    **dict.fromkeys(("all_at_cap", "all_at_top"), _OTHER_VALUES),
    "all_at_zero": _Cure("watch"),
    "endings_unknown": _AFTER_AN_EDIT,
    "score_is_no_target": _Cure("", {"target": None}),
    "failures_matter": _Cure("watch"),
    "few_episodes": _Cure("", {"episodes": 100}),
    "nearly_shown": _Cure(),
    # Of a game of turns; most of these bring their own command
    **dict.fromkeys(("one_game", "too_many_failed"), _AFTER_AN_EDIT),
    **dict.fromkeys(("stopped_undecided", "own_limit_undecided"), _AFTER_AN_EDIT),
    **dict.fromkeys(("no_skill", "never_decided", "seats_imprecise", "seats_unsolved"), _AFTER_AN_EDIT),
    **dict.fromkeys(("good_play_hides", "options_overlooked", "options_not_banned"), _AFTER_AN_EDIT),
    **dict.fromkeys(("options_imprecise", "options_not_offered", "options_too_many"), _AFTER_AN_EDIT),
    # A sheet or a level may have been misread, or a fit to people does not hold
    **dict.fromkeys(("possible_totals", "possible_remarks", "rows_above_header"), _AFTER_AN_EDIT),
    **dict.fromkeys(("possibly_other_game", "empty_line_is_row", "empty_line_skipped"), _AFTER_AN_EDIT),
    **dict.fromkeys(("testers_differ", "games_cut_short", "few_attempts"), _AFTER_AN_EDIT),
    **dict.fromkeys(("people_beat_agent", "people_unlike_agent", "won_though_unsolvable"), _AFTER_AN_EDIT),
    **dict.fromkeys(("no_better_than_mean", "levels_failing", "fit_in_doubt"), _AFTER_AN_EDIT),
    **dict.fromkeys(("rules_changed", "no_level_supported"), _AFTER_AN_EDIT),
    "stored": _AFTER_AN_EDIT,
}
DoubtsAt = Callable[[Values], list[Caveat]]
_WEAKER = {"perfect": "casual", "expert": "casual", "casual": "novice"}
FEWEST_EPISODES = 10  # in a cell, to show that nothing changed
_MOST_FAILED = 0.25  # of a cell's episodes; past that, the rest do not show what range the scores have


def is_doubt(caveat: Caveat) -> bool:
    """Return whether a caveat is serious enough to turn a verdict into "cannot tell"."""
    return caveat.kind in _DOUBTS


def doubts(
    caveats: Iterable[Caveat], agent: str = "", player: str = "", cells: Iterable[Values] = ()
) -> list[Caveat]:
    """Return the caveats that force "cannot tell" for this agent and player, at any setting in `cells`.

    A setting is a combination of parameter values. An empty `agent` or `player` matches any.
    """
    cells = list(cells)
    return [
        caveat
        for caveat in filter(is_doubt, caveats)
        if (not agent or caveat.facts.get("agent", agent) == agent)
        and (not player or caveat.facts.get("player", player) == player)
        and ("span" not in caveat.facts or any(_is_within(cell, *caveat.facts["span"]) for cell in cells))
    ]


def at_any_value(caveats: Iterable[Caveat]) -> list[Caveat]:
    """Return the caveats that force "cannot tell", whichever parameter values they apply to.

    The kind `easier_for_random` is left out, since it does not question the scores themselves.
    """
    return [caveat for caveat in filter(is_doubt, caveats) if caveat.kind != "easier_for_random"]


def doubts_at(caveats: Sequence[Caveat], agent: str, player: str) -> DoubtsAt:
    """Return a function from parameter values to the caveats that force "cannot tell" at those values."""
    return lambda cell: doubts(caveats, agent, player, [cell])


def _is_within(cell: Values, name: str, ranges: Sequence[Sequence[Any]]) -> bool:
    return name in cell and any(low <= cell[name] <= high for low, high in ranges)


def cure(doubt: Caveat, command: str) -> str:
    """Return the shell command most likely to resolve a "cannot tell", given the `command` that gave it."""
    if "command" in doubt.facts:
        return str(doubt.facts["command"])
    name, flags = _DOUBTS[doubt.kind]
    if "flags" in doubt.facts:
        name, flags = "", doubt.facts["flags"]
    return (
        command_line.on_same_game(command, name, **flags) if name else command_line.amended(command, **flags)
    )


def of_saturation(outcomes: Outcomes, player: str, is_timed: bool) -> list[Caveat]:
    """Return a "cannot tell" caveat if every game is at zero, the step cap or the top score; else []."""
    scored = outcomes.scored
    if not scored.any():
        return []
    scores, weaker = outcomes.scores[scored], _WEAKER.get(player) if is_timed else None
    facts: dict[str, Any] = {"flags": {"player": weaker}} if weaker else {}
    is_constant = not np.ptp(scores)
    if is_constant and not scores[0]:
        return [Caveat("all_at_zero")]
    # A score that can fall still measures play at the cap, as in keeping a pendulum up.
    is_at_cap = (outcomes.capped & (outcomes.steps >= outcomes.max_steps))[scored].all()
    if is_at_cap and (outcomes.only_rises or is_constant):
        return [Caveat("all_at_cap", steps=outcomes.max_steps, **facts)]
    with intervals.quiet_about_nan():
        each_is_constant = not (np.nanmax(outcomes.scores, -1) > np.nanmin(outcomes.scores, -1)).any()
    if is_constant or (each_is_constant and outcomes.won[scored].all()):
        return [Caveat("all_at_top", **facts)]
    return []


def of_endings(outcomes: Outcomes) -> list[Caveat]:
    """Return a "cannot tell" caveat if difficulty hinges on endings that may be wins or losses; else []."""
    return [Caveat("endings_unknown")] if difficulty.ease(outcomes).measure == difficulty.UNKNOWN else []


def of_failures(values: np.ndarray, margin: float, is_played: np.ndarray | bool = True) -> list[Caveat]:
    """Return a "cannot tell" caveat if crashed episodes (NaN) could move any row's mean by `margin`.

    A crashed episode might have been the best that was seen or the worst, since long games crash more often.
    """
    played = np.broadcast_to(is_played, values.shape)
    failed = np.isnan(values) & played
    share = (failed.sum(axis=-1) / played.sum(axis=-1)).max()
    if share > _MOST_FAILED or (share and share * (np.nanmax(values) - np.nanmin(values)) > abs(margin)):
        return [Caveat("failures_matter", failed=int(failed.sum()), episodes=int(played.sum()))]
    return []


def in_result(result: xr.Dataset) -> list[Caveat]:
    """Return the caveats saved in a sweep's result that turn its verdicts into "cannot tell"."""
    return [Caveat("stored", **facts) for facts in results.doubts(result)]
