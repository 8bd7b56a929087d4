"""A function for each command: it runs a study, and writes the page that `reports` draws from the result.

Each imports what it needs when called, so that the others start fast.
"""

# ruff: noqa: F401 (`balance.__all__` lists these names)
from balance.api.agents import train
from balance.api.catalogue import games, init, levels
from balance.api.changes import check, diff
from balance.api.contests import parallel_env, serve, tournament
from balance.api.experiments import curriculum, study
from balance.api.people import calibrate, predict
from balance.api.reviews import review
from balance.api.sweeps import clean, report, show, sweep
from balance.api.targets import solve, tune
from balance.api.windows import play, watch
