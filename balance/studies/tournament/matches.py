"""Playing matches: each seed twice, with the sides swapped."""

from dataclasses import dataclass, replace

import numpy as np

from balance.analysis.brackets import Pair
from balance.errors import InputError
from balance.evaluation import general, repeats
from balance.evaluation.evaluator import Evaluator
from balance.evaluation.scheduler import Episodes, Query
from balance.evaluation.setup import Setup
from balance.game import seats
from balance.game.episode import Episode
from balance.interactive import viewer
from balance.interactive.replay import Replay
from balance.params import Values
from balance.schema import GameInfo
from balance.seeds import MAX_EPISODES
from balance.studies.tournament.entrants import Entrant

_MAX_GAMES = 10_000
_CLIP_SIDE, _CLIP_FRAME_MS = 400, 70
_MOST_MOVES = 500
_TIE_BREAKS = 3
_MAX_FAILURES = 3  # then an entrant forfeits the rest of the event

_BySide = dict[Pair, np.ndarray]  # a value for each seed, by who is p1 and p2


def require_games(games: int) -> int:
    """Return `games`, the length of a match. Raises InputError unless it is even, and from 2 to 10,000."""
    if games % 2 or not 2 <= games <= _MAX_GAMES:
        raise InputError(
            f"Sides are swapped, so episodes must be even, from 2 to {_MAX_GAMES:,}; not {games}."
        )
    return games


def require_versus(game: GameInfo) -> None:
    """Raise InputError unless the game has opponents and is scored by who wins."""
    if game.players == 1:
        raise InputError(f"{game.name} is for one player. A tournament needs a game for two, such as brawl.")
    if game.seating.is_chosen and not game.endings.wins:
        raise InputError(f"The players of {game.name} win or lose together. Compare agents with a sweep.")
    if game.seating.is_chosen and game.score.key != seats.WINS:
        raise InputError(
            f"A tournament counts wins, not {game.score.key}. Remove the score from the game's spec."
        )


@dataclass
class Match:
    """The games between two entrants.

    Forfeits, and exact repeats of a deterministic game, count towards the match's points but not the ratings.
    """

    pair: Pair
    points: np.ndarray  # the first entrant's, in each game
    forfeited: np.ndarray  # whether each game was forfeited
    repeated: np.ndarray  # whether each game only repeats an earlier one
    is_first: np.ndarray  # whether the first entrant was p1 in each game
    seed: int | None  # of the first game, for replays; None if an entrant forfeited any game
    void: int = 0  # games that count for no one, which the arrays leave out

    @property
    def totals(self) -> list[float]:
        """Each entrant's points, forfeits included."""
        return _totals(self.points)

    @property
    def is_rated(self) -> np.ndarray:
        """For each game, whether it counts for ratings: it was not forfeited, and repeats no earlier game."""
        return ~(self.forfeited | self.repeated)

    @property
    def evidence(self) -> list[float]:
        """Each entrant's points in the games that count for ratings, so without forfeits or exact repeats."""
        return _totals(self.points[self.is_rated])

    @property
    def earned(self) -> list[float]:
        """Each entrant's points in games that were not forfeited."""
        return _totals(self.points[~self.forfeited])

    @property
    def awarded(self) -> list[float]:
        """Each entrant's points from the other's forfeits."""
        return _totals(self.points[self.forfeited])


def _totals(points: np.ndarray) -> list[float]:
    return [points.sum().item(), (1 - points).sum().item()]


def _moves(episode: Episode) -> str:
    """Play the episode, and return its moves as text.

    If the game keeps no log of all players' moves, only player 1's are given.
    """
    actions, names = list(episode.play()), episode.game.actions.names
    moves = episode.env.match.moves if episode.game.seating.is_chosen and episode.env.match.moves else actions
    return ", ".join(names[move] if names else str(move) for move in moves[:_MOST_MOVES])


