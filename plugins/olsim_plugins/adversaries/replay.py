from typing import ClassVar, Literal

import numpy as np
from pydantic import PositiveInt

import olsim
from olsim_plugins.adversaries._replaying import Replay, dense, frozen, refusal


class ReplayLosses(Replay, olsim.ExpertsAdversary):
    __doc__ = Replay.__doc__
    kind = "replay"
    check_with: ClassVar = {"file": np.tri(30, 3), "shuffle": True}
    behaviour = "oblivious"

    def supply(self, game: olsim.ExpertsGame) -> olsim.Supply:
        sleeping = self.missing == "sleep"
        need = "The experts game needs every loss: choose fewer 'columns'."
        dataset = dense(self.read("expert", targets="none"), need)
        if sleeping:
            dataset = self.without_empty_rows(dataset)
        losses, (low, high) = dataset.features, game.range
        least, greatest = float(np.nanmin(losses)), float(np.nanmax(losses))
        if least < low or greatest > high:
            row, column = np.argwhere((losses < low) | (losses > high))[0]
            raise refusal(
                dataset,
                f"{dataset.locate(row, column)}: the loss {losses[row, column]:.10g} is outside "
                f"the game's range [{low:g}, {high:g}]. Set 'range' in [game] to limits that "
                "hold for every possible loss, or choose other 'columns'. The file's losses run "
                f"from {least:.10g} to {greatest:.10g}, but a range that is read off the file "
                "voids a certificate, which needs one that was known beforehand.",
            )
        sleeping = sleeping and bool(np.isnan(losses).any())
        return self.supplied(dataset, width=losses.shape[1], sleeping=sleeping)

    def start(self, game: olsim.ExpertsGame) -> None:
        self.losses = frozen(self.played(game.rounds)[0])

    def respond(self, t: int, weights: np.ndarray) -> np.ndarray:
        return self.losses[t - 1]


class ReplayLabels(Replay, olsim.ClassificationAdversary):
    __doc__ = Replay.__doc__
    kind = "replay"
    check_with: ClassVar = {"file": [[0, 1], [2, 0], [1, 1]] * 10, "shuffle": True}
    behaviour = "oblivious"

    target: PositiveInt | str | None = None
    positive: str | float | None = None
    missing_target: Literal["error", "skip"] = "error"

    def supply(self, game: olsim.ClassificationGame) -> olsim.Supply:
        dataset = self.read(
            "point",
            targets="binary",
            target=self.target,
            positive=self.positive,
            missing_target=self.missing_target,
        )
        if dataset.features.shape[1] != 1:
            raise olsim.InputError(
                f"{dataset.origin} should have two columns, a point and its label. "
                "Choose them with 'columns' and 'target'.",
                key="file",
            )
        dataset = dense(dataset, "Use fewer rows.")
        points = dataset.features[:, 0]
        wrong = np.flatnonzero((points % 1 != 0) | (points < 0) | (points >= game.points))
        if len(wrong):
            raise olsim.InputError(
                f"{dataset.locate(wrong[0], 0)}: there is no point {points[wrong[0]]:g}. "
                f"The class's points are 0 to {game.points - 1}.",
                key="file",
            )
        return self.supplied(dataset)

    def start(self, game: olsim.ClassificationGame) -> None:
        points, labels = self.played(game.rounds)
        self.points = points[:, 0].astype(np.int64)
        self.labels = (labels > 0).astype(np.int64)

    def show(self, t: int) -> int:
        return self.points[t - 1]

    def respond(self, t: int, p: float) -> int:
        return self.labels[t - 1]
