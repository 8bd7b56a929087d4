"""Finding when a game is over, when it is won, and when it only pauses for a lost life or a new level."""

from balance.understanding import given
from balance.understanding.ending.assembly import Endings
from balance.understanding.ending.resets import Resets
from balance.understanding.ending.wins import Wins
from balance.understanding.evidence import Evidence
from balance.understanding.rules import SECONDS, Ending
from balance.understanding.score import Counts
from balance.understanding.screens import Screen
from balance.understanding.trials import all_blocks, steady_blocks


def find_endings(screen: Screen, evidence: Evidence, counts: Counts) -> Endings:
    """Work out how the game ends, and set `ending`, `won` and `stage` in `evidence.trials.rules`.

    Returns the detailed findings, such as which branches of code end the game.
    """
    trials, spec, points = evidence.trials, evidence.trials.project.spec, counts.points
    title = _title_blocks(screen)
    known = {
        "lives": counts.lives,
        "score_only_rises": bool(points and counts.all.never_lowered(points)),
        "resume": ("space", "return", "click") if trials.code.reads_buttons else ("space", "return"),
    }
    ending = evidence.stops.ending(title).model_copy(update=known)
    trials.update(ending=ending, won=spec.won, score=points.expression if points else SECONDS)
    trials.update(stage=counts.stage.expression if counts.stage else None)
    given.name_blocks(trials)
    endings = Endings(
        trials, evidence.outline, evidence.stops, evidence.natural, evidence.probes, points, counts.stage
    )
    kept = points if counts.is_kept_score else None
    endings.find(Resets(trials, evidence.outline, evidence.lengths(more=2), kept, evidence.position))
    if spec.won is None and spec.over != "False":
        trials.update(won=Wins(endings, counts.rival).expression())
    endings.add_shortcut()
    if spec.over is not None:
        needed = Ending(
            playing=ending.playing[:1], lives=ending.lives, score_only_rises=ending.score_only_rises
        )
        trials.update(over=spec.over, ending=needed)
    title_differs = bool(screen.start and ending.playing) and title.isdisjoint(ending.playing[0])
    trials.update(title_blocks_differ=title_differs)
    given.name_blocks(trials)
    return endings


def _title_blocks(screen: Screen) -> frozenset[str]:
    """Return the blocks that run on the screens before play."""
    opening = screen.idle.opening
    return all_blocks(opening[:1]) | steady_blocks(opening[1:-2]) if screen.start else frozenset()
