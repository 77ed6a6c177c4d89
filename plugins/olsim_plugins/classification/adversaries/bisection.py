from collections.abc import Iterator

import olsim
from olsim_plugins.classification.adversaries._contradicting import Contradicting


class Bisection(Contradicting):
    """Show the point that splits the surviving hypotheses most evenly, and contradict the learner.

    The label is 0 if the learner states P(label 1) >= 1/2, else 1. On a finite class, once the
    survivors agree everywhere, it cycles through the points with their labels. It has no
    parameters.

    Guarantee: on an infinite class, such as `real-thresholds`, the labels are realisable and yet a
    deterministic learner errs in every round. Any other loses at least 1/2 a round.
    """

    kind = "bisection"
    source = "Shalev-Shwartz and Ben-David 2014, section 21.1"
    needs_table = False

    def chosen_point(self) -> int:
        best = self.survivors.splitting_point()
        if best >= 0 and self.points > 0:
            least = self.survivors.size
            for x in range(best, self.points):
                imbalance = abs(2 * self.survivors.count(x, 1) - self.survivors.size)
                if imbalance < least:
                    best, least = x, imbalance
        return best

    def guarantees(self, match: olsim.ClassificationMatch) -> Iterator[olsim.Guarantee]:
        if match.game.finite:
            yield olsim.Guarantee("bisection", not_applicable="the class is finite")
        elif match.deterministic:
            yield olsim.Guarantee("bisection", mistakes=lambda t: t)
        else:
            yield olsim.Guarantee("bisection", loss=lambda t: t / 2)
