"""`olsim new`."""

from pathlib import Path

import click

from olsim.cli import shared
from olsim.errors import InputError

_DEFAULT_GAME = "experts"


@click.command()
@click.argument("role", type=click.Choice(["learner", "adversary", "game"]))
@click.argument("name")
@click.option(
    "--game", metavar="KIND", help=f"The game that it plays. By default, {_DEFAULT_GAME}."
)
@click.option(
    "--plugin",
    "files",
    multiple=True,
    type=Path,
    metavar="FILE",
    help="Include a plugin file, such as that of the game.",
)
@click.option("--package", is_flag=True, help="Write an installable package, in a new folder.")
@shared.json_option
def new(
    role: str, name: str, game: str | None, files: tuple[Path, ...], package: bool, as_json: bool
) -> None:
    """Start a player or a game: write a working one here, with a scenario and a test."""
    from olsim.authoring.scaffold import scaffold

    if role == "game" and (game or files):
        raise InputError("--game and --plugin are for a new learner or adversary, not a new game.")
    with shared.plugins_may_print(as_json):
        made = scaffold(role, name, game or _DEFAULT_GAME, Path.cwd(), package=package, files=files)
    for note in made.notes:
        shared.complain(note, "notice")
    if as_json:
        shared.print_json(
            {"format": 1, "kind": made.kind, "files": made.files, "next": made.commands}
        )
    else:
        where = "" if role == "game" else f", for the {made.game} game"
        heading = f"Wrote the {role} '{made.kind}'{where}:"
        click.echo("\n  ".join([heading, *made.files]))
        click.echo("\n  ".join(["Next:", *made.commands]))
