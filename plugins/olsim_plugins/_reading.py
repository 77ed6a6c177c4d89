"""What the plugins that read a data file share."""

import dataclasses
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from pydantic import PositiveInt

import olsim

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SparseMatrix: TypeAlias = "csr_array"
Matrix: TypeAlias = "np.ndarray | csr_array"
Role = Literal["feature", "expert", "point", "action"]
MOST_DENSE = 250_000_000  # numbers spread out from sparse data: two gigabytes


class ReadsTable:
    """`columns` says what to read, and `codes` which numbers its words stand for.

    `missing` says what a missing cell does, and `missing_values` what else counts as one.
    The rest are for a file whose layout is ambiguous.
    """

    columns: list[PositiveInt | str] | None = None
    codes: dict[str, float] | None = None
    missing: Literal["error", "sleep", "skip"] = "error"
    missing_values: list[str | float] | None = None
    header: bool | PositiveInt | None = None
    comments: bool | None = None
    totals: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: PositiveInt | str | None = None
    array: str | None = None

    def reader(self, role: Role) -> Callable[..., olsim.Dataset]:
        """`olsim.read_data` with these parameters."""
        if self.missing == "sleep" and role != "expert":
            raise olsim.InputError(
                "Only experts can sleep: those of the experts game, and unscaled columns on the "
                'simplex. Set missing = "skip" to skip the rows that have a missing cell.',
                key="missing",
            )
        settings = {name: getattr(self, name) for name in ReadsTable.__annotations__}
        return functools.partial(olsim.read_data, role=role, **settings)


def noted(dataset: olsim.Dataset, *notes: str) -> olsim.Dataset:
    return dataclasses.replace(dataset, notes=(*dataset.notes, *notes))


def frozen(array: np.ndarray) -> np.ndarray:
    array = np.ascontiguousarray(array).view()
    array.flags.writeable = False
    return array


def dense(dataset: olsim.Dataset, need: str) -> olsim.Dataset:
    """The dataset as an array. `need` says what asks for one, and the way out if it is too big."""
    if isinstance(dataset.features, np.ndarray):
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
