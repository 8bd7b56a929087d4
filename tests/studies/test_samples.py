import json

import numpy as np
import pytest
import xarray as xr

import balance
from balance.analysis import findings
from balance.params import Param
from balance.studies.sweep import samples

SPACE = {"gap": "60:130", "frame_rate": "30:90", "gravity": "0.4:0.5"}
SMALL = {"episodes": 4, "max_steps": 600, "agents": "scripted", "workers": 1}


@pytest.mark.parametrize("method", samples.METHODS)
def test_each_parameter_is_covered_evenly_in_its_own_type(method):
    given = {
        Param("x", 1.0): "0:64",
        Param("n", 1): "1:4",
        Param("on", True): "false,true",
        Param("s", "a"): ["a", "b"],
    }
    drawn = samples.draw(given, {}, method, 64, seed=0)
    assert sorted(map(int, drawn["x"])) == list(range(64))
    assert [drawn["n"].count(n) for n in (1, 2, 3, 4)] == [16] * 4
    assert drawn["on"].count(True) == drawn["s"].count("a") == 32


@pytest.mark.long
def test_a_sample_scores_as_a_grid_cell_at_its_values():
    result = balance.sweep("flappy", SPACE, samples=8, sampler="LHS", **SMALL)
    assert result["score"].dims == ("agent", "player", "sample", "episode")
    one = result.isel(sample=5)
    cell = balance.sweep("flappy", {name: one[name].item() for name in SPACE}, fresh=True, **SMALL)
    np.testing.assert_array_equal(cell["y"].values.ravel(), one["y"].values.ravel())


@pytest.mark.long
def test_more_sobol_samples_reuse_the_first_and_repeated_ones_are_whole():
    balance.sweep("flappy", SPACE, samples=8, **SMALL)
    assert balance.sweep("flappy", SPACE, samples=20, **SMALL).attrs["reused_episodes"] == 8 * 4
    first, again = (balance.sweep("flappy", {"gap": [70, 150]}, samples=6, **SMALL) for _ in range(2))
    assert again.attrs["reused_episodes"] == 6 * 4
    xr.testing.assert_equal(first, again)


def test_the_report_says_which_parameters_matter(cli, open_page):
    params = [word for pair in SPACE.items() for word in ("--param", *pair)]
    outcome = cli(
        "sweep",
        "--game",
        "flappy",
        *params,
        "--samples",
        64,
        "--episodes",
        4,
        "--max-steps",
        600,
        "--out",
        "r.nc",
        "--json",
    )
    cell = json.loads(outcome.out)["cells"][3]
    kinds = {finding.parameter: finding.kind for finding in findings.findings(xr.load_dataset("r.nc"))}
    assert (kinds["gap"], kinds["frame_rate"]) == ("differs", "unclear")
    page = open_page("r.html")
    assert page.locator(".mark-symbol.role-mark path").count() == 3 * 64
    assert balance.watch(result="r.nc", set={"gap": cell["gap"]}, seconds=0.1, out="g.gif")["steps"] > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("100:50", "--samples", 8), "reversed"),
        (("50:5000", "--samples", 8), "out of bounds"),
        (("50", "--sampler", "lhs"), "--samples N"),
    ],
)
def test_bad_samples_are_refused(refused, words, message):
    assert message in refused("sweep", "--game", "flappy", "--param", "gap", *words)
