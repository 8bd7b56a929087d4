"""Loading and saving players. A player is a preset, or a TOML file of limits with any calibration record."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import tomli_w

from balance import files
from balance.caveats import Caveat
from balance.errors import InputError, pick
from balance.files import outputs
from balance.params import show
from balance.players import limits, planning, skill
from balance.schema import GameInfo
from balance.workspace import listing

FORMAT_VERSION = 2
PRESETS = ("perfect", "expert", "casual", "novice")
MAX_PLAYERS = 20


class Calibration(files.Spec):
    """A record of the playtest, game and agent that a simulated player's limits were fitted to."""

    game: str
    agent: str
    agent_digest: str
    limits_digest: str
    playtest: str
    games_played: int
    fits: bool
    left_out_error: float | None = None
    intervals: dict[str, tuple[float, float]]


class _PlayerFile(files.Spec):
    format_version: int = FORMAT_VERSION
    extends: str = "perfect"
    reaction_ms: float | None = None
    jitter_ms: float | None = None
    inputs_per_second: float | None = None
    lapses_per_minute: float | None = None
    lapse_ms: float | None = None
    noise_ms: float | None = None
    decision_ms: float | None = None
    miss_rate: float | None = None
    look_ahead_ms: float | None = None
    attention: int | None = None
    search_budget: int | None = None
    slip_rate: float | None = None
    patience: int | None = None
    calibration: Calibration | None = None
    population: dict[str, Any] | None = None


@dataclass(frozen=True)
class Player:
    """A simulated player, such as `casual`: a named set of human limits, such as reaction time."""

    name: str
    source: str  # what to give --player to get it again
    limits: Mapping[str, float] = field(default_factory=dict)  # as `player.NAME`; empty if perfect
    calibration: Calibration | None = None
    skill: Mapping[str, float] = field(default_factory=dict)  # its limits in a game of turns, by short name
    population: Mapping[str, Any] | None = None  # the stored population whose median member it is

    def in_game(self, game: GameInfo) -> "Player":
        """Return this player with its thinking limits if `game` is turn-based, or else its reflex limits.

        Raises InputError if the player has only thinking limits and the game is not turn-based.
        """
        if game.is_turn_based and self.skill:
            own = dict(self.skill)
            if self.source in PRESETS:  # which are all weaker than the perfect player
                own[skill.BUDGET] = min(own[skill.BUDGET], skill.usual_budget(game))
            return replace(self, limits=skill.for_all_seats(game, own))
        if self.skill and not self.limits:
            raise InputError(
                f"{self.source} has limits for a game of turns, and {game.name} is not one. Add reaction_ms."
            )
        return self

    def caveat(self, game: str, agent_digests: Sequence[str], changed: bool = False) -> Caveat | None:
        """Return why this player is not calibrated for this game and these agents, or None if all is well.

        `changed` means that the run overrides or sweeps one of the player's limits.
        """
        fit = self.calibration
        if fit is None:
            return Caveat("never_fitted") if self.limits or changed else None
        if changed or fit.limits_digest != digest(self.limits, bool(self.population)):
            return Caveat("limits_changed")
        if fit.game != game:
            return Caveat("fitted_on_other_game", game=game, fitted_on=fit.game)
        if not all(listing.agree(played, fit.agent_digest) for played in agent_digests):
            return Caveat("fitted_with_other_agent", agent=fit.agent)
        return None if fit.fits else Caveat("poor_fit", playtest=fit.playtest)


PERFECT = Player("perfect", "perfect")


def load(source: files.PathLike) -> Player:
    """Return the preset of that name, or the player in a .toml file."""
    path = Path(source).expanduser()
    if path.suffix.lower() != ".toml":
        name = pick("player", str(source), PRESETS, ", or a .toml file")
        table = files.read_toml(Path(__file__).with_name("presets.toml")).get(name, {})
        return Player(name, name, _checked(table), skill=_checked_skill(table))
    spec = files.read_spec(_PlayerFile, path, FORMAT_VERSION)
    table = spec.model_dump(exclude_none=True)
    try:
        base = load(pick("preset to extend", spec.extends, PRESETS))
        overrides, own_skill = _checked(table), _checked_skill(table)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not (overrides or own_skill or base.limits):
        raise InputError(f"{path} sets no limit. Add one, such as reaction_ms = 250.")
    if 0 < overrides.get("player.reaction_ms", 0) < 1:
        raise InputError(f"{path}: reaction_ms is in milliseconds. For a quarter of a second, write 250.")
    whole_skill = {**base.skill, **own_skill} if own_skill or not overrides else {}
    own_limits = {**base.limits, **overrides}
    return Player(path.stem, str(source), own_limits, spec.calibration, whole_skill, spec.population)


def load_all(sources: Sequence[files.PathLike]) -> list[Player]:
    """Load each player once. A file whose name clashes with another player's is named by its path."""
    if not 1 <= len(sources) <= MAX_PLAYERS:
        raise InputError(f"Give from 1 to {MAX_PLAYERS} players, not {len(sources)}.")
    players = list({player.source: player for player in map(load, sources)}.values())
    uses = Counter([*(player.name for player in players if player.source not in PRESETS), *PRESETS])
    return [replace(player, name=player.source) if uses[player.name] > 1 else player for player in players]


def save(
    path: Path,
    values: Mapping[str, float],
    calibration: Calibration,
    owner: outputs.Owner,
    population: Mapping[str, Any] | None = None,
) -> None:
    """Write fitted limits and their calibration as a player file."""
    table: dict[str, Any] = {"format_version": FORMAT_VERSION, **short_names(values)}
    table["calibration"] = calibration.model_dump(exclude_none=True)
    if population:
        table["population"] = population
    outputs.write(path, tomli_w.dumps(table), owner)


def digest(values: Mapping[str, float], has_population: bool = False) -> str:
    """Return a hash of the limits in `values`. A population's member is hashed by its reflexes alone."""
    others = () if has_population else (*limits.THINKING, *skill.PARAMS[:2])
    known = limits.of_player(values) | {
        each.name: float(values[each.name]) for each in others if values.get(each.name)
    }
    return hashlib.sha256(json.dumps(known).encode()).hexdigest()[:12]


def short_names(values: Mapping[str, limits.Item]) -> dict[str, limits.Item]:
    """Return the values under their names without the `player.` prefix."""
    return {name.removeprefix(limits.PREFIX): value for name, value in values.items()}


def describe(values: Mapping[str, float]) -> str:
    """Return the limits as text, such as "reaction_ms 250, jitter_ms 30"."""
    return ", ".join(f"{name} {show(value)}" for name, value in short_names(values).items()) or "no limits"


def _checked_skill(table: Mapping[str, float]) -> dict[str, float]:
    params = {param.name.removeprefix(limits.PREFIX): param for param in (*skill.PARAMS, skill.PATIENCE)}
    return {key: float(param.check(table[key])) for key, param in params.items() if key in table}


def _checked(table: Mapping[str, float]) -> dict[str, float]:
    every = *limits.LIMITS, *limits.THINKING, *planning.PARAMS
    params = {limit.name.removeprefix(limits.PREFIX): limit for limit in every}
    return {limit.name: float(limit.check(table[key])) for key, limit in params.items() if key in table}
