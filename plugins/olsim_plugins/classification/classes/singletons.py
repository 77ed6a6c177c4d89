import numpy as np
from pydantic import PositiveInt

import olsim


class Singletons(olsim.HypothesisClass):
    """Singletons: row i gives label 1 to point i alone.

    On m `points` there are m rows. From m = 2 the Littlestone dimension is 1, yet `consistent` can
    be made to err m - 1 times.
    """

    kind = "singletons"
    source = "Shalev-Shwartz and Ben-David 2014, section 21.1"

    points: PositiveInt

    def table(self) -> np.ndarray:
        table = self.blank_table(self.points, self.points)
        np.fill_diagonal(table, 1)
        return table
