"""Ways for a test to leave out the costly parts of a command that it is not about."""

from types import SimpleNamespace

from balance.agents.agent import Agent
from balance.analysis.recommendations import Advice
from balance.isolation import child


def skip_checks(monkeypatch):
    """Plays no trial episodes in search of warnings about the game or the agent."""
    monkeypatch.setattr("balance.evaluation.baselines.Baselines.caveats", lambda *_: [])
    monkeypatch.setattr("balance.evaluation.baselines.Baselines.of_trivial", lambda *_: [])
    monkeypatch.setattr("balance.evaluation.baselines.Baselines.with_better_actions", lambda _, setup: setup)
    monkeypatch.setattr("balance.planning.game_checks.GameChecks.caveats", lambda *_: [])
    monkeypatch.setattr("balance.training.early_ending.caveats", lambda *_: [])


def limit_sensitivity(monkeypatch, parameters=0):
    """Has a review vary only so many parameters to see which matter. With none, it must be given one."""
    monkeypatch.setattr("balance.studies.review.influence._MAX_PARAMETERS", parameters)


def skip_advice(monkeypatch):
    """Has a review search for no values to ship."""
    monkeypatch.setattr("balance.studies.review.recommend.Recommender.advice", lambda *_: Advice())


def skip_review_page(monkeypatch):
    monkeypatch.setattr("balance.reports.review.compose.sections", lambda *_: [])
    monkeypatch.setattr("balance.api.reviews._write", lambda _request, _sections, path: path)


def skip_sweep_page(monkeypatch):
    monkeypatch.setattr("balance.api.sweeps.report", lambda _: "unwritten.html")


def validate_only_bots(monkeypatch):
    """Spares a tournament the process that it starts for each entrant that is not the user's code."""

    def call(workspace, validate, base, entry, *more):
        return entry if isinstance(entry, Agent) else child.call(workspace, validate, base, entry, *more)

    monkeypatch.setattr(
        "balance.studies.tournament.entrants.child", SimpleNamespace(**vars(child) | {"call": call})
    )
