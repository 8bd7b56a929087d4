"""Loading the templates of the pages."""

import jinja2


def environment() -> jinja2.Environment:
    """Return a Jinja environment for the files in `templates`, which escapes all that is put in them."""
    loader = jinja2.PackageLoader("balance.reports")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
