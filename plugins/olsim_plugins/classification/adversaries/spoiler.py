import itertools
from collections.abc import Iterator

import numpy as np

import olsim
from olsim_plugins.classification.adversaries._contradicting import Contradicting


class Spoiler(Contradicting):
    """Show the first point on which the surviving hypotheses disagree, and contradict the learner.

    The label is 0 if the learner states P(label 1) >= 1/2, else 1. Once the survivors agree
    everywhere, it cycles through the points with their labels, so the sequence is always
    realisable. It has no parameters.

    It never looks ahead, so it is fast on any class but may force fewer mistakes than `tree`. It
    meets the bound of `consistent` on `singletons`, and that of `halving` on `all-functions`.

    Guarantee: a deterministic learner errs in every round until the survivors agree, and any other
    pays at least 1/2. The bound stated is for the answers that would end this soonest.
    """

    kind = "spoiler"
    source = "Shalev-Shwartz and Ben-David 2014, section 21.1"

    def chosen_point(self) -> int:
        return self.survivors.splitting_point()

    def guarantees(self, match: olsim.ClassificationMatch) -> Iterator[olsim.Guarantee]:
        depth = _shortest_game(match.game.table)
        if match.deterministic:
            yield olsim.Guarantee("spoiler", mistakes=lambda t: np.minimum(t, depth))
        else:
            yield olsim.Guarantee("spoiler", loss=lambda t: np.minimum(t, depth) / 2)


def _shortest_game(table: np.ndarray) -> int:
    """The fewest rounds after which the survivors can agree everywhere."""
    # In dictionary order the survivors are a range of rows, cut where neighbours differ soonest.
    rows = sorted({row.tobytes() for row in np.packbits(table, axis=1)})
    values = [int.from_bytes(row) for row in rows]
    soonness = np.array([(a ^ b).bit_length() for a, b in itertools.pairwise(values)])
    ranges, depth = [(0, len(rows) - 1)], 0
    while all(first < last for first, last in ranges):
        cuts = [(first, first + int(soonness[first:last].argmax()), last) for first, last in ranges]
        ranges = [half for first, cut, last in cuts for half in ((first, cut), (cut + 1, last))]
        depth += 1
    return depth
