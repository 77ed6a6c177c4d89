import math
from collections.abc import Iterator

import olsim


class Halving(olsim.ClassificationLearner):
    """Predict as most of the unrefuted hypotheses do, and 1 on a tie.

    It has no parameters. Duplicate rows, if the class keeps them, each have a vote. On
    `real-thresholds` the vote is by length.

    Guarantee: if some hypothesis of the class H gives every label, it makes at most
    floor(log2 |H|) mistakes, since each one refutes at least half of the survivors. `spoiler`
    forces that many on `all-functions`. If no hypothesis survives, the match stops.
    """

    kind = "halving"
    source = "Shalev-Shwartz and Ben-David 2014, section 21.1"

    def start(self, game: olsim.ClassificationGame) -> None:
        self.survivors = game.version_space()

    def predict(self, x: int) -> float:
        return 1.0 if 2 * self.survivors.count(x, 1) >= self.survivors.size else 0.0

    def update(self, x: int, y: int) -> None:
        self.survivors.restrict(x, y)

    def guarantees(self, match: olsim.ClassificationMatch) -> Iterator[olsim.Guarantee]:
        if not match.realisable:
            yield olsim.Guarantee("halving", not_applicable="no hypothesis gives every label")
        elif math.isinf(match.hypotheses):
            yield olsim.Guarantee("halving", not_applicable="the class is infinite")
        else:
            bound = math.floor(math.log2(match.hypotheses))
            yield olsim.Guarantee("halving", mistakes=bound, every_round=True)
