import numpy as np
from pydantic import PositiveInt

import olsim


class Constants(olsim.HypothesisClass):
    """The two constant hypotheses: row 0 always says 0, and row 1 always says 1.

    On any number of `points` both dimensions are 1. Even so, `contrarian` forces regret T/2 on a
    deterministic learner in T rounds.
    """

    kind = "constants"
    source = "Cover 1965"

    points: PositiveInt

    def table(self) -> np.ndarray:
        table = self.blank_table(2, self.points)
        table[1] = 1
        return table
