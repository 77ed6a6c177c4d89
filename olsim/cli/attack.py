"""`olsim attack`."""

import contextlib
import sys
from pathlib import Path

import click

from olsim.cli import shared


@click.command()
@shared.scenario_argument
@shared.out_option
@shared.overwrite_option
@shared.set_option
@shared.json_option
@shared.compile_option
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    metavar="ROLLOUTS",
    help="The sequences that a search tries on each learner. By default, a few seconds' worth.",
)
@click.option(
    "--work-limit",
    type=click.IntRange(min=1),
    metavar="STEPS",
    help="The steps of the exact search, for each learner. By default, 2000000.",
)
@click.option(
    "--realisable/--any-labels",
    default=None,
    help="Whether a hypothesis must give every label. By default, unless the learner randomises.",
)
@click.option("--norm", type=float, help="The largest norm of a vector in the convex game.")
@click.option("--target-bound", type=float, help="The largest size of a real target.")
def attack(
    scenario: Path,
    out: Path | None,
    overwrite: bool,
    assignments: tuple[str, ...],
    as_json: bool,
    compiled: bool | None,
    **settings: float | None,
) -> None:
    """Find each learner's worst sequence, and save it with a scenario that replays it."""
    from olsim.api.workflow import publish
    from olsim.attacks.api import checked_options
    from olsim.attacks.runs import Attacks
    from olsim.attacks.summary import summary_of
    from olsim.cli.progress import Progress

    given = {name: value for name, value in settings.items() if value is not None}
    options = checked_options(compiled=shared.compile_choice(compiled), **given)
    flags = [*map(_flag, given, given.values()), *shared.compile_flags(compiled)]
    command = shared.command_for("attack", scenario, assignments, *flags)
    with shared.plugins_may_print(as_json), contextlib.closing(Progress()) as progress:
        attacks = Attacks(shared.read_scenario(scenario, assignments), options, [progress], command)
        document = attacks.scenario.document
        with shared.claim_folder(out, scenario.stem, overwrite, document) as folder:
            try:
                with _waiting():
                    attacks.search(folder)
            except KeyboardInterrupt:
                if not attacks.runs:
                    raise
            results = attacks.conclude(folder)
            publish(results, folder)
    if as_json:
        shared.print_json(results.as_json())
    else:
        click.echo(summary_of(attacks.runs, results))
    status = shared.status_of(results)
    if status == shared.Status.INTERRUPTED:
        done = f"{len(attacks.runs):,} of {len(attacks.problems):,}"
        click.echo(f"Interrupted. {done} attacks are saved in {folder.path}.", err=True)
    sys.exit(status)


def _flag(name: str, value: float) -> str:
    if name == "realisable":
        return "--realisable" if value else "--any-labels"
    return f"--{name.replace('_', '-')}={value}"


def _waiting() -> contextlib.AbstractContextManager[object]:
    if not sys.stderr.isatty():
        return contextlib.nullcontext()
    from rich.console import Console

    return Console(stderr=True).status("Searching")
