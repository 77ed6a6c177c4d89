"""The description of a table, which the page, the terminal and each file format draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Estimate(NamedTuple):
    """A mean over repeats, and its standard error if there are two or more."""

    mean: float
    error: float | None = None


Cell = str | float | Estimate | None


@dataclass(frozen=True)
class Table:
    """A table of a report. `best` holds the (row, column) to stress."""

    id: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    best: frozenset[tuple[int, int]] = frozenset()

    def without_empty_columns(self) -> "Table":
        kept = [
            i for i in range(len(self.columns)) if any(r[i] not in (None, "") for r in self.rows)
        ]
        rows = [[row[i] for i in kept] for row in self.rows]
        best = frozenset((row, kept.index(column)) for row, column in self.best)
        return Table(self.id, self.title, [self.columns[i] for i in kept], rows, self.caption, best)

    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        return [
            any(isinstance(row[i], int | float | Estimate) for row in self.rows)
            for i in range(len(self.columns))
        ]
