"""Matches a table's columns, by name, with those that a predictor was trained on."""

import warnings
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from olsim.data.dataset import Dataset, headings_of
from olsim.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame
    from scipy.sparse import sparray

# Or a tensor, or another library's frame with named columns.
Table: TypeAlias = "ArrayLike | DataFrame | sparray | Dataset"
_MOST_LISTED = 8


def names_of(rows: object) -> tuple[str, ...]:
    """The names of its columns. An array has none, nor has a frame that numbers them from 0."""
    if isinstance(rows, Dataset):
        return headings_of(rows)
    names = tuple(str(label).strip() for label in _labels(rows))
    return () if names == _numbered(len(names)) else names


def in_order(rows: Table, columns: tuple[str, ...]) -> Table:
    """The `columns` of a table, whatever others it has. Rows without names stay as they are."""
    rows = _framed(rows)
    names, values = names_of(rows), rows.features if isinstance(rows, Dataset) else rows
    numbered = _numbered(len(_labels(rows)))
    if not names and columns and set(columns) <= set(numbered):
        names = numbered  # The training columns had such numbers for names.
    if not names:
        return values
    if not columns:
        if sorted(names) == sorted(numbered):
            return in_order(rows, numbered)
        warnings.warn(
            "The predictor was saved without the names of its columns, so these are taken by "
            "position. Check that they are in the order of training, and give them as an array.",
            stacklevel=3,
        )
        return values
    places = list(range(len(names))) if names == columns else _places(names, columns)
    if isinstance(rows, Dataset):
        return rows.features[:, places]
    if len(set(names)) < len(names) and names == columns:
        return values
    return _picked(rows, names, places)


def _framed(rows: Table) -> Table:
    """A dict of columns, or a list of dicts, Series or named tuples, as a frame."""
    listed = rows if isinstance(rows, list | tuple) else ()
    named = listed and (hasattr(listed[0], "keys") or hasattr(listed[0], "_asdict"))
    if not (named or isinstance(rows, Mapping)):
        return rows
    from pandas import DataFrame

    try:
        return DataFrame([_by_name(row) for row in listed] if named else rows)
    except (TypeError, ValueError):
        raise InputError("Give a list of rows of one kind, or columns of one length.") from None


def _by_name(row: Mapping[str, float]) -> dict[str, float]:
    return dict(row._asdict() if hasattr(row, "_asdict") else row)


def _picked(frame: "DataFrame", names: tuple[str, ...], places: list[int]) -> np.ndarray:
    labels = _labels(frame)
    return np.column_stack([_numbers(frame[labels[place]], names[place]) for place in places])


def _labels(rows: object) -> list[Hashable]:
    """Of a pandas or Polars frame, an Arrow table or a structured array."""
    if isinstance(rows, np.ndarray):
        return list(rows.dtype.names or ())
    attribute = "column_names" if hasattr(type(rows), "column_names") else "columns"
    return list(getattr(rows, attribute)) if hasattr(type(rows), attribute) else []


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _places(names: tuple[str, ...], columns: tuple[str, ...]) -> list[int]:
    places = {name: place for place, name in enumerate(names)}
    if missing := [name for name in columns if name not in places]:
        raise InputError(
            f"The predictor needs the columns {_listed(columns)}, but the rows lack "
            f"{_listed(missing)}. They have {_listed(names)}."
        )
    given, wanted = Counter(names), Counter(columns)
    if twice := [name for name in wanted if max(given[name], wanted[name]) > 1]:
        raise InputError(
            f"Several columns are called {_listed(twice)}, so they cannot be matched by name. "
            "Give an array with the columns in the order of training."
        )
    return [places[name] for name in columns]


def _numbers(column: ArrayLike, name: str) -> np.ndarray:
    try:
        values = np.asarray(column)
        if values.dtype.kind in "biufO":
            return values.astype(float)
    except (TypeError, ValueError):
        pass
    raise InputError(f"The column '{name}' should hold only numbers, encoded as in training.")


def _listed(names: tuple[str, ...] | list[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" * (len(names) > _MOST_LISTED)
    return ", ".join(f"'{name}'" for name in names[:_MOST_LISTED]) + more
