import json
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
import xarray as xr
from PIL import Image

import balance
from balance import kinds
from balance.training import lookup

HOSTILE = '=1+1</script><b id="x">\\"{{7*7}}'


def labels(page):
    return page.locator(".chart svg text").all_text_contents()


def test_the_report_draws_offline_with_presets_bands_caps_and_tooltips(gap_result, open_page):
    page = open_page(gap_result.with_suffix(".html"))
    assert {"Easy", "Normal", "Hard", "gap (px)", "ppo", "scripted"} <= set(labels(page))
    assert page.locator(".mark-area path").count() == 2
    dots, triangles = (marks.locator("path") for marks in page.locator(".mark-symbol.role-mark").all())
    capped = xr.load_dataset(gap_result)["capped"].any("episode")
    assert (dots.count(), triangles.count()) == ((~capped).sum(), capped.sum())
    triangles.last.hover(force=True)
    assert "≥ 22" in page.locator("#vg-tooltip-element").inner_text()
    assert "at least this" in page.inner_text("figcaption")
    assert "balance sweep --game flappy --param gap 50:300:25" in page.inner_text("dl")


def test_two_parameters_get_a_heat_map_that_fits_a_phone(open_page):
    params = {"gap": "75:150:25", "gravity": [0.3, 0.45, 0.6]}
    balance.sweep("flappy", params, episodes=3, max_steps=500, out="r.nc")
    page = open_page("r.html", width=380)
    assert page.locator(".chart").first.locator(".mark-rect.role-mark").first.locator("path").count() == 12
    assert page.locator(".chart svg").count() == 3
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_users_text_stays_text(gap_result, open_page):
    result = xr.load_dataset(gap_result).assign_coords(agent=[HOSTILE, "b"]).rename(gap=f"a.{HOSTILE}")
    result.attrs |= {"game_title": HOSTILE, "warnings": json.dumps([HOSTILE])}
    page = open_page(balance.report(result, out="r.html"))
    page.locator(".mark-symbol.role-mark path").first.hover(force=True)
    assert page.locator("#x").count() == 0
    assert HOSTILE in page.inner_text("h1")
    assert HOSTILE in labels(page)
    assert HOSTILE in page.locator("#vg-tooltip-element").inner_text()
    assert pd.read_csv(balance.report(result, out="r.csv")).agent[0] == "'" + HOSTILE
    assert HOSTILE in "".join(ElementTree.parse(balance.report(result, out="r.svg")).getroot().itertext())


@pytest.mark.long
def test_png_svg_and_csv(cli, gap_result):
    for name in ("r.png", "r.SVG", "r.csv"):
        assert cli("report", gap_result, "--out", name).code == 0
    with Image.open("r.png") as picture:
        assert (0, 114, 178) in {colour for _, colour in picture.convert("RGB").getcolors(10**6)}
    assert "at least this" in "".join(ElementTree.parse("r.SVG").getroot().itertext())
    table = pd.read_csv("r.csv").set_index(["agent", "gap"])
    result = xr.load_dataset(gap_result)
    for (agent, gap), row in table.iterrows():
        cell = result.sel(agent=agent, gap=gap)
        assert (row["mean"], row["capped_share"]) == pytest.approx(
            (cell.score.mean().item(), cell.capped.mean().item())
        )
    assert len(table) == 22


def test_the_training_report_has_curves_and_term_shares(open_page):
    folders = [lookup.shipped_folder(kinds.load("flappy"), name) for name in ("ppo", "a2c")]
    page = open_page(balance.report(*folders))
    assert page.locator(".chart svg").count() == 5
    assert {"training steps", "wall time (s)", "reward per step", "score", "centring", "death"} <= set(
        labels(page)
    )


@pytest.mark.parametrize("damage", ["missing", "empty", "halved", "text", "foreign", "partial", "newer"])
def test_a_damaged_result_is_refused(refused, gap_result, damage):
    content, result = gap_result.read_bytes(), xr.load_dataset(gap_result)
    written = {"empty": b"", "halved": content[: len(content) // 2], "text": b"gap,score\n"}
    datasets = {
        "foreign": xr.Dataset({"score": ("x", [1])}),
        "partial": result.drop_vars("capped"),
        "newer": result.assign_attrs(format_version=3),
    }
    if damage in written:
        Path("bad.nc").write_bytes(written[damage])
    elif damage in datasets:
        datasets[damage].to_netcdf("bad.nc")
    assert ("Upgrade" if damage == "newer" else "bad.nc") in refused("report", "bad.nc")


def test_a_report_never_overwrites_its_input(refused, gap_result):
    Path("people.csv").write_text("gap,score\n100,3\n")
    assert "its own input" in refused("report", gap_result, "--playtest", "people.csv", "--out", "people.csv")
    assert "End it in" in refused("report", gap_result, "--out", gap_result)


def test_playtests_under_the_same_values_are_drawn(gap_result, open_page):
    Path("people.csv").write_text(
        "tester,gap,gravity,score\nA,150,0.45,4\nA,150,0.45,8\nA,150,0.9,100\nB,100,0.9,1\n"
    )
    page = open_page(balance.report(gap_result, playtests="people.csv", out="r.html"))
    (diamond,) = page.locator(".mark-symbol.role-mark").last.locator("path").all()
    diamond.hover(force=True)
    assert "6 over 2 games" in page.locator("#vg-tooltip-element").inner_text()


def test_playtests_that_match_nothing_are_said(gap_result):
    Path("people.csv").write_text("game,gap,score\npong,150,4\n")
    assert "No playtest row is drawn" in balance.report(
        gap_result, playtests="people.csv", out="r.html"
    ).read_text("utf-8")
