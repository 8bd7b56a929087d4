"""What is said of an agent that was trained by time: why it stopped, and whether it falls short."""

from balance.agents.folder import Manifest
from balance.caveats import Caveat
from balance.command_line import command_line
from balance.evaluation.yardsticks import MATERIAL
from balance.game.protocol import Game

_STOPS = {
    "mastered": "stopped_mastered",
    "no_gain": "stopped_no_gain",
    "time": "stopped_time",
    "steps": "stopped_steps",
}
_SHORTFALLS = {"trivial": "short_of_trivial", "mark": "short_of_mark", "bot": "short_of_bot"}
_LONGER = 4  # times the minutes that were not enough


def why_stopped(manifest: Manifest, name: str) -> Caveat | None:
    """How its training ended, if that was by time."""
    if not (timed := manifest.timed):
        return None
    return Caveat(_STOPS[timed.stopped], agent=name, seconds=manifest.seconds)


def is_shortfall(caveat: Caveat) -> bool:
    """Whether it is one that `shortfall` gives."""
    return caveat.kind in (*_SHORTFALLS.values(), "far_short")


def is_proven(manifest: Manifest) -> bool:
    """Whether its training showed a lead over trivial play that is both sure and large."""
    timed = manifest.timed
    found = timed and timed.is_proven and timed.assessment
    return bool(timed and timed.is_proven and not (found and found.score < MATERIAL * found.rival_score))


def shortfall(game: Game, manifest: Manifest, name: str) -> list[Caveat]:
    """A caveat if it did not master the game, and ended below what a good player should reach."""
    timed = manifest.timed
    if not (timed and timed.assessment and timed.assessment.short_of) or timed.stopped == "mastered":
        return []
    again = {"player": manifest.player if manifest.player in ("expert", "casual", "novice") else None}
    minutes = f"{max(_LONGER * timed.minutes, 5):g}"
    command = command_line("train", **game.arguments, minutes=minutes, **again, set=manifest.changes)
    advice = Caveat("train_longer" if timed.stopped == "time" else "may_be_the_best", command=command)
    facts = timed.assessment.model_dump() | {"mark": game.solved_score, "advice": advice}
    if timed.assessment.short_of == "mark" and game.solved_score is None:
        return []
    found = timed.assessment
    goal = found.bot_score if found.short_of == "bot" else game.solved_score
    if goal is not None and found.score < (goal + found.rival_score) / 2:
        return [Caveat("far_short", agent=name, goal=goal, command=command, **facts)]
    return [Caveat(_SHORTFALLS[timed.assessment.short_of], agent=name, **facts)]
