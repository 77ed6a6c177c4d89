"""What a learner would do after the last round. Only copies are asked, so it stays as it is."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from olsim.core.boundary import vector
from olsim.core.sparse import SparseRow
from olsim.games.fouls import bad_vector
from olsim.games.referee import Sitting
from olsim.games.sleeping import Awake

MOST_LISTED = 1000  # weights


def next_weights(sitting: Sitting, width: int, *shown: Any) -> dict[str, Any]:
    """For a replayed file, the weights that would meet its next row."""
    if sitting.supply.dataset is None or width > min(MOST_LISTED, sitting.widest_decision):
        return {}
    try:
        weights = _asked(sitting.learner, *shown)
    except Exception:  # A learner need not be able to play beyond its horizon.
        return {}
    return {"next_weights": weights} if len(weights) == width else {}


def forecasts(sitting: Sitting) -> dict[str, Any]:
    """A prediction for each row that has no outcome yet."""
    pending, game = sitting.adversary.rows_pending(), sitting.game
    if pending is None:
        return {}
    found = []
    for i, x in enumerate(_rows(pending.features, sitting.supply.sparse)):
        prediction, w = _forecast(sitting, x)
        found.append(
            {
                "round": game.rounds + i + 1,
                "row": pending.rows[i] + 1,
                "date": None if pending.dates is None else pending.dates[i],
                "prediction": prediction,
                "weights": w if game.dimension <= MOST_LISTED else None,
            }
        )
    return {"forecasts": found}


def _forecast(sitting: Sitting, x: Any) -> tuple[float | None, np.ndarray | None]:
    awake, shown = None, x
    if not isinstance(x, SparseRow) and np.isnan(x).any():
        if np.isnan(x).all():
            return None, None
        awake = Awake(len(x))
        shown = awake.fill(awake.equal, x, "show")
    w = _asked(sitting.learner, shown)
    if len(w) != x.size or not np.isfinite(w).all():
        raise bad_vector("predict", w, x.size, np.inf)
    if awake is not None:
        x, w = awake.fill(w, x, "show"), awake.weights
    return float(w @ x), w


def _asked(learner: Any, *shown: Any) -> np.ndarray:
    return vector(copy.deepcopy(learner).predict(*shown), "predict")


def _rows(features: Any, sparse: bool) -> Iterator[Any]:
    for i in range(features.shape[0]):
        if sparse:
            span = slice(*features.indptr[i : i + 2])
            yield SparseRow(features.indices[span], features.data[span], features.shape[1], 1.0)
        else:
            yield vector(features[i], "show")
