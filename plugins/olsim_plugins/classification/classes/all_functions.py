import numpy as np
from pydantic import PositiveInt

import olsim
from olsim_plugins.classification.classes._subsets import subsets


class AllFunctions(olsim.HypothesisClass):
    """Every labelling of the points: row i is i in binary, the highest digit first.

    On m `points` there are 2^m rows. The VC and Littlestone dimensions are both m, so the bound of
    `halving` is tight.
    """

    kind = "all-functions"
    source = "Shalev-Shwartz and Ben-David 2014, section 21.1"

    points: PositiveInt

    def table(self) -> np.ndarray:
        count = subsets(self.kind, "points", self.points)
        table = self.blank_table(count, self.points)
        for x in range(self.points):
            table.reshape(2**x, 2, -1, self.points)[:, 1, :, x] = 1
        return table
