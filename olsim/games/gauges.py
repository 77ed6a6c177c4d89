"""An adversary's own curves, such as a duality gap, read at each mark."""

from typing import Any

import numpy as np

from olsim.core.boundary import vector
from olsim.games.fouls import InvalidMove


class NoGauges:
    def take_reading(self, row: int, t: int) -> None:
        pass

    def curves(self) -> dict[str, np.ndarray]:
        return {}


class Gauges(NoGauges):
    def __init__(self, adversary: Any, names: tuple[str, ...], marks: int) -> None:
        self.adversary, self.names = adversary, names
        self.readings = np.zeros((marks, len(names)))

    def take_reading(self, row: int, t: int) -> None:
        values = vector(self.adversary.read_gauges(t), "read_gauges")
        if len(values) != self.readings.shape[1]:
            raise self.bad_count(values)
        self.readings[row][:] = values

    def bad_count(self, values: np.ndarray) -> InvalidMove:
        return InvalidMove("read_gauges", f"{len(values)} numbers for {len(self.names)} gauges")

    def curves(self) -> dict[str, np.ndarray]:
        return dict(zip(self.names, self.readings.T, strict=True))
