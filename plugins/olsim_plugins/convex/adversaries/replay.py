import dataclasses
import math
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import PositiveInt

import olsim
from olsim_plugins._reading import Role
from olsim_plugins._replaying import Replay, dense, frozen, is_sparse, noted
from olsim_plugins.convex.adversaries._prices import relatives
from olsim_plugins.convex.adversaries._scaling import Largest, Standard, with_intercept

# Sparse data is played as arrays while they are small, or no larger than the sparse form.
_SMALL, _DENSE_SHARE = 1_000_000, 0.5
_ROWS_AT_ONCE = 1 << 14
_CENTRING = 'Centring fills in the zeros: use scale = "max", which keeps them.'


class ReplayRows(Replay, olsim.ConvexAdversary):
    __doc__ = Replay.__doc__
    kind = "replay"
    check_with: ClassVar = {"file": [[0.5, 1.0, 1], [2.0, 0.25, -1]] * 15, "shuffle": True}
    behaviour = "oblivious"

    target: PositiveInt | str | None = None
    positive: str | float | None = None
    missing_target: Literal["error", "skip"] = "error"
    one_hot: list[PositiveInt | str] | dict[str, list[str | int]] | None = None
    intercept: bool = False
    scale: Literal["standard", "max"] | bool = False
    prices: bool | None = None
    returns: Literal["fraction", "percent"] | None = None

    def targets_given(self) -> tuple[str, ...]:
        return ("binary", "real", "none")

    def supply(self, game: olsim.ConvexGame) -> olsim.Supply:
        self._check(game)
        self.loss_targets, self.takes_relatives = game.loss.targets, game.loss.takes_relatives
        width = max(game.dimension - self.intercept, 0) or None
        # The domain is not yet started, so it is known only by its kind.
        mixed = getattr(game.domain, "kind", None) == "simplex" and not self.scale
        self.column_role: Role = "expert" if mixed else "feature"
        self.raw = self._read_rows(
            None, positive=self.positive, one_hot=self.one_hot, width=width, pending=True
        )
        dataset = self.raw
        if self.scale:
            how = "largest size so far" if self.scale == "max" else "earlier mean and deviation"
            dataset = noted(dataset, f"Each feature is scaled by its {how}.")
        if self.intercept:
            dataset = noted(self._finished(dataset), "The last feature is the intercept, always 1.")
        features, targets = dataset.features, dataset.targets
        return self.supplied(
            dataset,
            width=features.shape[1],
            feature_norm=self._promised_norm(dataset),
            target_bound=0.0 if targets is None else float(np.abs(targets).max()),
            sparse=is_sparse(features),
            sleeping=self.missing == "sleep" and bool(np.isnan(features).any()),
        )

    def _check(self, game: olsim.ConvexGame) -> None:
        if self.prices is not None and not game.loss.takes_relatives:
            message = "'prices' is for a portfolio. Remove it, or use the loss 'log-wealth'."
            raise olsim.InputError(message, key="prices")
        if self.returns is not None and not game.loss.takes_relatives:
            message = "'returns' is for a portfolio. Remove it, or use the loss 'log-wealth'."
            raise olsim.InputError(message, key="returns")
        if self.returns is not None and self.prices:
            message = "The file holds either 'prices' or 'returns'. Remove one of them."
            raise olsim.InputError(message, key="returns")
        if self.distinct and self.prices:
            message = "A price that recurs is no copy, and 'distinct' would join the days round it."
            raise olsim.InputError(f"{message} Remove it.", key="distinct")
        if self.scale and game.loss.targets == "none":
            message = "'scale' is for features, and would spoil losses or prices. Remove it."
            raise olsim.InputError(message, key="scale")

    def _read_rows(self, file: Any, **options: Any) -> olsim.Dataset:
        sleeping = self.missing == "sleep"
        dataset = self.read(
            self.column_role,
            file,
            targets=self.loss_targets,
            target=self.target,
            missing_target=self.missing_target,
            percent=self.returns == "percent",
            **options,
        )
        features = dataset.features
        if is_sparse(features) and (
            sleeping
            or self.scale in (True, "standard")
            or math.prod(features.shape) <= max(_SMALL, features.nnz / _DENSE_SHARE)
        ):
            dataset = dense(dataset, _CENTRING if self.scale else "Choose fewer 'columns'.")
        if sleeping:
            dataset = self.without_empty_rows(dataset)
        return relatives(dataset, self.prices, self.returns) if self.takes_relatives else dataset

    def _finished(self, dataset: olsim.Dataset, scaler: Any = None) -> olsim.Dataset:
        features = dataset.features if scaler is None else scaler.apply(dataset.features)
        if not self.intercept:
            return dataclasses.replace(dataset, features=features)
        names = (*dataset.names, "intercept") if dataset.names else ()
        return dataclasses.replace(dataset, features=with_intercept(features), names=names)

    def _promised_norm(self, dataset: olsim.Dataset) -> float:
        largest = _largest_norm(dataset)
        if self.scale == "max":
            rows = dataset.features
            filled = rows.count_nonzero(axis=1) if is_sparse(rows) else np.count_nonzero(rows, 1)
            return math.sqrt(filled.max())
        return math.inf if self.scale else largest

    def _scaler(self) -> Standard | Largest:
        return (Largest if self.scale == "max" else Standard)(self.raw.features.shape[1])

    def held_out(self, file: Any) -> olsim.Dataset:
        """Another file in the same columns and labels, scaled as if it followed all of this one."""
        raw, width = self.raw, self.raw.features.shape[1]
        skipped = vars(self).get("skipped")
        other = self._read_rows(
            file,
            positive=raw.positive,
            one_hot=raw.categories,
            width=width,
            index_zero=raw.index_zero,
        )
        if skipped is not None:
            self.skipped = skipped
        if other.features.shape[1] != width:
            raise olsim.InputError(
                f"{other.origin} has {other.features.shape[1]:,} features, but {raw.origin} has "
                f"{width:,}. Give both the same columns."
            )
        if other.names != raw.names and sorted(other.names) == sorted(raw.names):
            order = [other.names.index(name) for name in raw.names]
            other = dataclasses.replace(other, features=other.features[:, order], names=raw.names)
        scaler = self._scaler() if self.scale else None
        if scaler is not None:
            scaler.learn(raw.features)
        return self._finished(other, scaler)

    def start(self, game: olsim.ConvexGame) -> None:
        self.features, self.targets = self.played(game.rounds)
        self.scaler = self._scaler() if self.scale else None
        if self.scaler is not None:
            scaled = self.scaler.learn(self.raw.features[self.positions])
            self.features = with_intercept(scaled) if self.intercept else scaled
        self.rows = (_SparseRows if is_sparse(self.features) else _Items)(self.features)
        self.replies = self.rows if game.loss.targets == "none" else _Items(self.targets)

    def show(self, t: int) -> Any:
        return self.rows.at(t - 1)

    def respond(self, t: int, w: np.ndarray) -> Any:
        return self.replies.at(t - 1)

    def rows_held(self, rounds: int) -> tuple[Any, np.ndarray]:
        return self.features, self.targets

    def rows_pending(self) -> olsim.Dataset | None:
        if self.raw.pending is None or len(self.targets) < self.raw.features.shape[0]:
            return None
        return self._finished(self.raw.pending, self.scaler)


