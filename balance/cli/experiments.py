"""The commands for studies of agents and of level order."""

from typing import Any

from balance.cli.command import command, typed_value
from balance.cli.flags import Flag, Positional
from balance.cli.output import print_lines, print_table


@command(
    spec=Positional("SPEC.toml"),
    out=Flag("DIR", "The folder for agents, results and reports. [default: runs/SPEC]"),
)
def study(result: Any) -> None:
    """Run a study: of algorithms, of transfer between levels, or of changes of art.

    If it is interrupted, the same command resumes it.

    \b
    Examples:
      balance study studies/thesis.toml --shipped
      balance study studies/platformer-transfer.toml
    """
    if "findings" in result:
        print_lines(*result["findings"])
    else:
        import pandas as pd

        from balance.reports import comparison

        ranking, cost = pd.DataFrame(result["ranking"]), pd.DataFrame(result["cost"])
        for table in (comparison.ranking_table(ranking), comparison.cost_table(cost)):
            print_table(table.columns, table.rows)
            print_lines(*table.notes, "")
        print_lines(comparison.verdict(ranking))
    print_lines("", f"Report: {result['report']}")


@command(
    scenes=Positional("SCENES.csv|RESULT.nc"),
    objective="smooth (default), contrast, coverage or pacing.",
    seed="Another gives another ordering. [default: 0]",
)
def curriculum(result: Any) -> None:
    """Divide scenes among levels, by the design patterns that they hold.

    The CSV file has a row for each scene, and a column of 0 and 1 for each pattern. The result of a
    sweep over levels serves too, and brings their difficulty.

    \b
    Example:
      balance curriculum scenes.csv --levels 8 --objective smooth --out levels.html
    """
    rows = [[str(number), ", ".join(names)] for number, names in enumerate(result["levels"], 1)]
    print_table(["level", "scenes"], rows, left=(1,))
    print_lines("", result["finding"])
    if out := typed_value("out"):
        print_lines(f"Report: {out}")
