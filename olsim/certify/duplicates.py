"""Rows that repeat others. Copies are not independent draws, but discrete data repeats honestly."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from olsim.core.hooks.batch import Rows

Declaration = Literal["warn", "independent"]
CELLS_AT_ONCE = 2**16  # few enough to stay in a CPU's cache
# So few duplicates get no warning, if rounding makes that many likely.
_FEW, _UNLIKELY = 0.01, 1e-3


def row_hashes(rows: Rows, targets: np.ndarray | None = None) -> np.ndarray:
    """64 bits for each row with its target, the same whether the rows are dense or CSR."""
    if not isinstance(rows, np.ndarray):
        sums = np.append(np.uint64(0), _cell_hashes(rows.data, rows.indices + 1).cumsum())
        hashes = np.diff(sums[rows.indptr])
    else:
        columns, length = np.arange(rows.shape[1]) + 1, max(1, CELLS_AT_ONCE // rows.shape[1])
        parts = (rows[first : first + length] for first in range(0, len(rows), length))
        hashes = np.concatenate([_cell_hashes(part, columns).sum(axis=1) for part in parts])
    return hashes if targets is None else hashes + _cell_hashes(targets, np.zeros(1))


def _cell_hashes(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """0 for a zero, so that it need not be stored. The mixing is SplitMix64's."""
    keys = (columns.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = np.asarray(values, np.float64).view(np.uint64) ^ keys
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits * (values != 0)


def first_rows(hashes: np.ndarray) -> np.ndarray:
    """Where each distinct row first occurs, in order."""
    return np.sort(np.unique(hashes, return_index=True)[1])


def chance_of_a_match(columns: Iterable[np.ndarray]) -> float:
    """That two rows agree in every column, if the columns were independent."""
    chance = 1.0
    for column in columns:
        counts = np.unique(column, return_counts=True)[1]
        chance *= float(counts @ (counts - 1)) / max(len(column) * (len(column) - 1), 1)
        if chance < 1e-20:
            return 0.0
    return chance


@dataclass(frozen=True)
class Duplicates:
    """Of `rows`, so many have `repeated` an earlier one. Of `test_rows`, so many were `seen`."""

    rows: int
    repeated: int
    test_rows: int
    seen: int
    noun: str
    independent: bool
    chance: float

    @classmethod
    def among(
        cls,
        hashes: np.ndarray,
        test: np.ndarray | None,
        noun: str,
        declared: Declaration,
        chance: float = 0.0,
    ) -> "Duplicates":
        """`chance` is that of two independent rows being equal."""
        distinct = np.unique(hashes)
        test = hashes[:0] if test is None else test
        seen, repeated = int(np.isin(test, distinct).sum()), len(hashes) - len(distinct)
        return cls(len(hashes), repeated, len(test), seen, noun, declared == "independent", chance)

    @property
    def may_be_copies(self) -> bool:
        return self._suspicious(self.repeated, self.rows, self.rows * (self.rows - 1) / 2)

    @property
    def test_may_be_copies(self) -> bool:
        return self._suspicious(self.seen, self.test_rows, self.rows * self.test_rows)

    def _suspicious(self, count: int, among: int, pairs: float) -> bool:
        if self.independent or not count:
            return False
        from scipy.special import pdtrc

        return bool(count > _FEW * among or pdtrc(count - 1, self.chance * pairs) < _UNLIKELY)

    def assumptions(self) -> list[str]:
        """They belong straight after the assumption that the rows are i.i.d."""
        claim = f"are independent draws{', as declared,' * self.independent} and not copies."
        found = {
            f"The {self.repeated:,} {self.noun} that repeat an earlier one, among {self.rows:,}, "
            + claim: self.repeated,
            f"For the test risk: the {self.seen:,} test {self.noun} that repeat a training one, "
            f"among {self.test_rows:,}, {claim}": self.seen,
        }
        return [text for text, count in found.items() if count]

    def details(self) -> dict[str, int]:
        counts = {
            "duplicates": self.repeated,
            "possible_copies": self.repeated * self.may_be_copies,
            "test_duplicates": self.seen,
        }
        return {name: count for name, count in counts.items() if count}

    def warnings(self, whose: str, drop: str, declare: str) -> list[str]:
        """`drop` is the way out if they are copies, and `declare` if they are not."""
        honest = f"If they are independent draws, as discrete data can be, {declare}."
        found = {
            f"Duplicates: {self.repeated:,} of the {self.rows:,} {self.noun}{whose} repeat an "
            "earlier one. If they are copies, the sample is not i.i.d. and the certificates do not "
            f"hold: {drop}. {honest}": self.may_be_copies,
            f"Duplicates: {self.seen:,} of the {self.test_rows:,} test {self.noun} repeat one of "
            f"the training {self.noun}{whose}. If they are copies, the test risk is too low and "
            f"confirms nothing: take them out of the test set. {honest}": self.test_may_be_copies,
        }
        return [text for text, applies in found.items() if applies]
