import numpy as np
from pydantic import PositiveInt

import olsim


class Intervals(olsim.HypothesisClass):
    """Intervals on a line: each row gives label 1 to one run of points.

    On m `points` there are m (m + 1) / 2 + 1 rows: the empty interval, then the others by their
    first point and then their last. From m = 2 the VC dimension is 2, while the Littlestone
    dimension grows as 2 log2 m.
    """

    kind = "intervals"
    source = "Shalev-Shwartz and Ben-David 2014, section 6.3"

    points: PositiveInt

    def table(self) -> np.ndarray:
        table = self.blank_table(self.points * (self.points + 1) // 2 + 1, self.points)
        row = 1
        for first in range(self.points):
            lengths = self.points - first
            table[row : row + lengths, first:] = np.tri(lengths, dtype=np.uint8)
            row += lengths
        return table
