import math
from collections.abc import Iterator

import olsim


class Consistent(olsim.ClassificationLearner):
    """Predict with the first hypothesis that no label has refuted.

    It has no parameters, but how often it errs depends on the order of the class's rows.

    Guarantee: if some hypothesis of the class H gives every label, it makes at most |H| - 1
    mistakes, since each one refutes the hypothesis it followed. `spoiler` forces that many on
    `singletons`. If no hypothesis survives, the match stops.
    """

    kind = "consistent"
    source = "Shalev-Shwartz and Ben-David 2014, section 21.1"

    def start(self, game: olsim.ClassificationGame) -> None:
        self.survivors = game.version_space()

    def predict(self, x: int) -> float:
        return float(self.survivors.label(self.survivors.first(), x))

    def update(self, x: int, y: int) -> None:
        self.survivors.restrict(x, y)

    def guarantees(self, match: olsim.ClassificationMatch) -> Iterator[olsim.Guarantee]:
        if not match.realisable:
            yield olsim.Guarantee("consistent", not_applicable="no hypothesis gives every label")
        elif math.isinf(match.hypotheses):
            yield olsim.Guarantee("consistent", not_applicable="the class is infinite")
        else:
            yield olsim.Guarantee("consistent", mistakes=match.hypotheses - 1, every_round=True)
