"""Testing a race's winner: has it skill, has it learnt more than one path, and can it see enough?"""

import numpy as np
from scipy import stats

from balance.analysis import competence, hazard
from balance.evaluation.baselines import mean_score
from balance.game.protocol import Game, ShowsThings
from balance.seeds import validation_seeds
from balance.training.race.actors import Actors
from balance.training.race.finals import Finalist
from balance.training.race.standings import by_merit

_KEPT_SHARE = 0.25  # of its lead over trivial play, that an agent must keep when some presses come late
_OFTEN, _SELDOM = 0.5, 0.25  # shares of episodes
_CHANCE = 0.025
_MOST_WATCHED, _FEWEST_WATCHED = 20, 4


def is_one_game(records: np.ndarray) -> bool:
    """Return whether several episodes were played, and all ended at the same step with the same sight."""
    endings = records[np.isfinite(records["score"])][["steps", "merit", "last_sight"]].tolist()
    return len(endings) > 1 and len(set(endings)) == 1


def shows_skill(game: Game, records: np.ndarray, trivial: np.ndarray) -> bool:
    """Return whether an agent's episodes are far beyond trivial play's: in score, in stages or in lasting."""
    records, trivial = (each[np.isfinite(each["score"])] for each in (records, trivial))
    score, floor = records["score"].mean(), trivial["score"].mean()
    if score > floor and not competence.is_surely_short(records["score"], trivial["score"]):
        return True
    has_won = hazard.won(game, records).any() and not hazard.won(game, trivial).any()
    goes_further = (records["stages"] > trivial["stages"].max()).mean() >= _OFTEN
    is_seldom_lost = hazard.lost(game, records).mean() <= _SELDOM < hazard.lost(game, trivial).mean()
    return bool(has_won or goes_further or (is_seldom_lost and score > floor))


def wins_alone(game: Game, records: np.ndarray, trivial: np.ndarray) -> bool:
    """Return whether an agent clearly wins more often than trivial play, which never does.

    A test of scores cannot show that where most games tie, as when the score is only a win or a loss.
    """
    wins = [hazard.won(game, each[np.isfinite(each["score"])]) for each in (records, trivial)]
    table = [(each.sum(), (~each).sum()) for each in wins]
    return not wins[1].any() and bool(stats.fisher_exact(table, alternative="greater").pvalue < _CHANCE)


def is_one_path(actors: Actors, winner: Finalist, trivial: float) -> bool:
    """Return whether the winner, scored with some late presses, does far better with none."""
    if not actors.terms.presses_late:
        return False
    exact = actors.score([winner.agent], validation_seeds(1), 0, 1, presses_late=False)[0]
    lead = mean_score(by_merit(exact)) - trivial
    return lead > 0 and winner.merit - trivial < _KEPT_SHARE * lead


def losses_seen(actors: Actors, winner: Finalist, seconds: float) -> tuple[int, int]:
    """Play some more episodes. Return how many were lost to something observed, and how many were lost."""
    game = actors.job.game
    if not (isinstance(game, ShowsThings) and hazard.lost(game, winner.records).any()):
        return 0, 0
    seeds, longest = validation_seeds(_MOST_WATCHED), seconds * actors.workers / _FEWEST_WATCHED
    records = actors.score([winner.agent], seeds, seconds, _FEWEST_WATCHED, watches=True, longest=longest)[0]
    return int((records["saw_loss"] == 1).sum()), int(np.isfinite(records["saw_loss"]).sum())