class Referee:
    """Plays and records a tournament's matches, of `games` games each, at the parameter values `cell`.

    Seeds count up from `seed`. `base` gives the game and its limits; the two entrants replace its agents.
    """

    def __init__(
        self, entrants: list[Entrant], base: Setup, cell: Values, evaluator: Evaluator, games: int, seed: int
    ) -> None:
        self.entrants, self._base, self._cell, self._evaluator = entrants, base, cell, evaluator
        self._games, self._seeds = games, range(seed, seed + MAX_EPISODES)
        self.matches: list[Match] = []
        self.errors: dict[int, list[str]] = {}  # by entrant
        self.game_errors: list[str] = []  # of games that count for no one
        self.repeating: set[frozenset[int]] = set()  # the pairs who play the same two games on every seed

    def setup(self, first: int, second: int) -> Setup:
        """Return the configuration of a game with entrant number `first` as player 1 against `second`."""
        agent, opponent = self.entrants[first].agent, self.entrants[second].agent
        assert agent and opponent and self._base.max_bytes
        # Two bots share one process, so it gets the memory of both.
        max_bytes = self._base.max_bytes * (2 if agent.code and opponent.code else 1)
        return replace(self._base, agent=agent, opponent=opponent, max_bytes=max_bytes)

    def is_out(self, entrant: int) -> bool:
        """Whether an entrant forfeits all its remaining games."""
        return self.entrants[entrant].agent is None or len(self.errors.get(entrant, ())) >= _MAX_FAILURES

    def play(self, pairs: list[Pair]) -> list[Match]:
        """Play a match for each pair of entrants, add them to `self.matches`, and return them."""
        matches = self._play_round(pairs)
        self.matches += matches
        return matches

    def decide(self, pairs: list[Pair]) -> list[int]:
        """Play a match for each pair of entrants, and return the winners.

        A tied match gets extra games. If it stays tied, the entrant that is listed earlier wins.
        """
        matches = self.play(pairs)
        for _ in range(_TIE_BREAKS):
            tied = [match for match in matches if match.totals[0] == match.totals[1] > 0]
            for match, more in zip(tied, self._play_round([match.pair for match in tied]), strict=True):
                match.points = np.append(match.points, more.points)
                match.forfeited = np.append(match.forfeited, more.forfeited)
                match.repeated = np.append(match.repeated, more.repeated)
                match.is_first = np.append(match.is_first, more.is_first)
                match.void += more.void
        return [min(m.pair) if m.totals[0] == m.totals[1] else m.pair[np.argmax(m.totals)] for m in matches]

    def _replay(self, match: Match) -> Replay:
        assert match.seed is not None
        return Replay(self.setup(*match.pair), self._cell, match.seed)

    def clip(self, match: Match, seconds: float = 8.0) -> tuple[bytes, str]:
        """Return a GIF of the end of the match's first game, and why that game ended.

        Raises InputError if the game cannot be drawn.
        """
        ending = (replay := self._replay(match)).ending()
        start, stop = max(ending["seconds"] - seconds, 0.0), ending["seconds"] + 1
        return viewer.gif(replay, start, stop, 1.0, _CLIP_SIDE, _CLIP_FRAME_MS), ending["cause"]

    def moves(self, match: Match) -> str:
        """Return the first game's moves, in words."""
        replay = self._replay(match)
        return "".join(general.inspect_episodes(replay.setup, replay.changes, [replay.seed], _moves)[0])

    def _play_round(self, pairs: list[Pair]) -> list[Match]:
        seeds, self._seeds = np.array(self._seeds[: self._games // 2]), self._seeds[self._games // 2 :]
        sides = [side for pair in pairs for side in (pair, pair[::-1])]
        points = {side: np.full(len(seeds), np.nan) for side in sides}
        forfeited = {side: np.ones(len(seeds), bool) for side in sides}
        records: dict[Pair, list[np.ndarray]] = {side: [] for side in sides}
        # With bots, play one game, then three, then the rest, so that a bot that stalls is out early.
        has_code = any(entrant.agent and entrant.agent.code for entrant in self.entrants)
        for part in np.split(np.arange(len(seeds)), [1, 4] if has_code else []):
            live = [side for side in sides if not any(map(self.is_out, side)) and len(part)]
            queries = [Query(self.setup(*side), [self._cell], seeds[part]) for side in live]
            for side, played in zip(live, self._evaluator.play(queries, store=False), strict=True):
                points[side][part] = self._points(side, played)
                forfeited[side][part] = np.isnan(played.records["score"])
                records[side].append(played.records)
        matches = [self._match(pair, points, forfeited, int(seeds[0])) for pair in pairs]
        for match in matches:
            self._mark_repeats(match, records)
        return matches

    def _mark_repeats(self, match: Match, records: dict[Pair, list[np.ndarray]]) -> None:
        """If two entrants always play the same games, mark the repeats so that they are not rated.

        Games are marked only if they repeat with either entrant as player 1. Dropping just one side's repeats
        would bias the ratings.
        """
        is_played, pair = ~match.forfeited, frozenset(match.pair)
        if pair in self.repeating:
            match.repeated = is_played
        elif is_played.any() and all(
            repeats.is_one_game(self.setup(*side), self._cell, np.hstack(records[side]))
            for side in (match.pair, match.pair[::-1])
        ):
            self.repeating.add(pair)
            match.repeated = is_played.copy()
            for side in (match.is_first, ~match.is_first):
                match.repeated[np.argmax(is_played & side)] = False

    def _points(self, side: Pair, played: Episodes) -> np.ndarray:
        """Return player 1's points in each game. An entrant that crashes or stalls loses that game."""
        points = played.records["score"].copy()
        for at, error in played.errors.items():
            if at in played.game_errors:
                self.game_errors.append(error)
            elif played.query.setup.game.endings.names[played.records["cause"][at]] != "skipped":
                points[at] = was_second = at in played.opponent_errors
                self.errors.setdefault(side[was_second], []).append(played.opponent_errors.get(at, error))
        return points

    def _match(self, pair: Pair, points: _BySide, forfeited: _BySide, seed: int) -> Match:
        games = np.column_stack([points[pair], 1 - points[pair[::-1]]]).ravel()
        unplayed = np.column_stack([forfeited[pair], forfeited[pair[::-1]]]).ravel()
        first_is_out, second_is_out = map(self.is_out, pair)
        if first_is_out != second_is_out:
            games[np.isnan(games)] = second_is_out
        has_forfeit = self.errors.keys() & {*pair} or first_is_out or second_is_out
        counts = ~np.isnan(games)
        is_first, repeated = np.flatnonzero(counts) % 2 == 0, np.zeros(counts.sum(), bool)
        shown, void = None if has_forfeit else seed, int((~counts).sum())
        return Match(pair, games[counts], unplayed[counts], repeated, is_first, shown, void)
