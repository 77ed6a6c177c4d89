"""The user's statement of what a module was trained on."""

import numpy as np
import torch
from numpy.typing import ArrayLike

from olsim.certify.neural.data.sample import Sample, differ_in_labels
from olsim.errors import InputError

_STATEMENTS = (
    "trained_on must say what the module has learnt from: 'nothing' (its weights are then drawn "
    "anew), 'other-data' (data independent of this sample), or the rows of the sample that it "
    "saw, as indices or a mask. Count the rows used for validation or early stopping too."
)


def seen_rows(statement: ArrayLike | None, sample: Sample) -> np.ndarray:
    if isinstance(statement, str) and statement in ("nothing", "other-data"):
        return np.empty(0, np.int64)
    total = len(sample)
    try:
        rows = np.asarray(statement.cpu() if isinstance(statement, torch.Tensor) else statement)
    except (TypeError, ValueError):
        rows = np.array(None)
    if rows.ndim != 1 or rows.dtype.kind not in "biu" or not rows.size:
        raise InputError(_STATEMENTS, key="trained_on")
    if rows.dtype == bool and len(rows) == total:
        rows = np.flatnonzero(rows)
    elif rows.dtype == bool or rows.min() < 0 or rows.max() >= total:
        message = f"trained_on needs indices from 0 to {total - 1}, or {total} booleans."
        raise InputError(message, key="trained_on")
    elif len(rows) > 2 and rows.max() <= 1:
        # Read as indices, this mask would count nearly all of the module's rows in n.
        message = "trained_on looks like a mask of 0s and 1s. Give it as booleans."
        raise InputError(message, key="trained_on")
    rows = np.unique(rows).astype(np.int64)
    rest = np.setdiff1d(np.arange(total), rows)
    if len(rows) and len(rest) and differ_in_labels(sample[rows], sample[rest]):
        raise InputError(
            "The rows in trained_on have other shares of the classes than the rest, so the rest "
            "is no i.i.d. sample. Pick the rows at random, and train the module again.",
            key="trained_on",
        )
    return rows
