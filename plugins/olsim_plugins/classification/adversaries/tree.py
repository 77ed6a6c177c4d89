from collections.abc import Iterator

import numpy as np

import olsim
from olsim_plugins.classification.adversaries._contradicting import Contradicting


class Tree(Contradicting):
    """Walk down a shattered tree, always by the branch that the learner did not predict.

    Each round shows the root of a deepest tree that the surviving hypotheses shatter, and gives
    label 0 if the learner states P(label 1) >= 1/2, else 1. Once the survivors agree everywhere, it
    cycles through the points with their labels, so the sequence is always realisable. It has no
    parameters; the class's `work_limit` caps the search for each tree.

    Guarantee: given that many rounds, it forces Ldim(H) mistakes on a deterministic learner, and on
    any other a loss, which is the expected number of mistakes, of Ldim(H) / 2.
    """

    kind = "tree"
    source = "Littlestone 1988"

    def start(self, game: olsim.ClassificationGame) -> None:
        super().start(game)
        # The longest search. Made before the compiled rounds, it can be interrupted.
        self.survivors.littlestone()

    def chosen_point(self) -> int:
        return self.survivors.shattering_point()

    def guarantees(self, match: olsim.ClassificationMatch) -> Iterator[olsim.Guarantee]:
        depth = match.littlestone
        if match.deterministic:
            yield olsim.Guarantee("ldim", mistakes=lambda t: np.minimum(t, depth))
        else:
            yield olsim.Guarantee("ldim", loss=lambda t: np.minimum(t, depth) / 2)
