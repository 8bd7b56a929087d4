import click

from balance import api
from balance.cli import options


@click.command("report")
@click.argument("sources", nargs=-1, required=True, metavar="FILE.nc|AGENT...")
@click.option(
    "--playtest", "playtests", multiple=True, metavar="FILE.csv", help="People's scores to draw too."
)
@options.out("FILE", "A .html, .png, .svg or .csv file. [default: .html beside a single result]")
@options.as_json
@options.debug
def command(sources: tuple[str, ...], playtests: tuple[str, ...], out: str | None, as_json: bool) -> None:
    """Draw results, or how agents learned.

    \b
    Examples:
      balance report runs/gap.nc --out gap.png
      balance report runs/gap.nc --playtest runs/flappy-playtest.csv
    """
    from balance.cli import output

    with output.showing_progress():
        path = api.report(*sources, out=out, playtests=playtests)
    if as_json:
        output.print_json({"report": str(path)})
    else:
        click.echo(f"Report: {path}")
