"""`olsim.certify_network`: a certificate for the user's own module."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from olsim.certify.devices import torch_device
from olsim.errors import InputError

if TYPE_CHECKING:
    from torch import nn

    from olsim.certify.neural.methods import CertifiedNetwork


def certify_network(
    module: "nn.Module",
    inputs: Any,
    labels: Any,
    *,
    trained_on: Any = None,
    prior: str | Mapping[str, Any] | None = None,
    posterior: str | Mapping[str, Any] | None = None,
    delta: float = 0.05,
    tries: int = 1,
    passes: int = 5,
    test: tuple[Any, Any] | None = None,
    duplicates: Literal["warn", "independent"] = "warn",
    seed: int = 0,
    device: str = "cpu",
    progress: bool = True,
) -> "CertifiedNetwork":
    """Train a posterior on the module's weights, or compress them, and certify the 0-1 risk.

    Args:
        module: Maps a float32 batch to a score for each class. It is copied, and not changed.
        inputs: An array, tensor or frame of i.i.d. examples. Preprocessing must not depend on them.
        labels: Each example's class, from 0.
        trained_on: Required. "nothing" draws the weights anew. "other-data" keeps them, and states
            that they are independent of the sample. Indices or a mask keep them, and name every
            row that they depend on; n leaves those out.
        prior: "learnt", "data-free", "recursive" or "given", or a dict like the [prior] table. By
            default "given" for a pretrained module, else "learnt", or "data-free" to compress.
        posterior: "gaussian" or "compressed", or a dict like the [posterior] table.
        delta: The chance that any of the certificates is false.
        tries: Among how many settings and seeds you choose by the result. They share delta.
        passes: Fresh draws of the weights for each example.
        test: Inputs and labels to measure `test_risk` on. They are no part of the bound.
        duplicates: "independent" declares that inputs which recur are independent draws.
        seed: Fixes the split, the training and the draws.
        device: "cpu", "cuda" or "auto".
        progress: Whether long work reports to stderr.
    """
    place = torch_device(device)  # says how to install torch, before an import can fail
    from olsim.certify.columns import in_order, names_of
    from olsim.certify.neural.methods import Job
    from olsim.certify.neural.modes import plain_modes
    from olsim.certify.neural.progress import Progress
    from olsim.certify.neural.provenance import seen_rows
    from olsim.certify.neural.sample import Sample
    from olsim.certify.neural.settings import (
        Confidence,
        Plan,
        Posterior,
        Prior,
        checked_seed,
        table,
    )

    sample = Sample.of(inputs, labels, "the sample")
    seen = seen_rows(trained_on, sample)
    if test is not None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise InputError("'test' should be a pair: (inputs, labels).", key="test")
    confidence = {"delta": delta, "tries": tries, "passes": passes, "duplicates": duplicates}
    plan = Plan(
        table(Prior, "prior", prior),
        table(Posterior, "posterior", posterior),
        table(Confidence, "certify", confidence),
        checked_seed(seed),
        pretrained=not (isinstance(trained_on, str) and trained_on == "nothing"),
    )
    columns, held_out = names_of(inputs), None
    if test is not None:
        held_out = Sample.of(in_order(test[0], columns), test[1], "the test set")
    with plain_modes(place):
        shown = Progress(progress)
        job = Job(module, sample, held_out, plan, place, shown, seen=seen, columns=columns)
        certified = job.run()
    for text in certified.warnings:
        warnings.warn(text, stacklevel=2)
    return certified
