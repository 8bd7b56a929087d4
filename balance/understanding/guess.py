"""Understanding a game by playing it: proposing its rules, checking them, and asking what is unsure."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pydantic import ValidationError

from balance.errors import InputError
from balance.hosts.numbers import Coverage, Number
from balance.hosts.protocol import Host
from balance.hosts.recording import Recording
from balance.isolation import child
from balance.understanding.effects import ranked_by_effect
from balance.understanding.proposal import Proposal, propose
from balance.understanding.recorded import Recorded, replay, result_of
from balance.understanding.rules import Guesses, Question, Rules
from balance.understanding.screens import Screen
from balance.understanding.shop.finding import find_shop
from balance.understanding.start import open_window, propose_screens
from balance.understanding.trials import LEAST_FRAMES, USUAL_TURNS, Trials

_SETTLED = ("start", "actions", "score")  # the keys that a recording keeps
_MOST_PROPOSALS = 3
_MOST_WORK = 12_000_000  # see `Frame.work`; after this much, asking is quicker than trying another screen

_UNLIMITED_SHARE, _UNLIMITED_FRAMES = 0.9, 20  # exceeding both means no frame rate


def guess(host: Host) -> Guesses:
    """Play a game to find its start, controls, score, endings and parameters, and any open questions."""
    project, recorded = host.project, None
    trials = _opened(host)
    if project.spec.recording:
        recording = Recording.read(project.spec_folder / project.spec.recording)
        child.say_phase("Replaying the recording")
        if (recorded := replay(trials, recording)) is None:
            return _guess_after_edit(host, recording)
    return _guesses(trials, _best_proposal(trials, recorded), recorded)


def _opened(host: Host) -> Trials:
    """Launch the game to find its folder and window size, and return a `Trials` for playing test games."""
    spec = host.project.spec
    trials = Trials(host, Rules(draws=bool(spec.draw) or spec.observation == "pixels"))
    open_window(trials)
    trials.most_turns = USUAL_TURNS
    return trials


def _guess_after_edit(host: Host, recording: Recording) -> Guesses:
    """Guess the rules of a game that has been edited, so that the user's recording no longer replays.

    The start, actions and score learnt from that recording are kept if they still work.
    """
    spec = host.project.spec
    facts = {
        key: value for key, value in recording.facts.items() if key in _SETTLED and getattr(spec, key) is None
    }
    for kept in (facts, {key: facts[key] for key in facts.keys() - {"score"}}):
        with suppress(InputError, ValidationError):  # as when the score has been renamed
            answered = type(spec).model_validate(spec.model_dump(exclude_unset=True) | kept)
            trials = _opened(replace(host, project=replace(host.project, spec=answered)))
            if (proposal := _best_proposal(trials, None)).is_the_game:
                return _guesses(trials, proposal, None)
    trials = _opened(host)
    return _guesses(trials, _best_proposal(trials, None), None)


def _guesses(trials: Trials, proposal: Proposal, recorded: Recorded | None) -> Guesses:
    trials.rules, first = (rules := proposal.rules), proposal.screen.idle
    facts = {"start": list(rules.start), "actions": list(rules.actions[1:]), "score": rules.score}
    asked = {question.key for question in proposal.questions}
    child.say_phase("Trying its numbers")
    numbers = _numbers(trials, proposal)
    child.say_phase("Looking for a shop")
    shop = find_shop(trials, proposal.controls.left_out) if "start" not in asked else None
    return Guesses(
        rules=rules.model_copy(update={"shop": shop}),
        numbers=numbers,
        sources=sorted(trials.code.files),
        questions=[each for each in proposal.questions if not (shop and each.key == "actions")],
        evidence=proposal.evidence | ({"options": "Each was bought in a trial game."} if shop else {}),
        caption=trials.caption,
        signs=proposal.signs,
        left_out=proposal.controls.left_out,
        score_rose=proposal.score_rose,
        has_no_frame_rate=first.unlimited_share > _UNLIMITED_SHARE and len(first.frames) > _UNLIMITED_FRAMES,
        recorded={key: value for key, value in facts.items() if recorded and key not in asked},
        recorded_game=result_of(trials, recorded) if recorded else None,
        recorded_from=len(recorded.trial.lead_in) if recorded else None,
    )


def _best_proposal(trials: Trials, recorded: Recorded | None) -> Proposal:
    """Guess the rules on each candidate screen, and return the guess for the first that is gameplay.

    If no screen proves to be, return the likeliest guess, with a question for the user.
    """
    child.say_phase("Finding the way past its menus")
    is_given, tried = trials.project.spec.start is not None or recorded is not None, list[Proposal]()
    for screen in itertools.islice(_screens(trials, recorded), _MOST_PROPOSALS):
        tried.append(proposal := propose(screen, recorded.trial if recorded else None))
        if proposal.is_the_game or is_given:
            return proposal
        if trials.work > _MOST_WORK:
            break
    if len(trials.crashes) > 1 and len({each.error for each in trials.crashes}) == 1:
        raise trials.failure(
            f"{trials.project.name} failed with {trials.crashes[0].error} on the way from its menu",
            trials.crashes[0],
        )
    best = max(tried, key=lambda proposal: len(proposal.rules.actions) > 1)
    is_doubtful = not best.questions or len(tried) > 1 or best.screen.prompts
    if is_doubtful and all(each.key != "start" for each in best.questions):
        question = "Which presses lead from its first screen to where it is played?"
        starts = dict.fromkeys(proposal.rules.start for proposal in (best, *tried))
        best.questions.insert(0, Question(key="start", question=question, candidates=tuple(starts)))
    return best


def _screens(trials: Trials, recorded: Recorded | None) -> Iterator[Screen]:
    """Yield the screens that may be gameplay. Raises InputError if the game exits at once on them all."""
    given, project = trials.project.spec.start, trials.project
    has_yielded = False
    known = [Screen(trials, tuple(given))] if given is not None else [recorded.screen] if recorded else []
    for screen in known or propose_screens(trials):
        if len(screen.idle.frames) >= LEAST_FRAMES:
            has_yielded = True
            yield screen
        elif screen.idle.error:
            raise trials.failure(
                f"{project.name} failed with {screen.idle.error} as soon as it had started", screen.idle
            )
    if not has_yielded:
        raise InputError(
            f"{project.name} ended as soon as it had started. "
            f"Give the presses that start it as `start` in {project.spec_name}."
        )


def _numbers(trials: Trials, proposal: Proposal) -> list[Number]:
    """Return the numbers in the game's source that may be swept, those with most effect first."""
    start = trials.inspect_start(trials.code.note_start)
    numbers = trials.host.numbers(trials.code, Coverage.of(start.opening + start.frames, proposal.games))
    return ranked_by_effect(trials.host, proposal.rules, numbers)
