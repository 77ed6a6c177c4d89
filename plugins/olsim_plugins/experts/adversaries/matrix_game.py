import dataclasses
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

import olsim
from olsim_plugins._reading import ReadsTable, dense, frozen


class MatrixGame(ReadsTable, olsim.ExpertsAdversary):
    """The column player of a zero-sum game, in which the learner picks rows.

    `losses` is the row player's matrix, as a list of rows or a file, which is read with the keys
    of `replay`. The column player is the `opponent`, which is any learner and moves at the same
    time; by default it is the best response to the learner's weights, the first of equals.

    The average strategies p and q prove that the game's value lies between `value_at_least` and
    `value_at_most`. The difference is the `duality_gap`: what both players together could gain by
    deviating. `last_duality_gap` is the same for the latest strategies.

    Guarantee: against the best response, the learner loses at least the game's value each round.
    """

    kind = "matrix-game"
    check_with: ClassVar = {"losses": [[0.0, 1.0, 0.3], [1.0, 0.0, 0.6]]}
    source = "Freund and Schapire 1999"

    losses: olsim.DataSource
    opponent: olsim.ExpertsLearner | None = None

    def supply(self, game: olsim.ExpertsGame) -> olsim.Supply:
        try:
            dataset = self.reader("action")(self.losses, targets="none", order="file")
            dataset = dense(dataset, "Use a smaller game.")
        except olsim.InputError as error:
            raise olsim.InputError(str(error), key="losses") from None
        self.matrix, (low, high) = frozen(dataset.features), game.range
        least, greatest = float(self.matrix.min()), float(self.matrix.max())
        if least < low or greatest > high:
            raise olsim.InputError(
                f"The losses run from {least:g} to {greatest:g}, outside the game's range "
                f"[{low:g}, {high:g}]. Set range = {[least, greatest]} in [game].",
                key="losses",
            )
        names = dataset.names  # of the columns, whereas the experts are the rows
        return olsim.Supply(
            width=len(self.matrix),
            dataset=dataclasses.replace(dataset, names=()) if names else dataset,
            gauges=("duality_gap", "last_duality_gap"),
        )

    def start(self, game: olsim.ExpertsGame) -> None:
        rows, columns = self.matrix.shape
        self.low, self.high = game.range
        self.p_total, self.q_total = np.zeros(rows), np.zeros(columns)
        # What each row loses against q and each column gains against p, this round and in all.
        self.row_losses, self.column_gains = np.zeros(rows), np.zeros(columns)
        self.row_totals, self.column_totals = np.zeros(rows), np.zeros(columns)
        self.player: _BestResponse | _Opponent | _Pausing = _BestResponse(columns)
        if self.opponent is not None:
            # In self-play the two learners' settings are equal, and so their draws would be.
            part: olsim.Learner | None = self.opponent
            while part is not None:
                part.rng = np.random.default_rng(self.rng.integers(2**63))
                part = getattr(part, "learner", None)
            try:
                self.opponent.start(dataclasses.replace(game, experts=columns))
            except olsim.InputError as error:
                raise error.under("opponent") from None
            pauses = set(self.opponent.pauses())
            player = _Opponent(self.opponent, columns, game)
            self.player = _Pausing(player, pauses) if pauses else player

    def respond(self, t: int, weights: np.ndarray) -> np.ndarray:
        self.column_gains[:] = 0.0
        for i in range(len(weights)):
            self.column_gains += weights[i] * self.matrix[i]
        q = self.player.move(t, self.column_gains)
        for i in range(len(weights)):
            self.row_losses[i] = min(max(self.matrix[i] @ q, self.low), self.high)
        self.p_total += weights
        self.q_total += q
        self.row_totals += self.row_losses
        self.column_totals += self.column_gains
        return self.row_losses

    def read_gauges(self, t: int) -> np.ndarray:
        gaps = np.zeros(2)
        gaps[0] = (self.column_totals.max() - self.row_totals.min()) / t
        gaps[1] = self.column_gains.max() - self.row_losses.min()
        return gaps

    def extra_results(self) -> dict[str, np.ndarray]:
        p, q = self.p_total / self.p_total.sum(), self.q_total / self.q_total.sum()
        return {
            "value_at_least": (self.matrix @ q).min(),
            "value_at_most": (p @ self.matrix).max(),
            "row_strategy": p,
            "column_strategy": q,
        }

    def guarantees(self, match: olsim.ExpertsMatch) -> Iterator[olsim.Guarantee]:
        if self.opponent is None:
            value = self.extra_results()["value_at_least"]
            yield olsim.Guarantee("best-response", loss=value * match.rounds)


class _BestResponse:
    def __init__(self, columns: int) -> None:
        self.q = np.zeros(columns)

    def move(self, t: int, gains: np.ndarray) -> np.ndarray:
        # Gains within rounding of each other are tied, or the order of a sum would pick one.
        enough, best = gains.max() - 1e-13 * np.abs(gains).max(), 0
        while gains[best] < enough:
            best += 1
        self.q[:] = 0.0
        self.q[best] = 1.0
        return self.q


class _Opponent:
    """A learner whose losses are the column player's gains, mirrored within the game's range."""

    def __init__(
        self, learner: olsim.ExpertsLearner, columns: int, game: olsim.ExpertsGame
    ) -> None:
        self.learner, self.q = learner, np.zeros(columns)
        self.low, self.high = game.range

    def move(self, t: int, gains: np.ndarray) -> np.ndarray:
        q = self.learner.predict()
        if len(q) != len(self.q) or not (abs(q.sum() - 1.0) <= 1e-6 and q.min() >= -1e-12):
            raise olsim.MatchError("the opponent's weights are no distribution over the columns")
        self.q[:] = q / q.sum()
        mirrored = self.low + self.high - gains
        self.learner.update(np.minimum(np.maximum(mirrored, self.low), self.high))
        return self.q


class _Pausing:
    """For an opponent that restarts in plain Python, which keeps the match from compiling."""

    def __init__(self, player: _Opponent, pauses: set[int]) -> None:
        self.player, self.pauses = player, pauses

    def move(self, t: int, gains: np.ndarray) -> np.ndarray:
        if t - 1 in self.pauses:
            self.player.learner.pause(t - 1)
        return self.player.move(t, gains)
