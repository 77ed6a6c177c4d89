"""The convex game's best points of earlier rounds, sought only as far as a verdict needs them."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from olsim.core.comparator import Prefixes
from olsim.games.convex.roles import ConvexGame

if TYPE_CHECKING:
    from olsim.comparators import Optimum
    from olsim.comparators.matrices import Matrix

# Work is counted in entries of the rows. Besides this much, there is that of four whole searches.
_BUDGET = 6e6
_PER_SEARCH = 2e4


class SoughtPrefixes(Prefixes):
    """Narrows by the final point's tangents, then by each row's floor, then by searches.

    `totals` are those of the final `point`, and `best_of(t)` searches the first t rows.
    """

    def __init__(
        self,
        game: ConvexGame,
        rows: "tuple[Matrix, np.ndarray]",
        recorded_rounds: np.ndarray,
        totals: np.ndarray,
        point: np.ndarray,
        best_of: "Callable[[int], Optimum]",
    ) -> None:
        super().__init__(np.zeros(len(recorded_rounds)), np.full(len(recorded_rounds), np.inf))
        self.game, self.rows, self.recorded_rounds, self.totals = (
            game,
            rows,
            recorded_rounds,
            totals,
        )
        self.best_of = best_of
        self._point: np.ndarray | None = point
        self._floors: np.ndarray | None = None
        self._searched = np.zeros(len(recorded_rounds), bool)
        self._width = rows[0].size / recorded_rounds[-1]
        self._work_left = _BUDGET + 4.0 * rows[0].size

    def narrow(self, wanted: np.ndarray) -> bool:
        from olsim.comparators import prefix_floors

        wanted = wanted[~self._searched[wanted]]
        if self._point is not None:
            self._take_tangents(self._point, np.arange(len(self.recorded_rounds)))
            self._point = None
        elif self._floors is None:
            self._floors = prefix_floors(
                self.game.loss, self.rows[1], self.recorded_rounds
            ).cumsum()
            known = np.maximum(self._floors, self.totals - self.most_gain)
            self._bound_below(np.arange(len(self.recorded_rounds)), known)
        elif wanted.size and self._work_left > 0.0:
            self._search(wanted)
        else:
            return False
        return True

    def _search(self, wanted: np.ndarray) -> None:
        place, rounds = wanted[:1], int(self.recorded_rounds[wanted[0]])
        best = self.best_of(rounds)
        self._searched[place] = True
        self._work_left -= _PER_SEARCH + rounds * self._width
        self.least_gain[place] = np.maximum(self.least_gain[place], self.totals[place] - best.loss)
        self._bound_below(place, np.array([best.loss - best.gap]))
        if best.point is not None:
            self._take_tangents(best.point, wanted[self.recorded_rounds[wanted] <= 4 * rounds])

    def _take_tangents(self, point: np.ndarray, places: np.ndarray) -> None:
        from olsim.comparators import prefix_bounds

        game, ends = self.game, self.recorded_rounds[places]
        self._bound_below(places, prefix_bounds(game.loss, game.domain, *self.rows, point, ends))

    def _bound_below(self, places: np.ndarray, lower: np.ndarray) -> None:
        """A bound at one round gives one at each later round, with the floors of those between."""
        bounds, floors = np.full(len(self.recorded_rounds), -np.inf), self._floors
        bounds[places] = lower
        if floors is not None and np.isfinite(floors[-1]):
            bounds = floors + np.fmax.accumulate(bounds - floors)
        self.most_gain = np.fmin(self.most_gain, self.totals - bounds)
