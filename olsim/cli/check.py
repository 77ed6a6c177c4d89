"""`olsim check`."""

from pathlib import Path

import click

from olsim.cli import shared
from olsim.errors import InputError


@click.command()
@click.argument("plugin", metavar="FILE_OR_NAME")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Give a parameter, such as eta=0.1, or fix a key of the game, such as game.experts=2.",
)
@click.option(
    "--plugin",
    "files",
    multiple=True,
    type=Path,
    metavar="FILE",
    help="Include a plugin file, such as that of its game or of an opponent.",
)
@shared.json_option
@click.pass_context
def check(
    ctx: click.Context,
    plugin: str,
    assignments: tuple[str, ...],
    files: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Test a game, a learner or an adversary, or each one in a file. The file's code will run."""
    from olsim.authoring.conformance import examine
    from olsim.scenario import Document

    for assignment in assignments:
        key, equals, _ = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set needs KEY=VALUE, such as eta=0.1, not '{assignment}'.")
    # In a table of their own, since a parameter may be called `learner`, as a scenario's list is.
    document = Document({"plugin": {}}).override(f"plugin.{text.strip()}" for text in assignments)
    with shared.plugins_may_print(as_json):
        report = examine(plugin, document.data["plugin"], files)
    if as_json:
        shared.print_json(report.as_json())
    else:
        click.echo(str(report))
    ctx.exit(shared.Status.DONE if report.passed else shared.Status.VIOLATED)
