import copy
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

import olsim


class RealThresholds(olsim.InfiniteClass):
    """Thresholds on [0, 1]: for each a in (0, 1], label 1 goes to the points x < a.

    The VC dimension is 1, as no threshold gives 0 to one point and 1 to a larger one. The
    Littlestone dimension is infinite, as either label of a midpoint leaves an interval of
    thresholds. Points are exact fractions. It has no parameters of its own.
    """

    kind = "real-thresholds"
    source = "Shalev-Shwartz and Ben-David 2014, section 21.1"
    vc = 1
    shattered_set = (Fraction(1, 2),)

    def table_on(self, points: Sequence[Fraction]) -> np.ndarray:
        # A threshold labels the points as the next point above it does, or else as 1 does.
        places = {x: place for place, x in enumerate(sorted({*points, Fraction(0), Fraction(1)}))}
        ranks = np.array([places[x] for x in points])
        return (ranks < np.arange(1, len(places))[:, np.newaxis]).view(np.uint8)

    def version_space(self) -> "Interval":
        return Interval()


class Interval:
    """The thresholds in (low, high]. Where a finite class counts hypotheses, it gives a length."""

    def __init__(self) -> None:
        self.low, self.high = Fraction(0), Fraction(1)

    @property
    def size(self) -> Fraction:
        return self.high - self.low

    def count(self, x: Fraction, label: int) -> Fraction:
        cut = min(max(x, self.low), self.high)
        return self.high - cut if label == 1 else cut - self.low

    def splits(self, x: Fraction) -> bool:
        return self.low < x < self.high

    def first(self) -> Fraction:
        """The largest surviving threshold, as there is no least."""
        return self.high

    def label(self, threshold: Fraction, x: Fraction) -> int:
        return int(x < threshold)

    def restrict(self, x: Fraction, label: int) -> None:
        if self.splits(x):
            self.low, self.high = (x, self.high) if label == 1 else (self.low, x)
        elif self.label(self.high, x) != label:
            raise olsim.MatchError(
                "no threshold fits the labels so far, so they are not realisable; "
                "use a learner that allows for wrong labels"
            )

    def splitting_point(self) -> Fraction:
        return (self.low + self.high) / 2

    def copy(self) -> "Interval":
        return copy.copy(self)
