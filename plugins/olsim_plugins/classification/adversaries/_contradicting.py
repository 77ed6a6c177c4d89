"""What the adversaries that contradict the learner within a class share."""

import olsim


class Contradicting(olsim.ClassificationAdversary):
    """Gives the label that the learner did not predict, wherever some hypothesis allows it."""

    needs_table = True

    def start(self, game: olsim.ClassificationGame) -> None:
        self.survivors = game.version_space()
        self.points = game.points if game.finite or self.needs_table else 0
        self.shown = 0

    def chosen_point(self) -> int:
        """A point on which the survivors disagree, or -1 if there is none."""
        raise NotImplementedError

    def show(self, t: int) -> int:
        x = self.chosen_point()
        self.shown = x if x >= 0 else (t - 1) % self.points
        return self.shown

    def respond(self, t: int, p: float) -> int:
        y = 0 if p >= 0.5 else 1
        if self.survivors.count(self.shown, y) == 0:
            y = 1 - y
        self.survivors.restrict(self.shown, y)
        return y
