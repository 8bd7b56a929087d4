"""The `tune` command: a study of the game's values if there are targets, else of an agent's training."""

from balance.isolation import child
from balance.studies.tune import design, finals, training
from balance.studies.tune.request import TuneRequest
from balance.studies.tune.results import DesignStudy, TrainingStudy


@child.closing()
def tune(request: TuneRequest) -> TrainingStudy | DesignStudy:
    """Run or resume the study, and return what it found."""
    if request.targets:
        return design.find_designs(request)
    problem = training.TrainingProblem(request)
    with problem.open_store() as store, problem.evaluator:
        training.TrialSearch(problem, store).train_all()
        return finals.conclude(problem, store)
