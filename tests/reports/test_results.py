"""How a result stores the casual player's episodes, and how it labels its agents."""

import json
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import balance
from balance import results
from balance.analysis import sweep_summary
from balance.reports import findings, panel, profiles, table

# From `balance sweep --game flappy --param gap 90,130,200 --episodes 4 --max-steps 1500`, in format 1.
VERSION_1 = Path(__file__).parent / "stored" / "casual-version-1.nc"
FIELDS = ("score", "steps", "capped")


def test_version_1_opens_with_all_its_casual_episodes_and_is_saved_as_today():
    old = json.loads(xr.load_dataset(VERSION_1).attrs["casual"])
    results.save(results.load(VERSION_1), Path("again.nc"))
    again = xr.load_dataset("again.nc")
    assert (again.attrs["format_version"], "casual" in again.attrs) == (2, False)
    for result in (again, results.given(xr.load_dataset(VERSION_1))):
        casual = results.casual(result).sel(agent="ppo", player="casual")
        assert [casual[field].values.tolist() for field in FIELDS] == [old[field] for field in FIELDS]


def test_version_1_is_migrated_after_a_selection_and_without_a_damaged_attribute():
    stored = xr.load_dataset(VERSION_1)
    part = results.given(stored.sel(gap=[200, 90]).isel(episode=[2, 3]))
    scores = json.loads(stored.attrs["casual"])["score"]
    assert part["casual_score"].values.tolist() == [scores[2][2:], scores[0][2:]]
    assert "casual" in stored.attrs, "the user's Dataset is left as it was"
    assert results.casual(results.given(stored.assign_attrs(casual='{"agent": 1}'))) is None


def test_casual_episodes_follow_their_agent_and_are_no_metric():
    result = results.load(VERSION_1)
    assert results.casual(result.assign_coords(agent=["other"])) is None
    assert results.casual(results.scored_by(result, "steps")) is None
    with pytest.raises(balance.InputError, match="Unknown metric"):
        results.scored_by(result, "casual_score")


def test_the_casual_player_stops_at_100_episodes():
    result = balance.sweep("flappy", {"gap": [150, 200]}, episodes=103, max_steps=300, workers=1)
    assert result["casual_score"].notnull().sum("episode").values.tolist() == [100, 100]
    assert results.casual(result).sizes["episode"] == 100
    assert results.casual(result.isel(episode=[101, 102])) is None


@pytest.mark.parametrize(
    ("agent", "algorithm", "alone", "as_casual"),
    [
        ("auto", "dqn", "auto (DQN)", "auto (DQN, casual)"),
        ("auto", "ppo", "auto (PPO)", "auto (PPO, casual)"),
        ("ppo", "cmaes", "ppo (CMA-ES)", "ppo (CMA-ES, casual)"),
        ("ppo", "ppo", "ppo", "ppo (casual)"),
        ("my-folder", "dqn", "my-folder", "my-folder (casual)"),
    ],
)
def test_the_table_legend_and_findings_name_the_method_of_a_races_winner(agent, algorithm, alone, as_casual):
    result = results.load(VERSION_1).assign_coords(agent=[agent], algorithm=("agent", [algorithm]))
    result["casual_score"].attrs["agent"] = agent
    sweep = sweep_summary.summarise(result)
    rows = table.sweep_table(sweep, 10).rows
    assert {row[0] for row in rows} == {alone} and all(row[-2] for row in rows)
    own, casual = findings.texts(sweep)
    assert own.startswith(f"{alone}: ") and f" {as_casual}: " in casual
    chart = profiles.profile(sweep.cells, "gap", pd.DataFrame(columns=["p0", "series"]), sweep.casual.cells)
    assert f'"domain": {json.dumps([alone, as_casual])}' in json.dumps(chart.to_dict())


def test_a_panel_names_the_method_too(gap_result):
    result = results.load(gap_result).assign_coords(
        agent=["auto", "a2c"], algorithm=("agent", ["dqn", "a2c"])
    )
    sweep = sweep_summary.summarise(result.assign_attrs(panel='["auto", "a2c"]'))
    assert {row[0] for row in table.sweep_table(sweep, 99).rows} == {"auto (DQN)", "a2c", "panel"}
    assert panel.note(sweep)[0].startswith("The panel is auto (DQN) and a2c")
