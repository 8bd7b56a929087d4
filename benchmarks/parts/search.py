"""Our search against OpenSpiel's Python MCTS in Connect Four, each with about the same time for a move."""

import time

import numpy as np
import pyspiel
from open_spiel.python.algorithms import mcts
from parts.common import print_table

from balance import kinds
from balance.agents.agent import baseline
from balance.agents.policy import Seat
from balance.analysis import intervals
from balance.evaluation import search_trial
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import Simulator

THEIR_SIMULATIONS, GAMES = (50, 200), 100
TIMING_GAMES = 6


class TheirSearch:
    """With the settings of OpenSpiel's own example: one random playout a leaf, and its solver."""

    def __init__(self, simulations: int) -> None:
        self.simulations, self.seconds = simulations, list[float]()

    def begin(self, seat: Seat) -> None:
        self._seat, random = seat, np.random.RandomState(seat.seed % 2**32)
        playouts = mcts.RandomRolloutEvaluator(1, random)
        game = pyspiel.load_game("connect_four")
        self._bot = mcts.MCTSBot(game, 2, self.simulations, playouts, solve=True, random_state=random)

    def act(self, observation: object) -> int:
        started = time.perf_counter()
        action = self._bot.step(self._seat.state().state)
        self.seconds.append(time.perf_counter() - started)
        return int(action)


def match(ours: Simulator, simulations: int, budget: int, seeds: range) -> tuple[np.ndarray, float, float]:
    """Our points in each game, and the mean seconds of our moves and of theirs. Seats alternate."""
    theirs, points, seconds = TheirSearch(simulations), [], []
    ours._policies[1, ours.setup.opponent] = theirs
    for seed in seeds:
        with ours.episode({"seat": 1 + seed % 2, "player.search_budget": budget}, seed) as episode:
            while episode.is_running:
                started = time.perf_counter()
                action = episode.policy.act(episode.observation)
                seconds.append(time.perf_counter() - started)
                episode.step(action)
            points.append(episode.score)
    return np.array(points), np.mean(seconds), np.mean(theirs.seconds)


def main() -> None:
    game, rows = kinds.load("openspiel:connect_four"), []
    ours = Simulator(Setup(game, search_trial.agent(game, {}), game.max_steps, opponent=baseline("random")))
    for simulations in THEIR_SIMULATIONS:
        _, own, other = match(ours, simulations, 4 * simulations, range(GAMES, GAMES + TIMING_GAMES))
        budget = int(0.95 * 4 * simulations * other / own)
        points, own, other = match(ours, simulations, budget, range(GAMES))
        mean, low, high = intervals.of_shares(points)
        rows.append([simulations, budget, f"{own / other:.2f}", f"{mean:.2f} ({low:.2f} to {high:.2f})"])
    print_table(["Their playouts a move", "Ours", "Our time ÷ theirs", f"Our points in {GAMES} games"], rows)
