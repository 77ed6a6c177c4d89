"""Lower bounds on the least loss of the first rows, for claims about every round."""

import numpy as np
import scipy

from olsim.comparators import matrices
from olsim.comparators.losses import RowLosses
from olsim.comparators.matrices import Matrix
from olsim.comparators.region import Region
from olsim.comparators.rounding import EPS
from olsim.core.domains import Domain
from olsim.core.losses import Loss

_FEW_ENTRIES, _MOST_ENTRIES = 2**16, 2**22


def prefix_floors(loss: Loss, targets: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The least loss that the rows from each end to the next could have, whatever their scores."""
    with np.errstate(all="ignore"):
        return np.add.reduceat(RowLosses(loss, targets).floors, np.append(0, ends[:-1]))


def prefix_bounds(
    loss: Loss,
    domain: Domain,
    features: Matrix,
    targets: np.ndarray,
    point: np.ndarray,
    ends: np.ndarray,
) -> np.ndarray:
    """For the rows up to each end, the Frank-Wolfe bound from the tangents at one point."""
    features, bounds = matrices.as_rows(features[: ends[-1]]), np.full(len(ends), -np.inf)
    region = Region(domain, features)
    if region.free or not region.columns.size:
        return bounds
    rows = matrices.keep_columns(features, region.columns)
    taken = np.arange(len(ends))[::-1][:: len(ends) * rows.shape[1] // _MOST_ENTRIES + 1][::-1]
    ends, n = ends[taken], rows.shape[0]
    with np.errstate(all="ignore"):
        scores = rows @ point[region.columns]
        values, slopes = RowLosses(loss, targets[:n]).tangents(scores)
        gradients = _weighted_sums(rows, slopes, ends)
        offsets, sizes, weights = (
            part.cumsum()[ends - 1]
            for part in (values - slopes * scores, abs(values) + abs(slopes * scores), abs(slopes))
        )
        rounding = EPS * (ends + 8.0)
        errors = (rounding * weights)[:, None] * matrices.largest(rows, axis=0)
        found = offsets - rounding * sizes + region.surely_least(gradients, errors)
    bounds[taken] = np.where(np.isfinite(found), found, -np.inf)
    return bounds


def _weighted_sums(rows: Matrix, weights: np.ndarray, ends: np.ndarray) -> np.ndarray:
    if not matrices.is_sparse(rows) and rows.size <= _FEW_ENTRIES:
        return (rows * weights[:, None]).cumsum(axis=0)[ends - 1]
    stretches = scipy.sparse.csr_array((weights, np.arange(len(weights)), np.append(0, ends)))
    return matrices.dense(stretches @ rows).cumsum(axis=0)
