"""`olsim attack`."""

import contextlib
import sys
from pathlib import Path
from typing import Any

import click

from olsim.cli import shared


@click.command()
@shared.scenario_argument
@shared.out_option
@shared.overwrite_option
@shared.set_option
@shared.json_option
@click.option("--no-compile", is_flag=True, help="Play in plain Python, as for a debugger.")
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
    help="The steps of the exact search, for each classification learner. By default, 2000000.",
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
    no_compile: bool,
    **settings: Any,
) -> None:
    """Find each learner's worst sequence, and save it with a scenario that replays it."""
    from olsim.api.workflow import publish
    from olsim.attacks.api import checked_options
    from olsim.attacks.campaign import Campaign
    from olsim.attacks.summary import summary_of
    from olsim.cli.progress import Progress

    given = {name: value for name, value in settings.items() if value is not None}
    options = checked_options(compiled=not no_compile, **given)
    flags = [*map(_flag, given.items()), *["--no-compile"] * no_compile]
    command = shared.command_for("attack", scenario, assignments, *flags)
    with shared.plugins_may_print(as_json), contextlib.closing(Progress()) as progress:
        campaign = Campaign(
            shared.read_scenario(scenario, assignments), options, [progress], command
        )
        document = campaign.scenario.document
        with shared.claim_folder(out, scenario.stem, overwrite, document) as folder:
            try:
                with _waiting():
                    campaign.search(folder)
            except KeyboardInterrupt:
                if not campaign.cases:
                    raise
            results = campaign.conclude(folder)
            publish(results, folder)
    if as_json:
        shared.print_json(results.as_json())
    else:
        click.echo(summary_of(campaign.cases, results))
    status = shared.status_of(results)
    if status == shared.Status.INTERRUPTED:
        done = f"{len(campaign.cases):,} of {len(campaign.arenas):,}"
        click.echo(f"Interrupted. {done} attacks are saved in {folder.path}.", err=True)
    sys.exit(status)


def _flag(sweep_point: tuple[str, Any]) -> str:
    name, value = sweep_point
    if name == "realisable":
        return "--realisable" if value else "--any-labels"
    return f"--{name.replace('_', '-')}={value}"


def _waiting() -> contextlib.AbstractContextManager[Any]:
    if not sys.stderr.isatty():
        return contextlib.nullcontext()
    from rich.console import Console

    return Console(stderr=True).status("Searching")
