"""The matrix of the second-order learners."""

import math

import numpy as np

import olsim

_MOST_FEATURES = 5_000  # 200 MB, and 25 million operations a round


class Gram:
    """A = ridge * I + the sum of x x', held as the upper triangle U with U' U = A.

    Updating the inverse instead would lose every digit on features in the millions.
    """

    def __init__(self, kind: str, dimension: int, ridge: float) -> None:
        if dimension > _MOST_FEATURES:
            raise olsim.InputError(
                f"'{kind}' keeps a square matrix, so it takes at most {_MOST_FEATURES:,} features, "
                f"not {dimension:,}. Choose fewer 'columns', or use 'adagrad'."
            )
        self.factor = np.eye(dimension) * math.sqrt(ridge)

    def add(self, x: np.ndarray) -> None:
        """Add x x' to A, by rotating x into the factor."""
        rest, factor = x.copy(), self.factor
        for i in range(len(rest)):
            if rest[i] != 0.0:
                length = math.hypot(factor[i, i], rest[i])
                cos, sin = factor[i, i] / length, rest[i] / length
                for j in range(i, len(rest)):
                    above = factor[i, j]
                    factor[i, j] = cos * above + sin * rest[j]
                    rest[j] = cos * rest[j] - sin * above

    def solve(self, b: np.ndarray) -> np.ndarray:
        """The v with A v = b."""
        v, factor = b.copy(), self.factor
        for i in range(len(v)):
            v[i] /= factor[i, i]
            tail = v[i + 1 :]
            tail -= v[i] * factor[i][i + 1 :]
        for i in range(len(v) - 1, -1, -1):
            v[i] = (v[i] - factor[i][i + 1 :] @ v[i + 1 :]) / factor[i, i]
        return v

    def times(self, v: np.ndarray) -> np.ndarray:
        product = np.zeros(len(v))
        for i in range(len(v)):
            product += (self.factor[i] @ v) * self.factor[i]
        return product
