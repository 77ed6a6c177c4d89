"""What the commands share: options, exit statuses and output."""

import contextlib
import functools
import json
import os
import shlex
import sys
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING

import click

from olsim.errors import InputError, MatchError, printable

if TYPE_CHECKING:
    from olsim.scenario import Document, Scenario
    from olsim.storage.folder import RunFolder
    from olsim.storage.run import RunData


class Status(IntEnum):
    DONE = 0
    VIOLATED = 1
    BAD_INPUT = 2
    MATCH_FAILED = 3
    INTERRUPTED = 130


class Commands(click.Group):
    """Turns olsim's errors into a message and a status."""

    def invoke(self, ctx: click.Context) -> object:
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "reconfigure"):
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except (InputError, MatchError) as error:
            complain(str(error))
            ctx.exit(Status.BAD_INPUT if isinstance(error, InputError) else Status.MATCH_FAILED)
        except MemoryError:
            complain("There is not enough memory for this. Make the game or the run smaller.")
            ctx.exit(Status.BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(Status.INTERRUPTED)


scenario_argument = click.argument("scenario", type=click.Path(readable=False, path_type=Path))
set_option = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change a scenario key, such as rounds=1000 or learner.hedge.eta=0.1.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
out_option = click.option(
    "--out",
    type=click.Path(readable=False, path_type=Path),
    metavar="DIR",
    help="The folder to save in. By default, a new one under runs/.",
)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    help="Where torch computes certificates.",
)
compile_option = click.option(
    "--compile/--no-compile",
    "compiled",
    default=None,
    help="Compile even a short run, or play in plain Python, as for a debugger.",
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace a run that is in --out.")


def complain(text: str, label: str = "error") -> None:
    coloured = not os.environ.get("NO_COLOR")
    head = click.style(f"{label}:", fg="red" if label == "error" else "yellow", bold=True)
    click.echo(f"{head if coloured else f'{label}:'} {printable(text)}", err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, allow_nan=False))


@contextlib.contextmanager
def plugins_may_print(as_json: bool) -> Iterator[None]:
    """With `--json`, whatever plugins print goes to stderr, so that stdout holds only the JSON."""
    with contextlib.redirect_stdout(sys.stderr) if as_json else contextlib.nullcontext():
        yield


def read_scenario(path: Path, assignments: tuple[str, ...]) -> "Scenario":
    from olsim.scenario import Document, Scenario

    return Scenario(Document.read(path).override(assignments))


def command_for(name: str, path: Path, assignments: tuple[str, ...], *flags: str) -> str:
    """The command that reproduces a run."""
    changes = [word for assignment in assignments for word in ("--set", assignment)]
    return shlex.join(["olsim", name, path.as_posix(), *changes, *flags])


def compile_choice(flag: bool | None) -> bool | None:
    """What the flag asks for, or else OLSIM_COMPILE. None leaves it to the run's length."""
    from olsim.engine.compiling import choice_of

    return choice_of(True) if flag is None else flag


def compile_flags(flag: bool | None) -> list[str]:
    return [] if flag is None else ["--compile" if flag else "--no-compile"]


def claim_folder(out: Path | None, stem: str, overwrite: bool, document: "Document") -> "RunFolder":
    from olsim.storage.folder import RunFolder

    paths, notice = document.saved_paths(), functools.partial(complain, label="notice")
    return RunFolder.claim(out, stem, overwrite=overwrite, paths=paths, notice=notice)


def show(results: "RunData", as_json: bool) -> Status:
    """Print a run's summary or JSON, and its failures. Returns the exit status that it earns."""
    if as_json:
        print_json(results.as_json())
    else:
        from olsim.report.renderers.terminal import print_summary

        print_summary(results)
    return status_of(results)


def status_of(results: "RunData") -> Status:
    """Print a run's failures. Returns the exit status that it earns."""
    from olsim.storage.run import any_violated, errors_in

    errors = errors_in(results)
    for error in errors[:10]:
        complain(error)
    if len(errors) > 10:
        complain(f"{len(errors) - 10:,} more failures are in the saved run.")
    if results.info["status"] == "interrupted":
        return Status.INTERRUPTED
    return (
        Status.MATCH_FAILED if errors else Status.VIOLATED if any_violated(results) else Status.DONE
    )
