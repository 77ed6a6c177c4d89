"""From a scenario with a [model] table to its results."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from olsim.certify.builder import ListedCertificate, with_best_marked
from olsim.certify.devices import torch_device
from olsim.certify.duplicates import first_rows
from olsim.certify.neural.data.images import image_shape, read_images
from olsim.certify.neural.data.sample import Sample, differ_in_labels, shuffled
from olsim.certify.neural.files import CODE, POSTERIOR, PRIOR
from olsim.certify.neural.methods import CertifiedNetwork, NetworkCertifier
from olsim.certify.neural.networks.models import Architecture
from olsim.certify.neural.networks.modes import plain_modes
from olsim.certify.neural.progress import Progress
from olsim.certify.neural.settings import (
    CertifyOptions,
    Data,
    Model,
    Plan,
    Posterior,
    Prior,
    TopLevel,
    table,
)
from olsim.certify.neural.tuning import settings_code
from olsim.certify.relocation import refuse_changes
from olsim.core.parameters import DataSource, checked_values
from olsim.engine.description import versions
from olsim.errors import InputError
from olsim.scenario import Document
from olsim.scenario.builder import described_table
from olsim.storage.batch import Batch
from olsim.storage.folder import RunFolder
from olsim.storage.manifest import FORMAT
from olsim.storage.run import RunData
from olsim.storage.schema import CertificateRecord, Manifest

_SOURCES = {
    "kl": "Seeger 2002; Maurer 2004; Langford & Caruana 2001",
    "recursive": "Wu, Zhang, Cherief-Abdellatif & Seldin 2024, theorem 5",
    "occam": "Langford 2005; Zhou et al. 2019",
    "test-set": "Clopper & Pearson 1934",
}
_SECOND_TRY = (
    "The saved run already has certificates, so this is a second try. On the same rows, a model, "
    "prior or seed chosen from its results voids the new ones. Set certify.tuned = true in every "
    "run to pay for any choice of settings, or list K runs beforehand and set certify.tries = K."
)


def certify_document(
    document: Document,
    device: str,
    claim_folder: Callable[[], RunFolder],
    saved: RunData | None = None,
) -> RunData:
    """Claims the folder once the input is known to be good, and writes the networks there.

    `saved` is the run that the scenario comes from, if any. Its networks are trained again.
    """
    place = torch_device(device)
    with document.locating(), plain_modes(place):
        top = TopLevel(**checked_values(TopLevel, "A network's scenario", document.data, "key"))
        data, model = table(Data, "data", top.data), table(Model, "model", top.model)
        plan = Plan(
            table(Prior, "prior", top.prior),
            table(Posterior, "posterior", top.posterior),
            table(CertifyOptions, "certify", top.certify),
            top.seed,
        )
        bits = len(settings_code(data, model, plan)) if plan.certify.tuned else 0
        sample, test, hashes, columns, notes = _read(document, data, plan)
        inputs = [{"kind": "data", "source": k, "sha256": v} for k, v in hashes.items()]
        if saved is not None:
            refuse_changes(saved.info["inputs"], inputs)
        architecture = Architecture(model, image_shape(tuple(sample.inputs.shape[1:])))
        certifier = NetworkCertifier(
            architecture.body(),
            sample,
            test,
            plan,
            place,
            Progress(),
            architecture,
            settings_bits=bits,
            columns=columns,
        )
    folder = claim_folder()
    with document.locating(), plain_modes(place):
        certified = certifier.run()
    folder.write(CODE if plan.compressed else POSTERIOR, certified.predictor.as_bytes())
    if certified.prior is not None:
        folder.write(PRIOR, certified.prior.as_bytes())
    info: Manifest = {
        "format": FORMAT,
        "status": "complete",
        "title": top.title or (document.path.stem if document.path else "olsim"),
        "command": "",
        "compiled": False,
        "file": None if document.path is None else str(document.path.absolute()),
        "folder": str(document.folder),
        "text": document.text,
        "scenario": described_table(document.with_typed_paths()),
        "versions": versions() | {"torch": str(torch.__version__)},
        "inputs": inputs,
        "notes": notes,
        "warnings": [
            *certified.warnings,
            *[_SECOND_TRY] * _tries_again(saved, document, plan, place),
        ],
        "pairings": [],
        "certificates": _records(certifier, certified),
    }
    return RunData(info, Batch.of([]))


def _tries_again(
    saved: RunData | None, document: Document, plan: Plan, place: torch.device
) -> bool:
    """Another device draws other numbers, as another seed would. `tuned` pays only for settings."""
    for earlier in [] if saved is None else saved.info["certificates"]:
        both = plan.certify.tuned and "settings_bits" in earlier["details"]
        paid = both and earlier["delta"] == plan.certify.delta
        if (document.overridden and not paid) or earlier["device"] != place.type:
            return True
    return False


def _records(certifier: NetworkCertifier, certified: CertifiedNetwork) -> list[CertificateRecord]:
    plan = certifier.plan
    labels = ["compression" if plan.compressed else f"{plan.prior_kind} prior", "prior's network"]
    files = [CODE if plan.compressed else POSTERIOR, PRIOR]
    listed = [
        ListedCertificate(
            certificate=each,
            label=label,
            file=file,
            source=_SOURCES[each.theorem],
            contradicted=certifier.contradicts(each),
        )
        for label, file, each in zip(labels, files, certified.certificates, strict=False)
    ]
    return with_best_marked(listed)


def _read(
    document: Document, data: Data, plan: Plan
) -> tuple[Sample, Sample | None, dict[str, str], tuple[str, ...], list[str]]:
    """The sample, the test set, the sources' hashes, the columns' names, and notes."""
    labels, notes = None, []
    if data.labels is not None:
        with _about("data", "labels"):
            labels = Path(_source(document, data.labels))
    with _about("data", "file"):
        images = read_images(_source(document, data.file), labels)
        sample, hashes = Sample.of(*images.train, "the sample"), images.hashes
        test = None if images.test is None else Sample.of(*images.test, "the test set")
    columns = images.columns
    if data.distinct:
        total, sample = len(sample), sample[first_rows(sample.hashes())]
        notes.append(f"Examples left out as they repeat an earlier one: {total - len(sample):,}.")
    if data.rows is not None and data.rows < len(sample):
        order = np.arange(len(sample))
        order = shuffled(order, plan.seed, "rows") if data.shuffle else order
        sample, rest = sample[order[: data.rows]], sample[order[data.rows :]]
        if not data.shuffle and differ_in_labels(sample, rest):
            raise InputError(
                f"The first {data.rows:,} rows have other shares of the classes than the rest, so "
                "they are no i.i.d. sample. Set shuffle = true.",
                key=("data", "rows"),
            )
        test = test or rest
    if plan.certify.test is not None:
        with _about("certify", "test"):
            images = read_images(_source(document, plan.certify.test))
            test = Sample.of(*(images.test or images.train), "the test set")
        hashes = hashes | images.hashes
    notes.append(f"{len(sample):,} examples, and {len(test) if test else 0:,} to test on.")
    return sample, test, hashes, columns, notes


def _source(document: Document, given: DataSource) -> str | Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"This should be a path, sklearn:NAME or openml:NAME, not {given!r:.60}.")
    packaged = isinstance(given, str) and given.startswith(("sklearn:", "openml:"))
    return str(given) if packaged else document.resolve(given)


@contextlib.contextmanager
def _about(*key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(str(error), key=key) from None
