from typing import ClassVar, Literal

import numpy as np
from pydantic import PositiveInt

import olsim
from olsim_plugins._replaying import Replay, dense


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
