import functools
import itertools
import math
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

import olsim
from olsim_plugins._exponential import exponential_weights
from olsim_plugins.convex.learners._needs import need_loss, need_simplex

_MOST_NODES, _MOST_ORDER, _MOST_ASSETS = 10_000, 4_096, 6
_MOST_GRID_NUMBERS = 5_000_000


class UniversalPortfolio(olsim.ConvexLearner):
    """Cover's portfolio: the mean of all constant-rebalanced portfolios, weighted by their wealth.

    By default it integrates over the simplex by Gauss's rule, for up to 6 assets. That is exact
    for up to 8,191 rounds with 2 assets, 199 with 3, 41 with 4, 19 with 5 and 11 with 6, and an
    approximation beyond. `grid` = n instead spreads the money evenly over the portfolios whose
    weights are multiples of 1 / (n - 1). Cover's tables use grid = 21.

    Guarantees, for d assets:
    `universal`, if the integral is exact: at every round t, regret <= ln C(t + d - 1, d - 1).
    `universal-grid`: against the best of the portfolios that it holds, regret <= ln(1 / the part
    of the money that this one started with).
    """

    kind = "universal-portfolio"
    aliases = ("universal",)
    source = "Cover 1991; Cover and Ordentlich 1996"

    grid: Annotated[int, Field(ge=2, le=1_000_000)] | None = None

    def start(self, game: olsim.ConvexGame) -> None:
        need_loss(self.kind, game, "log-wealth")
        need_simplex(self.kind, game)
        assets, needed = game.dimension, game.rounds // 2 + 1
        order = min(needed, _MOST_ORDER, int(_MOST_NODES ** (1 / max(assets - 1, 1)) + 1e-9))
        self.exact = self.grid is None and (order == needed or assets == 1)
        # A row for each asset, and a column for each portfolio held.
        self.holdings, shares = _lattice(assets, self.grid) if self.grid else _gauss(assets, order)
        self.entries = -np.log(shares)
        self.losses, self.w = self.entries.copy(), self.holdings @ shares
        self.negative = False

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.w

    def update(self, x: np.ndarray, y: float, feedback: olsim.Feedback) -> None:
        self.negative = self.negative or x.min() < 0.0
        growth = np.zeros(len(self.losses))
        for i in range(len(x)):
            growth += (x[i] / feedback.score) * self.holdings[i]
        self.losses -= np.log(np.maximum(growth, 1e-300))  # A corner of the grid can be ruined.
        shares = exponential_weights(self.losses, 1.0)
        for i in range(len(x)):
            self.w[i] = self.holdings[i] @ shares

    def guarantees(self, match: olsim.ConvexMatch) -> Iterator[olsim.Guarantee]:
        if self.negative:
            yield olsim.Guarantee("universal", not_applicable="a price relative is negative")
            return
        if self.exact:
            others = np.arange(1, match.game.dimension)
            yield olsim.Guarantee(
                "universal", regret=lambda t: np.log1p(t[:, None] / others).sum(1)
            )
        else:
            yield olsim.Guarantee("universal", not_applicable="the integral is not exact")
        best = (self.losses - self.entries).argmin()
        yield olsim.Guarantee(
            "universal-grid", regret=self.entries[best], against=self.holdings[:, best]
        )


def _lattice(assets: int, grid: int) -> tuple[np.ndarray, np.ndarray]:
    places, most = grid + assets - 2, _MOST_GRID_NUMBERS // assets
    if min(assets, grid) > 30 or math.comb(places, assets - 1) > most:
        raise olsim.InputError(
            f"With {assets:,} assets, grid = {grid:,} has more than {most:,} portfolios. "
            "Lower 'grid', choose fewer 'columns', or use 'eg' or 'ons'.",
            key="grid",
        )
    cuts = np.array(
        [(-1, *cut, places) for cut in itertools.combinations(range(places), assets - 1)]
    )
    return np.ascontiguousarray(np.diff(cuts).T - 1) / (grid - 1), np.full(len(cuts), 1 / len(cuts))


@functools.lru_cache(maxsize=4)
def _gauss(assets: int, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Under the uniform law, each asset takes a Beta(1, assets after it) part of what is left."""
    from scipy.special import roots_jacobi

    if assets > _MOST_ASSETS:
        raise olsim.InputError(
            f"The universal portfolio integrates over at most {_MOST_ASSETS} assets, not "
            f"{assets:,}. Choose fewer 'columns', set a coarse 'grid', or use 'eg' or 'ons'."
        )
    holdings, shares = np.ones((1, 1)), np.ones(1)
    for after in range(1, assets):
        nodes, weights = roots_jacobi(order, after - 1, 0)
        part = np.repeat((1 + nodes) / 2, len(shares))
        holdings = np.vstack([part, np.tile(holdings, order) * (1 - part)])
        shares = np.outer(weights / weights.sum(), shares).ravel()
    return holdings, shares
