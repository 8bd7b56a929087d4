import click

from balance import api
from balance.cli import options


@click.command("diff")
@click.argument("old", metavar="OLD.nc")
@click.argument("new", metavar="NEW.nc")
@options.out("FILE", "Also write a .html, .png, .svg or .csv report.")
@options.as_json
@options.debug
def command(old: str, new: str, out: str | None, as_json: bool) -> int:
    """Say what a patch changed, from a sweep before it and one after.

    Exits with 1 if it finds a change.

    \b
    Example:
      balance diff before.nc after.nc --out changes.html
    """
    from balance.cli import output

    with output.showing_progress():
        found = api.diff(old, new, out=out)
    text = found.pop("_table")
    if as_json:
        output.print_json(found)
    else:
        output.print_warnings(found["warnings"])
        output.print_table(text["columns"], text["rows"])
        click.echo("\n".join([*text["notes"], "", found["method"], *found["findings"]]))
        if out:
            click.echo(f"\nReport: {out}")
    return int(found["changed"])
