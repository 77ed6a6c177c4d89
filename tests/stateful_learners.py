"""Experts learners that keep their state in each kind of container."""

import collections
import dataclasses
import enum
import types
from typing import NamedTuple

import numpy as np

import olsim


def softmin(totals):
    weights = np.exp(totals.min() - totals)
    return weights / weights.sum()


class Dyadic(olsim.ExpertsLearner):
    """A dict of arrays that grows, and a deque of the last losses."""

    def start(self, game):
        self.t, self.active = 1, {0: np.zeros(game.experts)}
        self.recent = collections.deque(maxlen=3)

    def predict(self):
        weights = np.zeros(len(self.active[0]))
        for totals in self.active.values():
            weights += softmin(totals)
        for losses in self.recent:
            weights += softmin(losses)
        return weights / weights.sum()

    def update(self, losses):
        for totals in self.active.values():
            totals += losses
        self.recent.append(losses)
        self.t += 1
        for k in range(self.t.bit_length()):
            if self.t % 2**k == 0:
                self.active[k] = np.zeros(len(losses))


class Counting(olsim.ExpertsLearner):
    """A Counter, a defaultdict and a set."""

    def start(self, game):
        self.experts, self.barred = game.experts, set()
        self.wins, self.spells = collections.Counter(), collections.defaultdict(float)

    def predict(self):
        scores = np.zeros(self.experts)
        for i in range(self.experts):
            scores[i] = self.spells[i] - self.wins[i] + 2.0 * (i in self.barred)
        return softmin(scores)

    def update(self, losses):
        best, worst = int(losses.argmin()), int(losses.argmax())
        self.wins[best] += 1
        self.spells[worst] += losses[worst] / 2
        self.barred.add(worst)
        self.barred.discard(best)


@dataclasses.dataclass
class Member:
    game: olsim.ExpertsGame
    totals: np.ndarray
    age: int = 0


class Growing(olsim.ExpertsLearner):
    """A list of sub-learners that come and go, each of which holds the game."""

    def start(self, game):
        self.game, self.members = game, [Member(game, np.zeros(game.experts))]

    def predict(self):
        return sum(softmin(m.totals / m.game.experts) for m in self.members) / len(self.members)

    def update(self, losses):
        for member in self.members:
            member.totals += losses
            member.age += 1
        self.members = [member for member in self.members if member.age < 5]
        self.members.append(Member(self.game, np.zeros(len(losses))))


class Pool(olsim.ExpertsLearner):
    """The mean of a list of plugins."""

    learners: list[olsim.ExpertsLearner]

    def start(self, game):
        self.experts = game.experts
        for learner in self.learners:
            learner.start(game)

    def predict(self):
        weights = np.zeros(self.experts)
        for learner in self.learners:
            weights += learner.predict()
        return weights / len(self.learners)

    def update(self, losses):
        for learner in self.learners:
            learner.update(losses)


class Mood(enum.Enum):
    CALM = 1
    BOLD = 3


class Entry(NamedTuple):
    round: int
    losses: np.ndarray


@dataclasses.dataclass(frozen=True, slots=True)
class Rate:
    value: complex


class Unusual(olsim.ExpertsLearner):
    """Closures, an enum, a named tuple, slots, a long integer and bytes."""

    def start(self, game):
        width, calls = game.experts, 0

        def count():
            nonlocal calls
            calls += 1
            return calls

        self.count, self.by_parity = count, collections.defaultdict(lambda: np.zeros(width))
        self.log, self.notes = collections.OrderedDict(), types.SimpleNamespace(text=b"")
        self.mood, self.rate, self.long = Mood.CALM, Rate(1j), 10**5000

    def predict(self):
        totals = self.by_parity[len(self.notes.text) % 2] * abs(self.rate.value) * self.mood.value
        return softmin(totals + sum(e.losses / e.round for e in self.log.values()) + self.long % 7)

    def update(self, losses):
        t = self.count()
        self.by_parity[t % 2] += losses
        self.log[frozenset([t % 3])] = Entry(t, losses)
        self.log.move_to_end(frozenset([t % 3]))
        self.notes.text += b"x"
        self.mood, self.rate = Mood.BOLD if losses[0] else Mood.CALM, Rate(self.rate.value * 0.9)
        self.long += t


POOL = {"kind": Pool, "learners": ["hedge", "adahedge", Growing]}
