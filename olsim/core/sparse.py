"""A row of features that holds only its non-zeros."""

from typing import Any, NamedTuple

import numpy as np


class SparseRow(NamedTuple):
    """`scale * values` at the distinct `indices` of a vector of `size` numbers.

    It allows `w @ x`, `x @ w`, `x @ x`, `c * x`, `x * c`, `w += x` and `w -= x`, each at the cost
    of its non-zeros. `x @ x` is for one row with itself.
    """

    indices: np.ndarray
    values: np.ndarray
    size: int
    scale: float

    def __mul__(self, factor: Any) -> "SparseRow":
        return SparseRow(self.indices, self.values, self.size, self.scale * float(factor))

    def __rmul__(self, factor: Any) -> "SparseRow":
        return self * factor

    def __matmul__(self, other: Any) -> float:
        if not isinstance(other, SparseRow):
            return float(other[self.indices] @ self.values) * self.scale
        if other.indices is not self.indices:
            raise TypeError("a sparse row can be multiplied by itself, but not by another")
        return float(self.values @ other.values) * self.scale * other.scale

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, out: Any = None) -> Any:
        other = inputs[0]
        if ufunc is np.matmul:
            return self @ other
        if ufunc is np.multiply and np.ndim(other) == 0:
            return self * other
        if ufunc in (np.add, np.subtract) and out is not None and out[0] is other:
            other[self.indices] = ufunc(other[self.indices], self.scale * self.values)
            return other
        return NotImplemented
