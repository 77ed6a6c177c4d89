"""Certified predictors, and their files: NumPy arrays and JSON, with nothing pickled."""

import io
import json
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from olsim.certify.columns import in_order
from olsim.certify.kernels import norms_of
from olsim.certify.samples import one_hot
from olsim.errors import InputError

FORMAT = 1
SHAPES = ("experts", "classification", "binary", "real", "none")
_CELLS = 2**22


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictor:
    """A predictor as it was certified. If it is random, each prediction makes a fresh draw.

    `columns` are the names of its features or experts, if its rows had names. With `intercept`,
    `width` counts one more feature, which is always 1.
    """

    description: str
    shape: str
    width: int
    columns: tuple[str, ...] = ()
    intercept: bool = False

    def predict(self, rows: Any, rng: np.random.Generator | int | None = None) -> np.ndarray:
        """One prediction for each row.

        In the convex game, `rows` are features (dense, sparse or a `Dataset`), and a prediction is
        -1 or +1 for a margin loss and else the score. In the classification game they are points,
        and it is 0 or 1. In the experts game only their number counts, and it is the expert to
        follow, counted from 0 in the order of training.

        A frame's columns are matched by name, and an array's by position. Any intercept is added.
        """
        rng = np.random.default_rng(rng)
        if self.shape == "experts":
            rows = getattr(rows, "features", rows)
            count = rows.shape[0] if hasattr(rows, "shape") else len(rows)
            return self._experts(count, rng)
        scores = self.scores(self._checked(in_order(rows, self.columns)), rng)
        if self.shape == "classification":
            return (rng.random(len(scores)) < scores).astype(np.int64)
        return np.where(scores >= 0, 1, -1) if self.shape == "binary" else scores

    def scores(self, rows: Any, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """What its file holds beyond the fields above: plain values, and arrays."""
        raise NotImplementedError

    def as_bytes(self) -> bytes:
        values, arrays = self.contents()
        head = {"description": self.description, "shape": self.shape, "width": self.width}
        values |= {"columns": self.columns, "intercept": self.intercept}
        text = json.dumps({"format": FORMAT, "predictor": head, **values}, allow_nan=False)
        buffer = io.BytesIO()
        named: dict[str, Any] = {"olsim": np.frombuffer(text.encode(), np.uint8), **arrays}
        np.savez(buffer, **named)
        return buffer.getvalue()

    def _experts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def _checked(self, rows: Any) -> Any:
        try:
            sparse = hasattr(rows, "tocsr")
            rows = rows.tocsr().astype(float) if sparse else np.asarray(rows, float)
        except (TypeError, ValueError):
            raise InputError("The rows should be an array of numbers.") from None
        if self.shape == "classification":
            points = rows.toarray() if sparse else rows
            if points.shape[1:] not in ((), (1,)) or not np.isin(points, range(self.width)).all():
                raise InputError(f"Give a list of points, each from 0 to {self.width - 1}.")
            return one_hot(points.ravel(), self.width)
        features = self.width - self.intercept
        if rows.ndim != 2 or rows.shape[1] not in (features, self.width):
            last = "It adds the intercept." if self.intercept else "Put any intercept last."
            raise InputError(
                f"The predictor takes rows of {features:,} features, not an array of shape "
                f"{rows.shape}. Give the columns that it was trained on. {last}"
            )
        if not np.isfinite(rows.data if sparse else rows).all():
            raise InputError("The rows should hold only finite numbers.")
        if sparse:
            from scipy.sparse import csr_array

            rows = csr_array(rows)
        return self._with_intercept(rows) if self.intercept else rows

    def _with_intercept(self, rows: Any) -> Any:
        from scipy.sparse import csr_array, hstack, issparse

        if rows.shape[1] < self.width:
            ones = np.ones((rows.shape[0], 1))
            if issparse(rows):
                return csr_array(hstack([rows, csr_array(ones)]))
            return np.hstack([rows, ones])
        last = rows[:, [-1]]
        if ((last.toarray() if issparse(last) else last) != 1).any():
            warnings.warn(
                f"Column {self.width:,} is taken as the intercept, but is not always 1. Give only "
                f"the {self.width - 1:,} features, and the predictor adds the intercept.",
                stacklevel=4,
            )
        return rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Linear(Predictor):
    """Draws a row of `weights` by its `chances`, and adds N(0, sigma^2 I) to it.

    For experts the one row is their probabilities, and for a class each point's chance of label 1.
    """

    weights: np.ndarray
    chances: np.ndarray
    sigma: float = 0.0

    def scores(self, rows: Any, rng: np.random.Generator) -> np.ndarray:
        if len(self.weights) == 1:
            scores = rows @ self.weights[0]
        else:
            scores = np.concatenate([np.zeros(0), *self._drawn_scores(rows, rng)])
        if self.sigma:
            scores = scores + self.sigma * norms_of(rows) * rng.standard_normal(len(scores))
        return np.asarray(scores)

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"sigma": self.sigma}, {"weights": self.weights, "chances": self.chances}

    def _drawn_scores(self, rows: Any, rng: np.random.Generator) -> Iterator[np.ndarray]:
        drawn = rng.choice(len(self.chances), rows.shape[0], p=self.chances)
        length = max(1, _CELLS // self.width)
        for first in range(0, len(drawn), length):
            part = slice(first, first + length)
            yield np.asarray((rows[part] * self.weights[drawn[part]]).sum(axis=1))

    def _experts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        weights = np.maximum(self.chances @ self.weights, 0.0)
        return rng.choice(self.width, count, p=weights / weights.sum())
