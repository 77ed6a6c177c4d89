import numpy as np
from pydantic import PositiveInt

import olsim
from olsim_plugins.classification.classes._subsets import subsets


class Conjunctions(olsim.HypothesisClass):
    """Monotone conjunctions: row s gives point x the label 1 if x has every binary 1 that s has.

    With k `bits` there are 2^k rows and 2^k points; row 0 is the empty conjunction, which always
    says 1. The VC and Littlestone dimensions are both k.
    """

    kind = "conjunctions"
    source = "Littlestone 1988"

    bits: PositiveInt

    def table(self) -> np.ndarray:
        count = subsets(self.kind, "bits", self.bits)
        table = self.blank_table(count, count, key="bits")
        points = np.arange(count, dtype=np.uint32)
        for subset, row in enumerate(table):
            row[:] = (points & subset) == subset
        return table
