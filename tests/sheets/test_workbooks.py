"""Excel workbooks, wherever a table is read."""

import datetime
import zipfile
from pathlib import Path

import openpyxl
import pytest

from balance import InputError
from balance.analysis import scenes
from balance.sheets import attempts, pass_rates, playtests, workbooks

RATES = [["Week 3"], [], ["Level", "Attempts", "Wins"], ["A", 200, 180], ["B", 100, 7], ["Total", 300, 187]]
LEVELS = [["level", "gap", "made"], ["A", 1.234, datetime.date(2025, 1, 2)], ["B", 0.1 + 0.2]]


def write(formats=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
        for place, number_format in formats:
            sheet[place].number_format = number_format
    book.save("b.xlsx")
    return Path("b.xlsx")


def edit(old, new):
    with zipfile.ZipFile("b.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts["xl/worksheets/sheet1.xml"]
    parts["xl/worksheets/sheet1.xml"] = parts["xl/worksheets/sheet1.xml"].replace(old, new)
    with zipfile.ZipFile("b.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def played(listed=None):
    reader = pass_rates.LevelReader(["game"], {"gap": 1.0}, {})
    known = reader.listed(Path(listed)) if listed else []
    rows = reader.played(attempts.read_sheet(Path("b.xlsx")), known, None, bool)
    return [(row.values["gap"], row.wins, row.attempts) for row in rows]


def test_the_worksheet_with_the_header_is_read_and_one_of_several_must_be_named():
    write(Notes=[["Read me"]], Hidden=RATES, Rates=RATES, Levels=LEVELS)
    assert played("b.xlsx:levels") == [(1.234, 180, 200), (0.3, 7, 100)]
    with pytest.raises(InputError, match=r"several worksheets that could be meant: Rates, Levels\. Name one"):
        played("b.xlsx")
    with pytest.raises(InputError, match="Did you mean 'Levels'"):
        played("b.xlsx:Level")


def test_playtests_and_scenes_may_be_workbooks():
    sheet = playtests.read_sheet(write(S=[[None, "fog", "score"], [None, True, 3], [None, False, 12.125]]))
    (rows,) = playtests.games([sheet], ["game"], {"fog": False}, {})
    assert rows[["fog", "score"]].values.tolist() == [[True, 3], [False, 12.125]]
    assert scenes.read(write(S=[["scene", "gap"], ["a", 1], ["b", 0]])).holds.tolist() == [[True], [False]]


@pytest.mark.parametrize(("value", "number_format"), [(0.9, "0%"), (90, '0"%"')])
def test_a_percentage_is_read_as_it_is_shown(value, number_format):
    write([("C2", number_format)], S=[["gap", "attempts", "wins"], [1, 200, value]])
    assert played() == [(1, 180, 200)]


def test_a_formula_gives_its_saved_value_and_is_never_worked_out():
    write(S=[["gap", "attempts", "wins"], [1, 200, "=1+1"]])
    with pytest.raises(InputError, match="the formula in C2 has no saved value"):
        played()
    with zipfile.ZipFile("b.xlsx") as archive:
        empty = b"<v></v>" if b"<v></v>" in archive.read("xl/worksheets/sheet1.xml") else b"<v />"
    edit(empty, b"<v>180</v>")
    assert played() == [(1, 180, 200)]


@pytest.mark.long
def test_a_workbook_past_the_limits_is_refused(monkeypatch):
    write(S=RATES)
    edit(b'<row r="6"', b'<row r="2000000"')
    with pytest.raises(InputError, match="1,048,576 lines"):
        played()
    monkeypatch.setattr(workbooks, "MAX_UNPACKED", 100_000)
    edit(b"Week 3", b" " * 100_000)
    with pytest.raises(InputError, match="unpacks to over the limit"):
        played()


def test_what_is_no_workbook_is_refused_with_the_cure():
    write(S=RATES)
    edit(b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet')
    for content in (Path("b.xlsx").read_bytes(), Path("b.xlsx").read_bytes()[:900], b"gap,score\n"):
        Path("b.xlsx").write_bytes(content)
        with pytest.raises(InputError, match="cannot be read as a workbook"):
            played()
    with pytest.raises(InputError, match=r"Save it as \.xlsx or \.csv"):
        playtests.read_sheet(Path("b.xls"))
