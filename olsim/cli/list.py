"""`olsim list`."""

from pathlib import Path

import click

from olsim.cli import shared


@click.command("list")
@click.argument("name", required=False)
@click.option(
    "--plugin", "files", multiple=True, type=Path, metavar="FILE", help="Include a plugin file."
)
@shared.json_option
def list_plugins(name: str | None, files: tuple[Path, ...], as_json: bool) -> None:
    """Show the catalogue, or one entry's parameters, guarantee and source."""
    from olsim.registry import listing
    from olsim.registry.catalogue import Catalogue

    with shared.plugins_may_print(as_json):
        catalogue = Catalogue()
        for file in files:
            catalogue.add_file(file)
    classes = catalogue.offered() if name is None else catalogue.named(name)
    for problem in catalogue.problems:
        shared.complain(problem, "notice")
    entries = listing.entries(classes, catalogue)
    if as_json:
        shared.print_json({"format": 1, "plugins": entries})
    else:
        click.echo(listing.overview(entries) if name is None else listing.manual(entries))
