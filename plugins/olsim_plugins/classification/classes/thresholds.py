import numpy as np
from pydantic import PositiveInt

import olsim


class Thresholds(olsim.HypothesisClass):
    """Thresholds on a line: row a gives label 1 to the points x < a.

    On m `points` there are m + 1 rows. The VC dimension is 1, but bisection makes the Littlestone
    dimension floor(log2(m + 1)).
    """

    kind = "thresholds"
    source = "Shalev-Shwartz and Ben-David 2014, section 21.1"

    points: PositiveInt

    def table(self) -> np.ndarray:
        table = self.blank_table(self.points + 1, self.points)
        for threshold, row in enumerate(table):
            row[:threshold] = 1
        return table
