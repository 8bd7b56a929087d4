"""Quick checks of the agents: can they play at all, and is a fall in their score the game's doing?"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from balance.agents.agent import baseline
from balance.caveats import Caveat
from balance.command_line import command_line
from balance.errors import InputError
from balance.evaluation import paths
from balance.evaluation.setup import Setup
from balance.params import Value, Values
from balance.players.limits import of_game
from balance.players.player import Player
from balance.seeds import validation_seeds

_EPISODES, _MAX_STEPS = 24, 1500
_SHORT_STEPS, _MANY_EPISODES = 12, 1000
_CLEARLY = 0.8  # share of pairs of episodes to win, a tie being half; luck gives that under 1 time in 1,000


def _scores(setup: Setup, changes: Values, max_steps: int = _MAX_STEPS) -> np.ndarray:
    short = replace(setup, max_steps=min(setup.game.max_steps, max_steps))
    scores = paths.trial(short, changes, validation_seeds(_EPISODES)).records["score"]
    return scores[~np.isnan(scores)]


def _beats(first: np.ndarray, second: np.ndarray) -> bool:
    has_enough = min(len(first), len(second)) >= _EPISODES // 2
    return has_enough and (np.sign(first[:, None] - second).mean() + 1) / 2 >= _CLEARLY


def require_playable(setups: Sequence[Setup], cell: Values) -> None:
    """Raise InputError for an agent whose first steps always fail, both on Normal and at `cell`."""
    for setup in setups:
        if setup.fastest_path == "compiled" or all(agent.kind == "random" for agent in setup.agents):
            continue
        short, error = replace(setup, max_steps=2), setup.game.cause_names.index("error")
        trials = [paths.trial(short, changes, validation_seeds(3)) for changes in ({}, cell)]
        if all(np.all(played.records["cause"] == error) for played in trials):
            reason = trials[0].errors[0]
            raise InputError(f"The agent {setup.agent.name} cannot play {setup.game.name}: {reason}.")


def _against_random(setup: Setup, changes: Values) -> dict[str, np.ndarray] | None:
    """The agent's scores and random play's, unless it clearly does better. In a game for two, they meet."""
    random, changes = baseline("random"), {**dict(setup.agent.trained_at), **changes}
    if setup.agent.kind == "random":
        return None
    is_versus = setup.game.players == 2
    trained = replace(setup, opponent=random if is_versus else None)
    chance = replace(setup, agent=random, opponent=setup.agent if is_versus else None)
    # Some games show a difference only late, so a short trial can clear an agent but not condemn it.
    for max_steps in dict.fromkeys((min(_MAX_STEPS, setup.game.max_steps), setup.game.max_steps)):
        scores = _scores(trained, changes, max_steps), _scores(chance, of_game(changes), max_steps)
        if _beats(*scores):
            return None
    return {"scores": scores[0], "random": scores[1]}


def no_better_than_random(setups: Sequence[Setup]) -> list[Caveat]:
    """A caveat for each agent that does not clearly beat random play on Normal."""
    caveats = []
    for setup in setups:
        if scores := _against_random(setup, {}):
            kind = "untrained" if setup.agent.network else "poor_bot"
            no_better = Caveat(kind, "disqualifying", agent=setup.agent.name, episodes=_EPISODES, **scores)
            caveats.append(_ahead_on_average(setup) or no_better)
    return caveats


def _ahead_on_average(setup: Setup) -> Caveat | None:
    """In a game of luck no player wins most pairs. If its episodes are very short, many more can tell."""
    short = replace(setup, max_steps=_SHORT_STEPS)
    if (paths.trial(short, {}, validation_seeds(_EPISODES)).records["steps"] >= _SHORT_STEPS).any():
        return None
    scores, random = (
        paths.trial(replace(short, agent=agent), {}, validation_seeds(_MANY_EPISODES)).records["score"]
        for agent in (setup.agent, baseline("random"))
    )
    from scipy import stats

    if len(scores) != len(random) or not (scores - random).mean() > 4 * stats.sem(scores - random, ddof=0):
        return None
    return Caveat("ahead_on_average", agent=setup.agent.name, scores=scores, random=random)


def too_limited(setups: Sequence[Setup], players: Sequence[Player]) -> list[Caveat]:
    """A caveat for each agent that can play, but not under a player's limits."""
    caveats = []
    for setup, player in itertools.product(setups, players):
        if player.limits and (scores := _against_random(setup, player.limits)):
            command = command_line("train", **setup.game.arguments, player=player.source)
            who = {"agent": setup.agent.name, "player": player.name}
            caveats.append(Caveat("too_limited", "warning", command=command, **who, **scores))
    return caveats


def easier_for_random(
    setups: Sequence[Setup], axes: Mapping[str, Sequence[Value]], fixed: Values
) -> list[Caveat]:
    """A caveat for each end of an axis where random play does better than on Normal, yet an agent worse."""
    random, caveats = replace(setups[0], agent=baseline("random")), []
    skilled = [setup for setup in setups if setup.agent.kind != "random"]
    chance = _scores(random, fixed) if skilled else np.zeros(0)
    for name, values in axes.items() if skilled else ():
        for value in dict.fromkeys((values[0], values[-1])):
            there = {**fixed, name: value}
            for setup in skilled if _beats(easier := _scores(random, there), chance) else ():
                if _beats(before := _scores(setup, fixed), after := _scores(setup, there)):
                    scores = {
                        "scores": before,
                        "scores_there": after,
                        "random": chance,
                        "random_there": easier,
                    }
                    where = {"agent": setup.agent.name, "name": name, "value": value}
                    caveats.append(Caveat("easier_for_random", "warning", **where, **scores))
    return caveats


def on_levels(setups: Sequence[Setup], axes: Mapping[str, Sequence[Value]], fixed: Values) -> list[Caveat]:
    """Caveats on levels that cannot be solved, and on swept ones that only the scripted player clears."""
    game, caveats = setups[0].game, []
    if game.level is None:
        return []
    swept = axes.get(game.level.name, ())
    cells: list[Values] = [{**fixed, game.level.name: level} for level in swept]
    if search := game.level.format.search:
        levels = [level for cell in cells or [fixed] for level in game.levels_in(cell)]
        if stuck := [level.name for level in levels if search(level.rows) is None]:
            caveats.append(Caveat("unsolvable", levels=stuck))

    def wins(setup: Setup) -> np.ndarray:
        trials = [paths.trial(setup, cell, validation_seeds(_EPISODES)) for cell in cells]
        return np.array([game.won(played.records["cause"]).mean() for played in trials])

    networks = [setup for setup in setups if setup.agent.network and setup.fastest_path == "compiled"]
    scripted = wins(replace(networks[0], agent=game.scripted_agent())) if networks else None
    for setup in networks:
        if behind := list(itertools.compress(map(str, swept), scripted - wins(setup) > 0.5)):
            caveats.append(Caveat("behind_scripted", agent=setup.agent.name, levels=behind))
    return caveats
