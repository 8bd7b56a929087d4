"""The commands for finding what an edit did to a game, by a comparison or by checks."""

from typing import Any

from balance.cli.command import command, typed_value
from balance.cli.flags import Positional
from balance.cli.output import print_lines, print_table


@command(
    failed=lambda result: result["changed"] or (result["cannot_tell"] and result["edited"]),
    old=Positional("OLD.nc"),
    new=Positional("NEW.nc"),
)
def diff(result: Any) -> None:
    """Say what a patch changed, from a sweep before it and one after.

    Exits with 1 if it finds a change, or cannot tell what an edit did.

    \b
    Example:
      balance diff before.nc after.nc --out changes.html
    """
    table = result["_table"]
    print_table(table["columns"], table["rows"])
    print_lines(*table["notes"], "", result["method"], *result["findings"])
    if out := typed_value("out"):
        print_lines("", f"Report: {out}")


@command(failed=lambda result: not result["passed"], spec=Positional("SPEC.toml"))
def check(result: Any) -> None:
    """Test assertions about a game's balance, such as "Hard is harder than Normal".

    Exits with 1 unless all pass.

    \b
    Example:
      balance check sweeps/flappy-checks.toml --junit balance.xml
    """
    for verdict in result["checks"]:
        print_lines(f"{verdict['status'].upper():<13} {verdict['name']}", f"{'':<13} {verdict['text']}")
    print_lines("", result["summary"])
