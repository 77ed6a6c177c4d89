"""What `averaging` and `replay` ask of the experts game."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from olsim.core.hooks.averager import Averager
from olsim.core.hooks.file_format import FileFormat
from olsim.games.experts.roles import ExpertsGame

if TYPE_CHECKING:
    from olsim.data import Dataset


class MeanOfWeights(Averager[ExpertsGame]):
    def start(self, game: ExpertsGame) -> int:
        return game.experts


@dataclass(frozen=True, kw_only=True)
class LossRows(FileFormat):
    """A row holds each expert's loss, within `range`."""

    range: tuple[float, float]

    def check(self, dataset: "Dataset") -> None:
        losses, (low, high) = dataset.features, self.range
        least, greatest = float(np.nanmin(losses)), float(np.nanmax(losses))
        if least < low or greatest > high:
            row, column = np.argwhere((losses < low) | (losses > high))[0]
            raise dataset.error(
                f"{dataset.locate(row, column)}: the loss {losses[row, column]:.10g} is outside "
                f"the game's range [{low:g}, {high:g}]. Set 'range' in [game] to limits that "
                "hold for every possible loss, or choose other 'columns'. The file's losses run "
                f"from {least:.10g} to {greatest:.10g}, but a range that is read off the file "
                "voids a certificate, which needs one that was known beforehand.",
            )
