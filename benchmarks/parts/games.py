"""Each game on the compiled path, with its feed-forward and its recurrent agent."""

from functools import partial

from parts.common import THESIS_GAMES, play, print_table, rates

from balance import kinds
from balance.training import lookup


def steps_played(*arguments: object) -> int:
    return play(*arguments, 96, 10_000)["steps"].sum()


def main() -> None:
    rows = []
    for game in map(kinds.load, THESIS_GAMES):
        agents = lookup.AgentFinder(game).agents(["ppo", "rppo", "scripted"])
        measured = rates({agent.name: partial(steps_played, game, agent) for agent in agents})
        ratio = measured["rppo"] / measured["ppo"]
        rows.append([game.name, *(f"{rate:,.0f}" for rate in measured.values()), f"{ratio:.2f}"])
    print_table(["Game", "MLP steps/s", "LSTM steps/s", "Scripted steps/s", "LSTM ÷ MLP"], rows)
