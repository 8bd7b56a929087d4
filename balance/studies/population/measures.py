"""Measuring a level from one episode. This runs in the game's own process, so its imports stay light."""

from balance.game import answers
from balance.game.episode import Episode


def of_episode(episode: Episode) -> tuple[dict[str, float], dict[str, float]]:
    """Play the episode, and return two dicts of features for predicting how hard its level is.

    The first has the numbers in the `info` from `reset`. The second has the agent's own measurements and, if
    it won, the episode's steps and score.
    """
    static, simulated = answers.numbers_in(episode.info), episode.measured()
    for _ in episode.play():
        pass
    if episode.terminated and episode.is_won:
        record = dict(zip(episode.game.episode_dtype.names or (), episode.record(), strict=True))
        simulated = simulated | {name: record[name] for name in ("steps", "score", *episode.game.metrics)}
        if simulated.get("reward") == simulated["score"]:
            del simulated["reward"]
    return static, simulated
