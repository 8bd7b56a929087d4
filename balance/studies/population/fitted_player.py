"""The request and the result of `calibrate`, which are the same for a fit to scores and a fit to wins."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from balance.agents.agent import Agent
from balance.analysis import support
from balance.analysis.left_out import LeftOut
from balance.caveats import Caveat
from balance.files import outputs
from balance.game.protocol import Game
from balance.planning.request import Name, Names, Request
from balance.players import player
from balance.studies.population.simulation import MOST_EPISODES
from balance.studies.population.stored import Stored


class CalibrateRequest(Request):
    """The arguments of `calibrate`."""

    command = "calibrate"
    playtests: Names
    level_file: Name | None = None
    tester: str | None = None
    win_score: float | None = None
    episodes: int | None = Field(None, ge=1, le=MOST_EPISODES)
    out: Name | None = None

    def full_command(self) -> str:
        """Return the command line that repeats this request, with its playtest files at the end."""
        return f"{self.command_line(playtests=None)} {shlex.join(self.playtests)}"

    def owner(self) -> outputs.Owner:
        """Return the stamp put on this fit's output files, which tells a later run if it may overwrite them.

        Any fit to the same playtests, game and agent has the same stamp.
        """
        paths = [Path(name).as_posix() for name in self.playtests]
        return outputs.Owner(self.command_line(playtests=paths, seed=None, max_steps=None, episodes=None))


class FittedPopulation(NamedTuple):
    """The extra results of calibrating to wins: a distribution of player skill, and its cross-validation."""

    stored: Stored
    validation: LeftOut
    report: Path  # where its page belongs
    median_fits: bool  # whether its median player matches people without the regression's correction


@dataclass(frozen=True)
class FittedPlayer:
    """The result of `calibrate`: a player's fitted limits, such as reaction time, and the goodness of fit."""

    request: CalibrateRequest
    path: Path  # of the player's file
    game: Game
    agent: Agent
    limits: Mapping[str, float]
    intervals: Mapping[str, tuple[float, float]]  # 95% intervals; for a population, its middle two thirds
    informed: Sequence[str]  # the limits that owe more to the playtest than to the prior
    cells: list[dict[str, Any]]  # people's and the fitted results at each set of values
    left_out_error: float | None
    caveats: Sequence[Caveat]
    population: FittedPopulation | None = None

    @property
    def doubts(self) -> list[Caveat]:
        """The warnings that are serious enough for the fit to be reported as "cannot tell"."""
        return support.at_any_value(self.caveats)

    def save(self) -> None:
        """Write the player's file, with a record of what the player was fitted to."""
        population = self.population
        record = player.Calibration(
            game=self.game.name,
            agent=self.agent.name,
            agent_digest=self.agent.digest,
            limits_digest=player.digest(self.limits, bool(population)),
            playtest=", ".join(Path(name).name for name in self.request.playtests),
            games_played=sum(cell["games"] for cell in self.cells),
            fits=not self.doubts and (population is None or population.median_fits),
            left_out_error=self.left_out_error,
            intervals=player.short_names(self.intervals),
        )
        table = population.stored.model_dump(exclude_none=True) if population else None
        player.save(self.path, self.limits, record, self.request.owner(), table)
