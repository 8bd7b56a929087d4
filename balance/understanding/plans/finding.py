"""Finding out whether one of the models fits a game that is played by keys."""

from balance.hosts import keys
from balance.hosts.frame import Frame
from balance.understanding.inputs import holding
from balance.understanding.plans import MODELS
from balance.understanding.rules import Board
from balance.understanding.screens import Screen
from balance.understanding.things.board import board_of_pieces

_TAPS, _TAP_SECONDS = 24, 0.07
_SWEEPS = (("left", "right", "down"), ("a", "d", "s"))


def add_model(screen: Screen, games: list[list[Frame]]) -> None:
    """Give the rules' board a model and its moves, if one fits. The first of the games is an idle one."""
    trials, rules = screen.trials, screen.trials.rules
    if rules.uses_mouse or rules.pixels:
        return
    board = rules.board or board_of_pieces(games)
    if not (board := board and _with_model(board, screen, games)):
        return
    if not rules.board:  # random play may not have come to every edge
        tapped = [_tapping(screen, key) for ways in _SWEEPS for key in ways if key in rules.actions]
        whole = board_of_pieces([*games, *tapped])
        board = (whole and _with_model(whole, screen, games)) or board
    trials.update(board=board)


def _with_model(board: Board, screen: Screen, games: list[list[Frame]]) -> Board | None:
    for name, model in MODELS.items():
        actions = screen.trials.rules.actions
        if moves := model.moves_in(board, games, actions, lambda key: screen.trial(key).frames):
            return board.model_copy(update={"model": name, "moves": moves})
    return None


def _tapping(screen: Screen, key: str) -> list[Frame]:
    trial = screen.play(holding(*[(key, _TAP_SECONDS), (keys.NOTHING, _TAP_SECONDS)] * _TAPS))
    return trial.frames[: screen.frames_of_play(trial)]
