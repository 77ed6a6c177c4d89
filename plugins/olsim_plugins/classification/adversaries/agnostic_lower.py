from collections.abc import Iterator

import olsim
from olsim_plugins._walks import mean_distance


class AgnosticLower(olsim.ClassificationAdversary):
    """Show each node of a shattered tree many times with fair labels, and descend by the majority.

    The rounds are shared evenly among the Ldim levels of the tree. It has no parameters.

    Guarantee: no learner beats a coin, yet some hypothesis gives every majority label. So with
    T = k Ldim, every learner's expected regret is at least Ldim E|S_k| / 2, where S_k is a fair +-1
    walk, and so at least sqrt(Ldim T / 8). This bounds the mean over the repeats, not each match.
    """

    kind = "agnostic-lower"
    behaviour = "oblivious"
    source = "Ben-David, Pal and Shalev-Shwartz 2009"

    def start(self, game: olsim.ClassificationGame) -> None:
        if not game.finite:
            raise olsim.InputError(f"'{self.kind}' needs a finite class. Use 'bisection' here.")
        self.survivors = game.version_space()
        self.levels = self.survivors.littlestone()
        # The first `longer` levels get one round more than the rest.
        self.share, self.longer = divmod(game.rounds, max(self.levels, 1))
        self.level = self.left = self.lead = self.shown = 0

    def show(self, t: int) -> int:
        if self.left == 0:
            self.shown = max(self.survivors.shattering_point(), 0)
            self.left = self.share + (1 if self.level < self.longer else 0)
            self.level += 1
        return self.shown

    def respond(self, t: int, p: float) -> int:
        y = 1 if self.rng.random() < 0.5 else 0
        self.lead += 2 * y - 1
        self.left -= 1
        if self.left == 0 and self.level < self.levels:
            self.survivors.restrict(self.shown, 1 if self.lead >= 0 else 0)
            self.lead = 0
        return y

    def guarantees(self, match: olsim.ClassificationMatch) -> Iterator[olsim.Guarantee]:
        lengths = [self.share + (level < self.longer) for level in range(self.levels)]
        forced = sum(map(mean_distance, lengths)) / 2
        yield olsim.Guarantee("agnostic-lower", regret=forced, in_expectation=True)
