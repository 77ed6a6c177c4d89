"""`olsim certify`."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from olsim.cli import shared
from olsim.errors import InputError

if TYPE_CHECKING:
    from olsim.scenario import Document
    from olsim.storage.folder import RunFolder
    from olsim.storage.run import RunData


@click.command()
@click.argument(
    "source", metavar="SCENARIO_OR_RUN", type=click.Path(readable=False, path_type=Path)
)
@shared.out_option
@shared.overwrite_option
@shared.set_option
@shared.json_option
@shared.device_option
def certify(
    source: Path,
    out: Path | None,
    overwrite: bool,
    assignments: tuple[str, ...],
    as_json: bool,
    device: str,
) -> None:
    """Certify the risk of what a scenario or a saved run has learnt, in a new run."""
    from olsim.api.workflow import publish
    from olsim.certify.saved import opened
    from olsim.storage.run import errors_in

    flags = ["--device", device] * (device != "auto")
    command = shared.command_for("certify", source, assignments, *flags)
    with shared.plugins_may_print(as_json), contextlib.ExitStack() as stack:
        document, saved = opened(source, assignments)
        stem = source.stem if saved is None else f"{source.resolve().stem}-certified"
        claimed: list[RunFolder] = []

        def claim_folder() -> "RunFolder":
            folder = shared.claim_folder(out, stem, overwrite, document)
            claimed.append(stack.enter_context(folder))
            return claimed[0]

        if "model" in document.data:
            from olsim.certify.neural import certify_document

            results = certify_document(document, device, claim_folder, saved)
            for text in results.info["warnings"]:
                shared.complain(text, "notice")
        else:
            results = _certified(document, saved, device, claim_folder)
        results.info["command"] = command
        publish(results, claimed[0], whole=bool(results.info["certificates"]))
    if not results.info["certificates"] and not errors_in(results):
        raise InputError("Nothing could be certified: see the warnings above.")
    sys.exit(shared.show(results, as_json))


def _certified(
    document: "Document",
    saved: "RunData | None",
    device: str,
    claim_folder: Callable[[], "RunFolder"],
) -> "RunData":
    from olsim.api.workflow import Workflow
    from olsim.certify.saved import matches_to_keep
    from olsim.cli.progress import Progress
    from olsim.scenario import Scenario
    from olsim.storage.run import RunData

    document.data.setdefault("certify", {})
    progress = Progress()
    compiled = shared.compile_choice(None) if saved is None else bool(saved.info["compiled"])
    flow = Workflow(Scenario(document), compiled=compiled, device=device, observers=[progress])
    run, certifier = flow.run, flow.certifier
    assert certifier is not None
    kept = None if saved is None else matches_to_keep(saved, document, run.info)
    if saved is not None and saved.info["certificates"] and document.overridden:
        run.events.notice(
            "The saved run already has certificates, and no share of delta pays for this second "
            "try. On the same rows, settings chosen from its results void the new ones; and if you "
            "keep the better run, their deltas add up. To choose among settings, use one [sweep]."
        )
    folder = claim_folder()
    folder.write_manifest(run.info)
    with contextlib.closing(progress):
        if kept is None:
            run.play("auto")
            results = run.results()
        else:
            for text in run.info["warnings"]:
                run.events.notice(text)
            results = RunData(
                run.info | {"status": "complete", "warnings": run.events.notices},
                kept,
                games=run.games,
            )
        results.info["certificates"] = certifier.run(results, folder, run.events.notice)
    return results
