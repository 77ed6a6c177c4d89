"""Cells that hold no number on purpose: coded words, missing forecasts and outcomes yet to come."""

import dataclasses
import math

import numpy as np

from olsim.data.cells import GAPS, folded, is_missing, number
from olsim.data.selecting.columns import Choice
from olsim.data.table import Table


def declare_missing(table: Table, declared: tuple[str | float, ...]) -> None:
    """Empty each cell that holds one of these words or numbers."""
    if table.label is not None:
        declare_missing(table.label, declared)
    if table.is_sparse:
        return
    words = {folded(value) for value in declared if isinstance(value, str)}
    numbers = [number(value, ".") if isinstance(value, str) else value for value in declared]
    for j in range(table.has_unnamed_first, table.values.shape[1]):
        column = table.values[:, j]
        found = np.zeros(len(column), bool)
        for value in numbers:  # The second is what is left of it in a 32-bit float.
            found |= np.isclose(column, value, rtol=1e-10, atol=0) | (column == _single(value))
        if words and j in table.texts:
            known = {cell: folded(cell) in words for cell in set(table.texts[j])}
            found |= np.array([known[cell] for cell in table.texts[j]])
        if found.any():
            pairs = zip(table.cells(j), found.tolist(), strict=True)
            table.texts[j] = ["" if missing else cell for cell, missing in pairs]
            column[found] = np.nan
            name = table.places.column(j)
            table.notes.append(f"Cells of {name} that are declared missing: {found.sum():,}.")


def _single(value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(value))


def ways_round_gaps(choice: Choice, *, in_target: bool = False, in_features: bool = True) -> str:
    """The keys with which this game can play missing cells."""
    if not in_features:
        return 'missing_target = "skip" to skip such rows'
    if choice.role != "expert":
        return 'missing = "skip" to skip such rows'
    both = ' with missing_target = "skip"' * in_target
    return (
        f'missing = "sleep"{both} to let the expert sit out, or missing = "skip" to skip such rows'
    )


def decode(table: Table, codes: tuple[tuple[str, float], ...]) -> None:
    """Give each word of `codes` its number, whatever its letter case."""
    numbers = {folded(word): value for word, value in codes}
    for j, cells in list(table.texts.items()):
        known = {cell: numbers.get(folded(cell), math.nan) for cell in set(cells)}
        coded = np.fromiter(map(known.__getitem__, cells), np.float64, len(cells))
        column = table.values[:, j]
        np.copyto(column, coded, where=~np.isfinite(column))
        if np.isfinite(column).all():
            del table.texts[j]
    if table.label is not None:
        decode(table.label, codes)


def missing_cells(table: Table, column: int) -> np.ndarray:
    """Which cells of a dense table's column are left open. A typo or an infinity is not."""
    missing = np.isnan(table.values[:, column])
    if column in table.texts:
        rows = np.flatnonzero(missing)
        cells = [table.texts[column][row] for row in rows.tolist()]
        known = {cell: is_missing(cell) for cell in set(cells)}
        missing[rows] = [known[cell] for cell in cells]
    return missing


def missing_targets(table: Table, column: int, *, labels: bool) -> np.ndarray:
    """Which rows have no target."""
    if table.is_sparse:
        return np.zeros(table.values.shape[0], bool)
    if labels and column in table.texts:  # where "-" and "none" can be labels
        return np.array([cell.lower() in GAPS for cell in table.texts[column]])
    return missing_cells(table, column)


def head(table: Table, column: int, rows: int) -> Table:
    """The first rows of a table, for reading one column."""
    if rows == table.values.shape[0]:
        return table
    texts = {column: table.texts[column][:rows]} if column in table.texts else {}
    return dataclasses.replace(table, values=table.values[:rows], texts=texts)
