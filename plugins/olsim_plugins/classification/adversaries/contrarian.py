from collections.abc import Iterator

import numpy as np

import olsim


class Contrarian(olsim.ClassificationAdversary):
    """Cycle through the points, and always contradict the learner.

    The label is 0 if the learner states P(label 1) >= 1/2, else 1, whether or not any hypothesis
    agrees: the sequence need not be realisable. It has no parameters.

    Guarantees:
    `contrarian`: a deterministic learner errs in all T rounds, and any other pays at least T/2.
    `cover`: of two hypotheses that always disagree, such as the `constants`, one errs in at most
    half of the rounds, so a deterministic learner's regret is at least T/2.
    """

    kind = "contrarian"
    source = "Cover 1965"

    def start(self, game: olsim.ClassificationGame) -> None:
        self.points = game.points

    def show(self, t: int) -> int:
        return (t - 1) % self.points

    def respond(self, t: int, p: float) -> int:
        return 0 if p >= 0.5 else 1

    def guarantees(self, match: olsim.ClassificationMatch) -> Iterator[olsim.Guarantee]:
        if not match.deterministic:
            yield olsim.Guarantee("contrarian", loss=lambda t: t / 2)
            yield olsim.Guarantee("cover", not_applicable="the learner randomises")
            return
        yield olsim.Guarantee("contrarian", mistakes=lambda t: t)
        shown = match.game.table[:, : match.rounds]
        rows = {row.tobytes() for row in np.packbits(shown, axis=1)}
        if any(row.tobytes() in rows for row in np.packbits(1 - shown, axis=1)):
            yield olsim.Guarantee("cover", regret=lambda t: t / 2)
        else:
            yield olsim.Guarantee("cover", not_applicable="no two hypotheses always disagree")
