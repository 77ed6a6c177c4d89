"""A classification learner as a machine, which can be put back into any of its states."""

from typing import Any

from olsim.attacks.outside import Outside
from olsim.attacks.states import Freezer, Opaque, thaw
from olsim.core.boundary import number
from olsim.core.copies import fresh, plugins_within
from olsim.scenario import MatchSpec

BYTES_PER_STEP = 1024


class Unprovable(Exception):
    """The game tree cannot settle the worst case. The message says why."""


class Randomises(Unprovable):
    """The learner states a probability strictly between 0 and 1."""


class Fails(Exception):
    """The learner raised, or broke the rules. `moves` lead to it, once they are known."""

    def __init__(self) -> None:
        self.moves: list[tuple[int, int]] = []


class Machine:
    """`work` counts the rounds played, and one more step for each kilobyte of state copied."""

    def __init__(self, spec: MatchSpec, work_limit: int, *, may_randomise: bool) -> None:
        self.work_limit, self.may_randomise = work_limit, may_randomise
        self.work = self._steps = 0
        self._next_check = 1
        learners = [fresh(spec.learner.plugin, seed=spec.sweep_point.seed, repeat=1) for _ in "ab"]
        self._streams = [part.rng for part in plugins_within(learners[0])]
        self._undrawn = [rng.bit_generator.state for rng in self._streams]
        self._freezer = Freezer([spec.game, spec.game.table, *self._streams])
        self._outside = Outside(learners[0])
        try:
            for learner in learners:
                for part, rng in zip(plugins_within(learner), self._streams, strict=True):
                    part.rng = rng
                learner.start(spec.game)
                self._pauses = {int(t) for t in learner.pauses() if 0 < t < spec.game.rounds}
        except (Exception, SystemExit):
            raise Fails from None
        self.last_pause = max(self._pauses, default=0)
        self.start, again = map(self._frozen, learners)
        self.check()
        if self.start != again:
            raise Unprovable("the learner starts differently each time")
        self._live, self._live_state = learners[0], None

    def step(self, state: Any, t: int, x: int, y: int) -> tuple[float, Any]:
        """The loss in round t, and the state after it."""
        if self.work >= self.work_limit:
            raise Unprovable(too_large(self.work_limit))
        try:
            learner = self._live if state is self._live_state else thaw(state)
        except Exception as error:
            raise Unprovable(f"the learner cannot be copied ({type(error).__name__})") from None
        try:
            p = number(learner.predict(x), "predict")
            learner.update(x, y)
            if t in self._pauses:
                learner.pause(t)
        except (Exception, SystemExit):
            self.check()
            raise Fails from None
        if p != 0.0 and p != 1.0:
            if not -1e-12 <= p <= 1.0 + 1e-12:
                raise Fails
            if 0.0 < p < 1.0 and not self.may_randomise:
                raise Randomises("the learner randomises its predictions")
        after = self._frozen(learner)
        after = state if after == state else after
        self._live, self._live_state = learner, after
        self.work += 1 + self._freezer.size // BYTES_PER_STEP
        self._steps += 1
        if self._steps == self._next_check:
            self._next_check = 3 * self._next_check + 1
            self.check()
        return abs(p - y), after

    def check(self) -> None:
        """Refuse a learner that has drawn a random number, or changed anything outside itself."""
        if [rng.bit_generator.state for rng in self._streams] != self._undrawn:
            raise Randomises("the learner draws random numbers")
        if changed := self._outside.change():
            raise Unprovable(f"the learner changes {changed}, which is outside its own attributes")

    def _frozen(self, learner: Any) -> Any:
        try:
            return self._freezer.freeze(learner)
        except Opaque as part:
            raise Unprovable(f"the learner holds {part}, so its state cannot be copied") from None


def too_large(work_limit: int) -> str:
    return f"the game tree needs more than {work_limit:,} steps, which --work-limit can raise"
