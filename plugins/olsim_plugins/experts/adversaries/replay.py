from typing import ClassVar

import numpy as np

import olsim
from olsim_plugins._replaying import Replay, dense, frozen, refusal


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
