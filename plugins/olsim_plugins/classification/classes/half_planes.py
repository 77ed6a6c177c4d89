import itertools
import math

import numpy as np
from pydantic import PositiveInt

import olsim


class HalfPlanes(olsim.HypothesisClass):
    """Half-planes: every labelling of a square grid that a straight line separates.

    Point x lies at (x // side, x % side), and the rows come in dictionary order. From `side` 2 the
    VC dimension is 3. The 3 by 3 grid has 58 rows and Littlestone dimension 5.
    """

    kind = "half-planes"
    source = "Shalev-Shwartz and Ben-David 2014, section 9.1"

    side: PositiveInt

    def table(self) -> np.ndarray:
        side = self.side
        if side > 100:  # Even counting the rows would take a while.
            raise olsim.InputError(
                f"The class '{self.kind}' has {side**2:,} points, and far more hypotheses than "
                "memory holds. Use a smaller 'side'.",
                key="side",
            )
        # Turn a separating line until it rests on a point of each label, p and q, with no point
        # between them. So the labellings that are not constant match such pairs one to one.
        offsets = range(1 - side, side)
        steps = [(a, b) for a, b in itertools.product(offsets, offsets) if math.gcd(a, b) == 1]
        pairs = sum((side - abs(a)) * (side - abs(b)) for a, b in steps)
        table = self.blank_table(pairs + 2, side**2, key="side")
        table[1] = 1
        row = 2
        u, v = np.divmod(np.arange(side**2), side)
        for a, b in steps:
            # Rank the points across the line from p to q = p + (a, b), and then along it.
            rank = np.lexsort((a * u + b * v, a * v - b * u)).argsort()
            has_q = (u + a >= 0) & (u + a < side) & (v + b >= 0) & (v + b < side)
            rank_of_p = rank[has_q]
            table[row : row + len(rank_of_p)] = rank <= rank_of_p[:, np.newaxis]
            row += len(rank_of_p)
        table.view(f"V{side**2}").sort(axis=0)
        return table