class _Items:
    def __init__(self, items: np.ndarray) -> None:
        self.items = frozen(items)

    def at(self, i: int) -> Any:
        return self.items[i]


class _SparseRows:
    def __init__(self, matrix: Any) -> None:
        self.starts, self.width = frozen(matrix.indptr), matrix.shape[1]
        self.indices, self.values = frozen(matrix.indices), frozen(matrix.data)

    def at(self, i: int) -> olsim.SparseRow:
        first, last = self.starts[i], self.starts[i + 1]
        return olsim.SparseRow(self.indices[first:last], self.values[first:last], self.width, 1.0)


def _largest_norm(dataset: olsim.Dataset) -> float:
    rows = dataset.features
    with np.errstate(over="ignore"):
        if is_sparse(rows):
            squares = _sparse_squares(rows)
        else:
            squares = np.einsum("ij,ij->i", rows, rows)
            if (gapped := np.isnan(squares)).any():
                # A sleeper stands in with a mix of the others, so with no more than the largest.
                some = rows[gapped] ** 2
                stand_ins = np.isnan(some).sum(axis=1) * np.nanmax(some, axis=1)
                squares[gapped] = np.nansum(some, axis=1) + stand_ins
    if np.isinf(squares.max()):
        place = dataset.locate(int(squares.argmax()))
        message = f"{place}: the row is too large to square. Divide the file by a fixed number."
        raise olsim.InputError(message, key="file")
    return float(np.sqrt(squares.max()))


def _sparse_squares(rows: Any) -> np.ndarray:
    squares = np.zeros(rows.shape[0])
    for first in range(0, len(squares), _ROWS_AT_ONCE):
        starts = rows.indptr[first : first + _ROWS_AT_ONCE + 1]
        filled = np.flatnonzero(np.diff(starts))
        values = rows.data[starts[0] : starts[-1]]
        squares[first + filled] = np.add.reduceat(values * values, starts[filled] - starts[0])
    return squares
