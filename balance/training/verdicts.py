"""Warnings about an agent whose training had a time limit: why it stopped, and whether it may be weak."""

import numpy as np

from balance.agents.folder import Manifest
from balance.caveats import Caveat
from balance.command_line import command_line
from balance.evaluation.baselines import MATERIAL
from balance.game.protocol import Game

_SHORTFALLS = {"trivial": "short_of_trivial", "mark": "short_of_mark", "bot": "short_of_bot"}
_STOPS = {"mastered": "stopped_mastered", "no_gain": "stopped_no_gain"}
_STOPS |= {"time": "stopped_time", "steps": "stopped_steps"}
_FEWEST_LOSSES = 4
_LONGER = 4  # times the minutes that were not enough


def why_stopped(manifest: Manifest, name: str) -> Caveat | None:
    """Return a note on why the agent's training stopped, or None if it had no time limit."""
    if not (timed := manifest.timed):
        return None
    return Caveat(_STOPS[timed.stopped], agent=name, seconds=manifest.seconds)


def sight(manifest: Manifest, name: str) -> Caveat | None:
    """Return a note on whether the agent saw what ended its games; None if too few were watched."""
    seen, lost = manifest.timed.losses_seen if manifest.timed else (0, 0)
    if lost < _FEWEST_LOSSES:
        return None
    return Caveat("sees_enough" if 2 * seen > lost else "sees_too_little", agent=name, seen=seen, lost=lost)


def audits(manifest: Manifest, name: str) -> list[Caveat]:
    """Return warnings if the agent learnt only one path, or mostly did not see what ended its games."""
    found = [Caveat("one_path", agent=name)] if manifest.timed and manifest.timed.is_one_path else []
    note = sight(manifest, name)
    return [*found, note] if note and note.kind == "sees_too_little" else found


def is_shortfall(caveat: Caveat) -> bool:
    """Return whether a warning says that an agent scored too little in training, and so may be weak."""
    return caveat.kind in (*_SHORTFALLS.values(), "far_short", "little_skill")


def is_proven(manifest: Manifest) -> bool:
    """Return whether training showed the agent to be clearly far better than random or constant play."""
    if not (manifest.timed and manifest.timed.is_proven):
        return False
    found = manifest.timed.assessment
    return found is None or found.score >= MATERIAL * found.rival_score


def disproof(manifest: Manifest, name: str) -> Caveat | None:
    """Return a warning if the agent showed no clear lead in a game that is too slow to test it again."""
    timed = manifest.timed
    if not (timed and timed.is_final and (found := timed.assessment)) or is_proven(manifest):
        return None
    scores = {"scores": np.array([found.score]), "rival_scores": np.array([found.rival_score])}
    return Caveat("untrained", agent=name, rival=found.rival, episodes=found.episodes, **scores)


def shortfall(game: Game, manifest: Manifest, name: str) -> list[Caveat]:
    """Return a warning if a time-limited training ended with the agent scoring less than a good player."""
    if not (timed := manifest.timed) or timed.stopped == "mastered" or not (found := timed.assessment):
        return []
    if not found.short_of or (found.short_of == "mark" and game.score.solved is None):
        return []
    player = manifest.player if manifest.player in ("expert", "casual", "novice") else None
    minutes = f"{max(_LONGER * timed.minutes, 5):g}"
    command = command_line("train", **game.arguments, minutes=minutes, player=player, set=manifest.changes)
    advice = Caveat("train_longer" if timed.stopped == "time" else "may_be_the_best", command=command)
    facts = found.model_dump() | {"agent": name, "mark": game.score.solved, "advice": advice}
    goal = found.bot_score if found.short_of == "bot" else game.score.solved
    if goal is not None and found.score < (goal + found.rival_score) / 2:
        return [Caveat("far_short", goal=goal, command=command, **facts)]
    is_good_play = game.endings.score is not None and found.score >= game.score.sign * game.endings.score
    if game.is_guessed and not (timed.shows_skill or is_good_play or found.bot_score is not None):
        return [Caveat("little_skill", command=command, **facts)]
    return [Caveat(_SHORTFALLS[found.short_of], **facts)]
