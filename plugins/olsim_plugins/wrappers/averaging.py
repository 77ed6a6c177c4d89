from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np

import olsim


class Averaging(olsim.Learner):
    """Play the mean of all that any `learner` has decided so far, this round's decision included.

    The learner goes on as if its own decisions were played. Round `perceptron` this is the averaged
    Perceptron, and round `ogd` it is Polyak's averaging. In the classification game the mean is of
    whole predictors, so each round asks the learner about every point.

    The mean is steadier on i.i.d. data, but slow to follow a change, so no regret bound carries
    over. Only the learner's bounds on its `updates` do.
    """

    kind = "averaging"
    plays = "any"
    game_hook = "averager"
    if TYPE_CHECKING:  # At run time an annotation would make it a parameter.
        averager: olsim.Averager
    source = "Polyak and Juditsky 1992; Freund and Schapire 1999"
    check_with: ClassVar = {"learner": "hedge"}

    learner: olsim.Learner

    def start(self, game: olsim.Game) -> None:
        width = self.averager.start(game)
        self.learner.start(game)
        self.latest, self.total = np.zeros(width), np.zeros(width)
        self.count = 0

    def predict(self, *shown: object) -> object:
        own = self.averager.vector(self.learner, *shown)
        if len(own) != len(self.latest):
            raise olsim.MatchError("the decision of its learner has the wrong length")
        self.latest[:] = own
        return self.averager.decision((self.total + self.latest) / (self.count + 1), *shown)

    def update(self, *told: object) -> bool | None:
        self.total += self.latest
        self.count += 1
        return self.averager.update(self.learner, self.latest, *told)

    def pauses(self) -> Iterable[int]:
        return self.learner.pauses()

    def pause(self, t: int) -> None:
        self.learner.pause(t)

    def guarantees(self, match: olsim.Match) -> Iterator[olsim.Guarantee]:
        reason = "the mean of a learner's decisions has no worst-case regret bound"
        yield olsim.Guarantee("averaging", not_applicable=reason)
        for claim in self.learner.guarantees(match) or ():
            if claim.updates is not None:
                yield claim
