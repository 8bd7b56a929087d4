"""Quick checks of the agents: can they play at all, and is a fall in their score the game's doing?"""

import itertools
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from balance.agents.agent import baseline
from balance.builtin.levels import NAME as LEVEL
from balance.errors import InputError, shorten
from balance.evaluation import paths
from balance.evaluation.general import Setup
from balance.params import Value, Values, show
from balance.players.limits import of_game
from balance.players.player import Player
from balance.seeds import validation_seeds
from balance.sweeps.suspicion import Suspicion

_EPISODES = 24
_MAX_STEPS = 1500
_SHORT_STEPS, _MANY_EPISODES = 12, 1000
_CLEARLY = 0.8  # share of pairs of episodes to win, a tie being half; luck gives that under 1 time in 1,000


def _scores(setup: Setup, changes: Values, max_steps: int = _MAX_STEPS) -> np.ndarray:
    short = replace(setup, max_steps=min(setup.game.max_steps, max_steps))
    scores = paths.trial(short, changes, validation_seeds(_EPISODES)).records["score"]
    return scores[~np.isnan(scores)]


def _beats(first: np.ndarray, second: np.ndarray) -> bool:
    return (
        min(len(first), len(second)) >= _EPISODES // 2
        and (np.sign(first[:, None] - second).mean() + 1) / 2 >= _CLEARLY
    )


def _mean(scores: np.ndarray) -> str:
    return f"{scores.mean():,.4g}" if len(scores) else "no score"


def require_playable(setups: Sequence[Setup], cell: Values) -> None:
    for setup in setups:
        if paths.compiles(setup) or all(agent.kind == "random" for agent in setup.agents):
            continue
        trials = [
            paths.trial(replace(setup, max_steps=2), changes, validation_seeds(3)) for changes in ({}, cell)
        ]
        if all(np.all(played.records["cause"] == setup.game.cause_names.index("error")) for played in trials):
            raise InputError(
                f"The agent {setup.agent.name} cannot play {setup.game.name}: {trials[0].errors[0]}."
            )


def _against_chance(setup: Setup, changes: Values) -> tuple[np.ndarray, np.ndarray] | None:
    """The agent's scores and random play's, unless it clearly does better. In a game for two, they meet."""
    random, changes = baseline("random"), {**dict(setup.agent.home), **changes}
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
    return scores


def incompetence(setups: Sequence[Setup]) -> list[Suspicion]:
    found = []
    for setup in setups:
        if scores := _against_chance(setup, {}):
            doubt = _ahead_on_average(setup, replace(setup, agent=baseline("random")))
            found.append(Suspicion(doubt or _no_better(setup, *scores), disqualifies=not doubt))
    return found


def overwhelmed(setups: Sequence[Setup], players: Sequence[Player]) -> list[Suspicion]:
    """Agents that can play, but not under a player's limits."""
    found = []
    for setup, one in itertools.product(setups, players):
        if one.limits and (scores := _against_chance(setup, one.limits)):
            command = shlex.join(["balance", "train", *setup.game.flags, "--player", one.source])
            text = (
                f"As {one.name}, {setup.agent.name} does not clearly beat random play on Normal "
                f"({_mean(scores[0])} against {_mean(scores[1])}). Either the game is too fast for such a "
                "player, or the agent leans on reflexes that it no longer has. One trained under the "
                f"limits can tell: {command}"
            )
            found.append(Suspicion(text, overwhelms=(setup.agent.name, one.name)))
    return found


def _no_better(setup: Setup, own: np.ndarray, chance: np.ndarray) -> str:
    fix = "Train it for longer, or use another agent" if setup.agent.network else "Use a better agent"
    return (
        f"The profile of {setup.agent.name} means little: on Normal it does not clearly beat random play "
        f"({_mean(own)} against {_mean(chance)} over {_EPISODES} episodes, where higher counts as better). "
        f"{fix}."
    )


def _ahead_on_average(setup: Setup, random: Setup) -> str | None:
    """In a game of luck no player wins most pairs. If its episodes are very short, many more can tell."""
    short = replace(setup, max_steps=_SHORT_STEPS)
    if (paths.trial(short, {}, validation_seeds(_EPISODES)).records["steps"] >= _SHORT_STEPS).any():
        return None
    seeds = validation_seeds(_MANY_EPISODES)
    own, chance = (
        paths.trial(replace(short, agent=one.agent), {}, seeds).records["score"] for one in (setup, random)
    )
    if len(own) != len(chance) or not (own - chance).mean() > 4 * (own - chance).std() / np.sqrt(len(own)):
        return None
    return (
        f"The profile of {setup.agent.name} may mean little: on Normal it beats random play on average "
        f"({_mean(own)} against {_mean(chance)}), but often loses to it. "
        "The game is mostly luck, or the agent is weak."
    )


def limits(setups: Sequence[Setup], axes: Mapping[str, Sequence[Value]], fixed: Values) -> list[Suspicion]:
    """Ends of the sweep where random play does better than on Normal, and yet an agent does worse."""
    random, found = replace(setups[0], agent=baseline("random")), []
    agents = [setup for setup in setups if setup.agent.kind != "random"]
    chance = _scores(random, fixed) if agents else np.zeros(0)
    for name, values in axes.items() if agents else ():
        for value in dict.fromkeys((values[0], values[-1])):
            there = {**fixed, name: value}
            if not _beats(easier := _scores(random, there), chance):
                continue
            for setup in agents:
                if _beats(before := _scores(setup, fixed), after := _scores(setup, there)):
                    text = (
                        f"At {name} = {show(value)} the game is easier than on Normal for random play "
                        f"({_mean(easier)} against {_mean(chance)}), yet {setup.agent.name} does worse "
                        f"({_mean(after)} against {_mean(before)}). That fall is the agent's limit, not "
                        "difficulty."
                    )
                    found.append(Suspicion(text, easier_at=(name, value)))
    return found


def outplayed(setups: Sequence[Setup], levels: Sequence[Value], fixed: Values) -> list[Suspicion]:
    """Swept levels that the scripted player clears and an agent does not."""
    game, seeds = setups[0].game, np.tile(validation_seeds(_EPISODES), len(levels))
    cells: list[Values] = [{**fixed, LEVEL: level} for level in levels]

    def wins(setup: Setup) -> np.ndarray:
        played = paths.play(setup, "compiled", cells, np.arange(len(seeds)) // _EPISODES, seeds)
        won = game.won(played.records["cause"])
        return won.reshape(len(levels), -1).mean(axis=1)

    found, scripted = [], wins(replace(setups[0], agent=baseline("scripted")))
    for setup in (setup for setup in setups if setup.agent.network and paths.compiles(setup)):
        behind = scripted - wins(setup) > 0.5
        if names := [str(level) for level, is_behind in zip(levels, behind, strict=True) if is_behind]:
            text = (
                f"The scripted player mostly clears these levels and {setup.agent.name} does not: "
                f"{shorten(', '.join(names), 200)}. That is the agent's limit, not difficulty."
            )
            found.append(Suspicion(text))
    return found
