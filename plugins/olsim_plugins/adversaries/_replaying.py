"""What the three games' `replay` adversaries share."""

import dataclasses
import hashlib
import itertools
from typing import Any

import numpy as np
from pydantic import PositiveInt

import olsim
from olsim_plugins._reading import ReadsFile

MOST_DENSE = 250_000_000  # numbers spread out from sparse data: two gigabytes


class Replay(ReadsFile):
    """Replay a file, a row each round.

    `file` is a table, a LIBSVM or NumPy file, or `sklearn:NAME`; from Python, also an array, a
    frame or a pair (X, y). `columns` are the features, or the experts' losses, by name or by
    position from 1; by default, all but the `target`, which is by default the last column. Of two
    labels the larger is +1, unless `positive` names the other. In a classification game, a row is
    a point, counted from 0, and its label. `codes` gives words their numbers, and `date` names the
    column that marks each row in an export.

    `shuffle` plays the rows in a random order, another in each repeat. `iid` declares that they
    are independent draws as they stand, which a certificate needs unless they are shuffled.
    `distinct` leaves out each row that repeats an earlier one, target and all.

    With `missing = "sleep"`, an expert whose cell is empty sits the round out. In the convex game,
    last rows with no target yet get forecasts; `intercept` adds a feature that is always 1; `scale`
    is "standard" or "max", and never looks at a later row; and `prices` says whether a portfolio's
    file holds prices or their relatives.
    """

    rng: np.random.Generator

    date: PositiveInt | str | None = None
    shuffle: bool = False
    iid: bool = False
    distinct: bool = False

    def read(self, file: Any = None, **options: Any) -> olsim.Dataset:
        dataset = super().read(file, **{"date": self.date} | options)
        return _distinct(dataset) if self.distinct and file is None else dataset

    def supplied(self, dataset: olsim.Dataset, **more: Any) -> olsim.Supply:
        if self.shuffle:
            unmet = tuple(text for text in dataset.warnings if "shuffle = true" not in text)
            dataset = dataclasses.replace(dataset, warnings=unmet)
        self.dataset = dataset
        return olsim.Supply(rounds=dataset.features.shape[0], dataset=dataset, **more)

    def played(self, rounds: int) -> tuple[Any, Any]:
        """The features and targets of this match. Sets `order`, their rows in the dataset."""
        features, targets = self.dataset.features, self.dataset.targets
        self.order: Any = slice(rounds)
        if self.shuffle:
            self.order = self.rng.permutation(features.shape[0])[:rounds]
        if self.shuffle or rounds < features.shape[0]:
            features = features[self.order]
        return features, np.zeros(rounds) if targets is None else frozen(targets[self.order])

    def rows_played(self) -> np.ndarray | slice:
        return self.order

    def without_empty_rows(self, dataset: olsim.Dataset) -> olsim.Dataset:
        """Leaves out the rows in which every expert sleeps, and counts them."""
        asleep = np.isnan(dataset.features)
        empty = np.flatnonzero(asleep.all(axis=1))
        if len(empty) == len(asleep):
            raise olsim.InputError(
                f"No expert is awake in any row of {dataset.origin}. Choose other 'columns'.",
                key="file",
            )
        self.skipped = len(empty)
        notes = [f"Missing cells, in which an expert sleeps: {asleep.sum():,}."]
        if len(empty):
            first = dataset.locate(empty[0])
            notes.append(f"Rows skipped as nobody is awake: {len(empty):,}, first at {first}.")
            dataset = dataset.take(np.flatnonzero(~asleep.all(axis=1)))
        return noted(dataset, *notes)

    def extra_results(self) -> dict[str, int]:
        return {"skipped_rows": self.skipped} if hasattr(self, "skipped") else {}


def _distinct(dataset: olsim.Dataset) -> olsim.Dataset:
    rows, count = dataset.features, dataset.features.shape[0]
    if is_sparse(rows):
        rows = rows.copy()
        rows.eliminate_zeros()
        spans = (slice(*ends) for ends in itertools.pairwise(rows.indptr))
        cells = (rows.indices[span].tobytes() + rows.data[span].tobytes() for span in spans)
    else:
        cells = ((row + 0.0).tobytes() for row in rows)  # Adding 0 makes -0 and 0 alike.
    targets = [0] * count if dataset.targets is None else dataset.targets.tolist()
    firsts: dict[tuple[bytes, float], int] = {}
    for place, (row, target) in enumerate(zip(cells, targets, strict=True)):
        firsts.setdefault((hashlib.sha256(row).digest(), target), place)
    note = f"Rows left out as they repeat an earlier one: {count - len(firsts):,} of {count:,}."
    return noted(dataset.take(np.array(list(firsts.values()))), note)


def noted(dataset: olsim.Dataset, *notes: str, **changes: Any) -> olsim.Dataset:
    return dataclasses.replace(dataset, notes=(*dataset.notes, *notes), **changes)


def frozen(array: np.ndarray) -> np.ndarray:
    array = np.ascontiguousarray(array).view()
    array.flags.writeable = False
    return array


def is_sparse(features: Any) -> bool:
    return hasattr(features, "nnz")


def dense(dataset: olsim.Dataset, need: str) -> olsim.Dataset:
    """The dataset as an array. `need` says what asks for one, and the way out if it is too big."""
    if not is_sparse(dataset.features):
        return dataset
    rows, width = dataset.features.shape
    if rows * width > MOST_DENSE:
        raise olsim.InputError(
            f"{dataset.origin} has {rows:,} sparse rows of {width:,} columns, more than the "
            f"{MOST_DENSE:,} numbers that can be spread out. {need}",
            key="file",
        )
    pending = dataset.pending and dense(dataset.pending, need)
    return dataclasses.replace(
        dataset, features=frozen(dataset.features.toarray()), pending=pending
    )
