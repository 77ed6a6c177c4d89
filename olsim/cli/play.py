"""`olsim play`."""

import contextlib
import signal
import sys
from pathlib import Path

import click

from olsim.cli import shared


@click.command()
@shared.scenario_argument
@shared.out_option
@shared.overwrite_option
@click.option("--resume", is_flag=True, help="Go on with an interrupted run: --out, or the latest.")
@click.option(
    "--workers",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Processes to play in. By default, every core once the work is worth it.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Play on this Dask cluster.")
@shared.set_option
@shared.json_option
@shared.device_option
@shared.compile_option
@click.option("--transcript", is_flag=True, help="Print each match round by round as well.")
def play(
    scenario: Path,
    out: Path | None,
    overwrite: bool,
    resume: bool,
    workers: int | None,
    scheduler: str | None,
    assignments: tuple[str, ...],
    as_json: bool,
    device: str,
    compiled: bool | None,
    transcript: bool,
) -> None:
    """Play a scenario, save the run with its report, and print a summary."""
    from olsim.api.workflow import Workflow, connected
    from olsim.cli.progress import Progress
    from olsim.scenario import Document, Scenario

    progress = Progress()
    command = shared.command_for("play", scenario, assignments, *shared.compile_flags(compiled))
    compiled = shared.compile_choice(compiled)
    # A debugger needs the matches in its own process.
    processes = workers or (None if compiled is False else "auto")
    with shared.plugins_may_print(as_json):
        document = Document.read(scenario).override(assignments)
        whole = Scenario(document, apart=processes is not None or scheduler is not None)
        flow = Workflow(
            whole, compiled=compiled, device=device, observers=[progress], command=command
        )
        with (
            connected(scheduler) as client,
            flow.claim(out, stem=scenario.stem, overwrite=overwrite, resume=resume) as folder,
            contextlib.closing(progress),
        ):
            try:
                results = flow.finish(processes, client)
            except KeyboardInterrupt:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
                results = flow.stop()
        if transcript:
            from olsim.report.transcript import print_transcripts

            print_transcripts(results)
    status = shared.show(results, as_json)
    if status == shared.Status.INTERRUPTED:
        done = f"{len(flow.run.finished.records):,} of {flow.run.size:,} matches"
        click.echo(
            f"Interrupted. {done} are saved in {folder.path}. Go on with --resume.", err=True
        )
    sys.exit(status)
