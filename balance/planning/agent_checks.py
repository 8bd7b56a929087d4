"""Quick checks of the agents: can they play at all, and is a fall in their score the game's doing?"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from balance.agents.agent import baseline
from balance.analysis import superiority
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
# An unproven lead gets more episodes: each of these numbers in turn, if its evidence is above that much.
_LOOKS = {96: -0.5, 384: 1.0, 1000: 2.0}
_FEW_STEPS, _MOST_STEPS = 25_000, 500_000  # in a look; so few are played on almost any evidence
_HOPELESS = -2.0


def _trial(setup: Setup, changes: Values, seeds: np.ndarray, max_steps: int = _MAX_STEPS) -> np.ndarray:
    return paths.trial(replace(setup, max_steps=min(setup.game.max_steps, max_steps)), changes, seeds).records


def _paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two trials' records as (trial, seed), on the seeds on which both have a score."""
    both = np.stack([first[: len(second)], second[: len(first)]])
    return both[:, np.isfinite(both["score"]).all(axis=0)]


def _beats(first: np.ndarray, second: np.ndarray) -> bool:
    return superiority.verdict(*_paired(first, second)["score"]) == "clear"


def _scores(records: np.ndarray) -> np.ndarray:
    return records["score"][np.isfinite(records["score"])]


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


def _against_random(setup: Setup, changes: Values) -> tuple[str, dict[str, np.ndarray]]:
    """The verdict on the agent's lead over random play, and their scores. In a game for two, they meet."""
    random, changes = baseline("random"), {**dict(setup.agent.trained_at), **changes}
    if setup.agent.kind == "random":
        return "clear", {}
    is_versus = setup.game.players == 2
    trained = replace(setup, opponent=random if is_versus else None)
    chance = replace(setup, agent=random, opponent=setup.agent if is_versus else None)

    def play(seeds: np.ndarray, max_steps: int) -> tuple[np.ndarray, np.ndarray]:
        return _trial(trained, changes, seeds, max_steps), _trial(chance, of_game(changes), seeds, max_steps)

    # Some games show a difference only late, so a short trial can clear an agent but not condemn it.
    for max_steps in dict.fromkeys((min(_MAX_STEPS, setup.game.max_steps), setup.game.max_steps)):
        if _beats(*(trials := play(validation_seeds(_EPISODES), max_steps))):
            return "clear", {}
    pairs = _paired(*trials)
    if pairs.shape[1] < superiority.FEWEST_PAIRS:
        return "unproven", {"scores": _scores(trials[0]), "random": _scores(trials[1])}
    for done, episodes in itertools.pairwise([_EPISODES, *_LOOKS]):
        steps = 2 * episodes * pairs["steps"].mean()
        needed = _HOPELESS if steps <= _FEW_STEPS else _LOOKS[episodes]
        is_affordable = steps <= _MOST_STEPS or done == _EPISODES
        is_open = superiority.verdict(*pairs["score"]) == "unproven"
        if not (is_open and is_affordable and superiority.evidence(*pairs["score"]) > needed):
            break
        pairs = np.hstack([pairs, _paired(*play(validation_seeds(episodes)[done:], max_steps))])
    return superiority.verdict(*pairs["score"]), dict(zip(("scores", "random"), pairs["score"], strict=True))


def no_better_than_random(setups: Sequence[Setup]) -> list[Caveat]:
    """A caveat for each agent that does not clearly beat random play on Normal."""
    caveats = []
    for setup in setups:
        verdict, scores = _against_random(setup, {})
        if verdict == "slight":
            caveats.append(Caveat("ahead_on_average", "warning", agent=setup.agent.name, **scores))
        elif verdict == "unproven":
            kind, episodes = (
                "untrained" if setup.agent.network else "poor_bot",
                max(len(scores["scores"]), _EPISODES),
            )
            caveats.append(Caveat(kind, "disqualifying", agent=setup.agent.name, episodes=episodes, **scores))
    return caveats


def too_limited(setups: Sequence[Setup], players: Sequence[Player]) -> list[Caveat]:
    """A caveat for each agent that can play, but not under a player's limits."""
    caveats = []
    for setup, player in itertools.product(setups, players):
        verdict, scores = _against_random(setup, player.limits) if player.limits else ("clear", {})
        if verdict != "clear":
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
    seeds = validation_seeds(_EPISODES)
    chance = _trial(random, fixed, seeds) if skilled else np.zeros(0)
    for name, values in axes.items() if skilled else ():
        for value in dict.fromkeys((values[0], values[-1])):
            there = {**fixed, name: value}
            for setup in skilled if _beats(easier := _trial(random, there, seeds), chance) else ():
                if _beats(before := _trial(setup, fixed, seeds), after := _trial(setup, there, seeds)):
                    scores = {
                        "scores": _scores(before),
                        "scores_there": _scores(after),
                        "random": _scores(chance),
                        "random_there": _scores(easier),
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
    levels = [level for cell in cells or [fixed] for level in game.levels_in(cell)]
    caveats += [caveat for level in levels for caveat in level.caveats]
    search = game.level.format.search
    if search and (stuck := [level.name for level in levels if search(level.rows) is None]):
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
