"""Understanding a game by playing it: proposing its rules, checking them, and asking about what stays unsure."""

from collections.abc import Iterator

from balance.errors import InputError
from balance.hosts.numbers import Coverage, Number
from balance.hosts.protocol import Host
from balance.understanding.effects import ranked_by_effect
from balance.understanding.proposal import Proposal
from balance.understanding.rules import Guesses, Question, Rules
from balance.understanding.screens import Screen
from balance.understanding.start import open_window, propose_screens
from balance.understanding.trials import LEAST_FRAMES, Trials

_MOST_TURNS = 500_000  # of loops in one frame: odd input or a forced branch may make one endless
_UNLIMITED_SHARE, _UNLIMITED_FRAMES = 0.9, 20  # more of both, and the game has no frame rate


def guess(host: Host) -> Guesses:
    """Play a game to find its start, controls, score, endings and parameters, or the questions that remain."""
    spec = host.project.spec
    trials = Trials(host, Rules(draws=bool(spec.draw) or spec.observation == "pixels"))
    open_window(trials)
    trials.most_turns = _MOST_TURNS
    proposal = _best_proposal(trials)
    trials.rules, first = proposal.rules, proposal.screen.idle
    return Guesses(
        rules=proposal.rules,
        numbers=_numbers(trials, proposal),
        sources=sorted(trials.code.files),
        questions=proposal.questions,
        evidence=proposal.evidence,
        caption=trials.caption,
        signs=proposal.signs,
        left_out=proposal.controls.left_out,
        score_rose=proposal.score_rose,
        has_no_frame_rate=first.unlimited_share > _UNLIMITED_SHARE and len(first.frames) > _UNLIMITED_FRAMES,
    )


def _best_proposal(trials: Trials) -> Proposal:
    """Return the rules for the first screen that proves to be the game; else for the likeliest, with a question."""
    blank, tried = trials.rules, list[Proposal]()
    for screen in _screens(trials):
        trials.rules = blank.model_copy(update={"draws": trials.rules.draws, "size": trials.rules.size})
        tried.append(proposal := Proposal(screen))
        if proposal.is_the_game or trials.project.spec.start is not None:
            return proposal
    best = max(tried, key=lambda proposal: len(proposal.rules.actions) > 1)
    if not best.questions or len(tried) > 1 or best.screen.prompts:
        question = "Which presses lead from its first screen to where it is played?"
        starts = dict.fromkeys(proposal.rules.start for proposal in (best, *tried))
        best.questions.insert(0, Question(key="start", question=question, candidates=tuple(starts)))
    return best


def _screens(trials: Trials) -> Iterator[Screen]:
    """Yield the screens to try. Raises InputError if the game ends as soon as it has started, on them all."""
    given, project = trials.project.spec.start, trials.project
    has_yielded = False
    for screen in propose_screens(trials) if given is None else [Screen(trials, tuple(given))]:
        if len(screen.idle.frames) >= LEAST_FRAMES:
            has_yielded = True
            yield screen
        elif screen.idle.error:
            raise trials.failure(
                f"{project.name} failed with {screen.idle.error} as soon as it had started", screen.idle
            )
    if not has_yielded:
        raise InputError(
            f"{project.name} ended as soon as it had started. Give the presses that start it as `start` in {project.spec_name}."
        )


def _numbers(trials: Trials, proposal: Proposal) -> list[Number]:
    start = trials.inspect_start(trials.code.note_start)
    numbers = trials.host.numbers(trials.code, Coverage.of(start.opening + start.frames, proposal.games))
    return ranked_by_effect(trials.host, proposal.rules, numbers)
