import click

from balance import api
from balance.cli import options


@click.command("clean")
@options.as_json
@options.debug
def command(as_json: bool) -> None:
    """Delete the stored episodes that let sweeps resume. Results and agents stay.

    \b
    Example:
      balance clean
    """
    from balance.cli import output

    freed = api.clean()
    if as_json:
        output.print_json({"bytes": freed})
    else:
        click.echo(f"Deleted {freed:,} bytes of stored episodes.")
