"""What the three games' `replay` adversaries share."""

import dataclasses
import hashlib
import itertools
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

import olsim
from olsim_plugins._reading import ReadsTable, Role

MOST_DENSE = 250_000_000  # numbers spread out from sparse data: two gigabytes


class Replay(ReadsTable):
    """Replay a file, a row each round.

    `file` is a table, a LIBSVM or NumPy file, or `sklearn:NAME`; from Python, also an array, a
    frame or a pair (X, y). `columns` are the features, or the experts' losses, by name or by
    position from 1; by default, all but the `target`, which is by default the last column. Of two
    labels the larger is +1, unless `positive` names the other. In a classification game, a row is
    a point, counted from 0, and its label. `codes` gives words their numbers, and `date` names the
    column that marks each row in an export.

    `shuffle` plays the rows in a random order, another in each repeat. `iid` declares that they
    are independent draws as they stand, which a certificate needs unless they are shuffled.
    `distinct` leaves out each row that repeats an earlier one, target and all. `order = "date"`
    sorts the rows, and `order = "file"` confirms the order that they have.

    With `missing = "sleep"`, an expert whose cell is empty sits the round out; with "skip", the row
    is not played. `missing_target = "skip"` does that for a missing outcome alone. `missing_values`
    lists what else stands for a missing cell, such as -9999.

    In the convex game, last rows with no target yet get forecasts; `one_hot` encodes columns of
    categories; `intercept` adds a feature that is always 1; and `scale` is "standard" or "max", and
    never looks at a later row. A portfolio's file holds price relatives, or with `prices = true`
    the prices, or with `returns` the returns, each as a "fraction" or in "percent".
    """

    rng: np.random.Generator

    file: olsim.DataSource
    date: PositiveInt | str | None = None
    order: Literal["file", "date"] | None = None
    shuffle: bool = False
    iid: bool = False
    distinct: bool = False

    def read(self, role: Role, file: olsim.DataSource = None, **options: Any) -> olsim.Dataset:
        """Its own file, or another in the same way."""
        # The order of rows needs no check if they are shuffled, or are not played.
        order = self.order or ("file" if self.shuffle or file is not None else None)
        source = self.file if file is None else file
        dataset = self.read_table(source, role, date=self.date, order=order, **options)
        return _distinct(dataset) if self.distinct and file is None else dataset

    def supplied(self, dataset: olsim.Dataset, **more: Any) -> olsim.Supply:
        self.dataset = dataset
        return olsim.Supply(rounds=dataset.features.shape[0], dataset=dataset, **more)

    def played(self, rounds: int) -> tuple[Any, Any]:
        """The features and targets of this match. Sets `positions`, their rows in the dataset."""
        features, targets = self.dataset.features, self.dataset.targets
        self.positions: Any = slice(rounds)
        if self.shuffle:
            self.positions = self.rng.permutation(features.shape[0])[:rounds]
        if self.shuffle or rounds < features.shape[0]:
            features = features[self.positions]
        return features, np.zeros(rounds) if targets is None else frozen(targets[self.positions])

    def rows_played(self) -> np.ndarray | slice:
        return self.positions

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
        notes = [f"Missing cells: {asleep.sum():,}."] * bool(asleep.any())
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


def refusal(dataset: olsim.Dataset, message: str) -> olsim.InputError:
    """An error about a value, with the reader's warnings, which may explain it."""
    return olsim.InputError(" ".join([message, *dataset.warnings]), key="file")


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
