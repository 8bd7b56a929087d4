"""Playing the tournament site's matches, including the test match that validates each uploaded bot."""

import secrets
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from balance import kinds
from balance.agents import folder, sandboxed
from balance.agents.agent import Agent, baseline
from balance.errors import BalanceError, InputError, RunError
from balance.evaluation.evaluator import Evaluator
from balance.evaluation.setup import Setup
from balance.game.protocol import Compiled
from balance.seeds import MAX_EPISODES, MAX_SEED
from balance.site import uploads
from balance.site.models import Match, Replay, Submission
from balance.site.options import Options
from balance.site.queue import Result
from balance.studies.tournament import matches
from balance.studies.tournament.entrants import Entrant
from balance.studies.tournament.matches import Referee
from balance.training.lookup import AgentFinder
from balance.workspace import Workspace

_GAME_MEGABYTES = 1000  # for the process that holds the game, beside any bot's
_REPLAY_SECONDS = 20.0


def _require_games(referee: Referee, match: matches.Match) -> None:
    if referee.game_errors and not len(match.points):
        raise RunError(f"The game failed: {referee.game_errors[0]}.")


class Games:
    """Loads the site's game once, and plays the queued matches and the test matches of uploaded bots."""

    def __init__(self, options: Options) -> None:
        self._options, self._game = options, kinds.load(options.game)
        self._workspace = self._game.workspace or Workspace.of()
        if isinstance(self._game, Compiled):
            self._game.compile()

    def validate(self, submission: Submission) -> tuple[bool, str]:
        """Test an uploaded bot against random play, once on each side. Return (passed, message)."""
        try:
            entry = self._entrant(submission)
        except InputError as error:
            return False, str(error)
        referee = self._referee([entry, Entrant("random", baseline("random"))], 2)
        (match,) = referee.play([(0, 1)])
        if errors := referee.errors.get(0):
            return False, f"It failed in its validation match: {errors[0].rstrip('.')}."
        _require_games(referee, match)
        return True, f"It took {match.totals[0]:g} of {len(match.points)} points against random play."

    def play(self, match: Match) -> Result:
        """Play a match between two bots. A challenge may be drawn, but a tournament match gets a winner."""
        entries = [match.first, match.second]
        # A bout that stays tied goes to the referee's first entrant, so that must be the higher seed.
        pair = (1, 0) if match.higher_seed() == 1 else (0, 1)
        entrants = [self._entrant_or_forfeit(entries[at]) for at in pair]
        referee = self._referee(entrants, self._options.episodes)
        winner = pair.index(referee.decide([pair])[0]) if match.event else None
        (played,) = referee.matches or referee.play([pair])
        _require_games(referee, played)
        if winner is None and played.totals[0] != played.totals[1]:
            winner = int(played.totals[1] > played.totals[0])
        errors = [next(iter(referee.errors.get(at, ())), referee.entrants[at].forfeit) for at in pair]
        forfeits = [round(points) for points in played.awarded[::-1]]
        replay = None if played.seed is None else self._replay(referee, played)
        repeats = frozenset(played.repeated.nonzero()[0].tolist())
        return Result(played.points.tolist(), forfeits, errors, winner, replay, repeats)

    def _referee(self, entrants: list[Entrant], games: int) -> Referee:
        options = self._options
        most_bytes = (options.memory + _GAME_MEGABYTES) * 10**6
        base = Setup(self._game, baseline("random"), self._game.max_steps, max_bytes=most_bytes)
        seed = secrets.randbelow(MAX_SEED - MAX_EPISODES)  # so that no bot can know a game's seed
        return Referee(entrants, base, {}, Evaluator("match", workers=1), games, seed)

    def _entrant_or_forfeit(self, submission: Submission) -> Entrant:
        try:
            return self._entrant(submission)
        except InputError as error:  # the game or the machine has changed since it was validated
            return Entrant(submission.entrant.user.username, None, str(error))

    def _entrant(self, submission: Submission) -> Entrant:
        name, content = submission.entrant.user.username, bytes(submission.upload.content)
        if submission.file_name.lower().endswith(uploads.AGENT):
            return Entrant(name, replace(self._trained(content), name=name))
        if reason := self._options.about.no_sandbox:
            raise InputError(f"Code cannot be run here, since there is no sandbox: {reason}.")
        text, limits = uploads.text_of(content), self._options.limits
        return Entrant(name, sandboxed.agent(name, submission.file_name, text, "", limits, self._workspace))

    def _trained(self, content: bytes) -> Agent:
        """Load a zipped agent folder or an SB3 zip. Only its weights are read, and nothing is unpickled."""
        members = uploads.members(content)
        homes = [path.parent for path in members if path.name == folder.MANIFEST]
        homes.sort(key=lambda path: len(path.parts))
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "agent" if homes else "agent.zip")
            if homes:
                path.mkdir()
                for name in folder.FILES:
                    (path / name).write_bytes(members.get(homes[0] / name, b""))
            else:
                path.write_bytes(content)
            try:
                return AgentFinder(self._game).agents([path])[0]
            except InputError as error:
                message = str(error).replace(str(path), "your zip").replace(scratch, "your zip")
                raise InputError(message.partition(" If you trust the file")[0]) from None

    def _replay(self, referee: Referee, match: matches.Match) -> Replay | None:
        first, second = (referee.entrants[at].name for at in match.pair)
        caption = f"The first game, played again from its seed. {first} is player 1, and {second} player 2."
        # The bots play again for it, and nothing that they do then may undo the result.
        with suppress(BalanceError):
            return Replay(gif=referee.clip(match, _REPLAY_SECONDS)[0], caption=caption)
        with suppress(BalanceError):  # the game cannot be drawn
            return Replay(moves=moves, caption=caption) if (moves := referee.moves(match)) else None
        return None
