import numpy as np
from pydantic import PositiveInt

import olsim
from olsim_plugins.classification.classes._subsets import subsets


class Parities(olsim.HypothesisClass):
    """Parities: row s gives point x the label 1 if s and x share an odd number of binary 1s.

    With k `bits` there are 2^k rows and 2^k points. The VC and Littlestone dimensions are both k.
    """

    kind = "parities"
    source = "Shalev-Shwartz and Ben-David 2014, chapter 6"

    bits: PositiveInt

    def table(self) -> np.ndarray:
        count = subsets(self.kind, "bits", self.bits)
        table = self.blank_table(count, count, key="bits")
        points = np.arange(count, dtype=np.uint32)
        for subset, row in enumerate(table):
            row[:] = np.bitwise_count(points & subset) & 1
        return table
