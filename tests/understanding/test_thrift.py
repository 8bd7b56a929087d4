"""A game whose frames or start take much work gets shorter trials."""

from types import SimpleNamespace

import pytest

from balance.hosts.code import Code
from balance.hosts.frame import Frame
from balance.hosts.protocol import Run
from balance.understanding.inputs import holding
from balance.understanding.rules import Rules
from balance.understanding.trials import Trials


class Costly(Run):
    def __init__(self, of_start, of_frame):
        self.of_start, self.of_frame = of_start, of_frame

    def advance(self, held):
        work = self.of_frame if self.frame.now else self.of_start
        return Frame(self.frame.now + 100, (9, 9), [], extra_work=work)


def played(of_start, of_frame):
    project = SimpleNamespace(spec=SimpleNamespace(timeout=60))
    host = SimpleNamespace(project=project, code=lambda: Code([]), start=lambda _: Costly(of_start, of_frame))
    trials = Trials(host, Rules())
    trials.measure_work(trial := trials.play(holding(("nothing", 20))))
    return trials.thrift, len(trial.frames)


def test_work_shortens_trials():
    assert played(0, 0) == (1, 200)
    assert played(0, 2940) == (pytest.approx(0.5), 200)
    assert played(239_940, 0) == (0.25, 200)


def test_a_trial_is_cut_once_it_has_taken_too_much_work_but_never_within_three_seconds():
    assert played(0, 7940)[1] == 101
    assert played(0, 10**6)[1] == 32
