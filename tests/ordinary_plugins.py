"""Plugins written as a NumPy user would write them, with no thought of the compiler."""

import collections
import dataclasses
import math
from math import sqrt

import numpy as np
import scipy.special

import olsim
from ordinary_constants import DECAY, RATES, normalise


def softmax(scores, temperature=1.0):
    shifted = np.exp((scores - np.max(scores)) / temperature)
    return shifted / np.sum(shifted)


class Base(olsim.ExpertsLearner):
    eta: float = 0.3

    def start(self, game):
        self.d = game.experts
        self.total = np.zeros(self.d)

    def predict(self):
        return softmax(-self.eta * self.total)

    def update(self, losses):
        self.total += losses


class Helpers(Base):
    @property
    def rate(self):
        return sqrt(math.log(self.d) / (1 + self.total.sum()))

    @staticmethod
    def centred(values):
        return values - values.mean()

    def scores(self, sign=-1):
        return sign * self.rate * self.centred(self.total)

    def predict(self):
        return softmax(self.scores(), temperature=0.5)


class Inheriting(Helpers):
    def update(self, losses):
        super().update(losses**2)
        Base.update(self, 0.5 * losses)


class ImportedConstants(Base):
    def predict(self):
        return normalise(np.exp(-RATES[1] * self.total))

    def update(self, losses):
        self.total = DECAY * self.total + losses


class NoneDefaults(Base):
    rate: float | None = None
    mode: str = "optimistic"

    def start(self, game):
        super().start(game)
        self.last = None

    def predict(self):
        rate = self.eta if self.rate is None else 2 * self.rate
        if self.last is None or self.mode != "optimistic":
            return softmax(-rate * self.total)
        return softmax(-rate * (self.total + self.last))

    def update(self, losses):
        self.total += losses
        self.last = losses


class IntBecomesFloat(Base):
    def start(self, game):
        super().start(game)
        self.t, self.gap, self.late = 0, 0, 1

    def predict(self):
        return softmax(-self.total * self.late / (1 + self.gap))

    def update(self, losses):
        self.t += 1
        self.gap += losses.std()
        if self.t > 20:
            self.late *= 0.9
        self.total += losses


class SetInUpdate(Base):
    def predict(self):
        self.weights = softmax(-self.total)
        return self.weights

    def update(self, losses):
        self.total += losses - np.dot(self.weights, losses)


class Swapped(Base):
    def start(self, game):
        super().start(game)
        self.other = np.ones(self.d)

    def update(self, losses):
        self.total, self.other = self.other, self.total
        self.total += losses


class Aliased(Base):
    def start(self, game):
        super().start(game)
        self.alias, self.head = self.total, self.total[:2]
        self.before = self.total

    def predict(self):
        return softmax(self.before - 2 * self.alias)

    def update(self, losses):
        self.before = self.total
        self.alias += losses
        self.head *= 0.9
        self.total = self.total + 1.0


class Multiplicative(olsim.ExpertsLearner):
    def start(self, game):
        self.w = np.ones(game.experts) / game.experts

    def predict(self):
        return self.w

    def update(self, losses):
        for i, loss in enumerate(losses):
            self.w[i] *= 1 - 0.5 * loss
        self.w /= sum(self.w)


class Masks(Base):
    def predict(self):
        leaders = self.total <= np.median(self.total)
        weights = np.zeros_like(self.total)
        weights[leaders] = 1 / leaders.sum()
        return weights

    def update(self, losses):
        self.total += np.where(losses > 0.5, np.clip(losses, 0.6, 0.9), 0)


class Ranks(Base):
    def predict(self):
        weights = np.empty(self.d)
        weights[np.argsort(self.total)] = 0.5 ** np.arange(self.d)
        return weights / weights.sum()


class RingBuffer(Base):
    def start(self, game):
        super().start(game)
        self.window, self.t = np.zeros((4, self.d)), 0

    def predict(self):
        return softmax(-self.window.sum(axis=0))

    def update(self, losses):
        self.window[self.t % 4] = losses
        self.t += 1


class RandomDraws(Base):
    def update(self, losses):
        noise = (
            self.rng.normal(size=self.d)
            + self.rng.exponential(0.5, self.d)
            + self.rng.uniform(-1, 1)
        )
        self.total += losses + 0.1 * noise
        self.total[self.rng.integers(self.d)] -= 0.1


class Choosing(Base):
    def update(self, losses):
        p = self.predict()
        arm = self.rng.choice(self.d, p=p)
        self.total[arm] += losses[arm] / (p[arm] + 0.1)
        self.total[self.rng.choice(self.d)] += 0.01


@dataclasses.dataclass
class Average:
    count: int = 0
    mean: float = 0.0

    def add(self, value):
        self.count += 1
        self.mean += (value - self.mean) / self.count


class OwnObjects(Base):
    def start(self, game):
        super().start(game)
        self.game, self.average = game, Average()

    def update(self, losses):
        assert len(losses) == self.game.experts, f"{len(losses)} losses"
        self.average.add(losses.max())
        self.total += losses / (self.average.mean + self.game.loss_range)


class Comprehension(Base):
    def predict(self):
        weights = np.array([math.exp(-self.eta * total) for total in self.total])
        return weights / weights.sum()


class ReturnsList(Base):
    def predict(self):
        return [1 / self.d] * self.d


class Doubles(Base):
    """Its whole number outgrows 64 bits, which Python does not mind."""

    def start(self, game):
        super().start(game)
        self.size = 1

    def update(self, losses):
        self.size *= 5
        self.total += losses * (self.size % 7)


class KeepsList(Base):
    def start(self, game):
        super().start(game)
        self.history = []

    def update(self, losses):
        self.history.append(losses)
        self.total = np.sum(self.history[-3:], axis=0)


class KeepsDict(Base):
    def start(self, game):
        super().start(game)
        self.wins = collections.Counter()

    def update(self, losses):
        self.wins[int(losses.argmin())] += 1
        self.total = -np.array([self.wins[i] for i in range(self.d)], float)


class CallsScipy(Base):
    def predict(self):
        return scipy.special.softmax(-self.total)


class Guarded(Base):
    def predict(self):
        try:
            return softmax(-self.total / float(self.total.max()))
        except ZeroDivisionError:
            return softmax(self.total)

    def update(self, losses):
        self.total += losses

    def start(self, game):
        super().start(game)
        self.total += 1


class Ridge(olsim.ConvexLearner):
    def start(self, game):
        self.A, self.b = np.eye(game.dimension), np.zeros(game.dimension)

    def predict(self, x):
        return np.linalg.solve(self.A + np.outer(x, x), self.b)

    def update(self, x, y, feedback):
        self.A += np.outer(x, x)
        self.b += y * x


class ShermanMorrison(olsim.ConvexLearner):
    def start(self, game):
        self.P, self.w = np.identity(game.dimension), np.zeros(game.dimension)

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        gain = self.P @ x / (1 + x @ self.P @ x)
        self.w = self.w + gain * (y - feedback.score)
        self.P -= gain[:, None] * (self.P.T @ x)[None, :]


class Adam(olsim.ConvexLearner):
    betas: tuple[float, float] = (0.9, 0.999)

    def start(self, game):
        self.w, self.m, self.v = np.zeros((3, game.dimension))
        self.t = 0

    def predict(self, x):
        return self.w.copy()

    def update(self, x, y, feedback):
        _, _, slope = feedback
        beta1, beta2 = self.betas
        g = slope * x
        self.t += 1
        self.m = beta1 * self.m + (1 - beta1) * g
        self.v = beta2 * self.v + (1 - beta2) * np.square(g)
        self.w -= (
            0.05 * self.m / (1 - beta1**self.t) / (np.sqrt(self.v / (1 - beta2**self.t)) + 1e-8)
        )
        self.w = np.sign(self.w) * np.maximum(np.abs(self.w) - 1e-3, 0)


class SinglePrecision(olsim.ConvexLearner):
    def start(self, game):
        self.w = np.zeros(game.dimension, np.float32)

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        self.w *= 0.99
        self.w -= 0.1 * feedback.slope * x
        self.w[:] = self.w * 0.7 + 0.1


class Shifting(Base):
    def update(self, losses):
        self.total[1:] += self.total[:-1] * 0.1
        self.total[::-1] -= self.total * 0.05
        self.total += losses


class Voter(olsim.ClassificationLearner):
    def start(self, game):
        self.table = game.table
        self.alive = np.ones(game.hypotheses, bool)

    def predict(self, x):
        return self.table[self.alive, x].mean() >= 0.5

    def update(self, x, y):
        self.alive &= self.table[:, x] == y


class SignedVoter(olsim.ClassificationLearner):
    def start(self, game):
        self.table, self.w = game.table, np.ones(game.hypotheses)

    def predict(self, x):
        return float(self.w @ self.table[:, x] / self.w.sum())

    def update(self, x, y):
        self.w *= np.exp(-0.01 * np.abs(self.table[:, x] - y))


class Bytes(Base):
    """Subtracts from unsigned bytes, which wrap round in NumPy."""

    def update(self, losses):
        self.total += ((losses > 0.5).astype(np.uint8) - 1) / 255


class ZipsInAnArray(Base):
    def update(self, losses):
        self.total += np.array([a + 0 * b for a, b in zip(losses, self.total)])  # noqa: B905


class GlobalRandom(Base):
    def update(self, losses):
        self.total += losses + 0 * np.random.rand()  # noqa: NPY002


class Everyday(Base):
    def start(self, game):
        super().start(game)
        self.table, self.t = np.zeros((3, self.d)), 0

    def update(self, losses):
        self.t += 1
        self.table[self.t % 3] = abs(losses - 0.5) * float(losses[0] > losses[1])
        for i in range(self.d):
            step = math.log(self.t + i, 2) / abs(-self.t)
        self.total += self.table.mean(axis=0) + np.max(self.table, axis=0) * step
        self.total *= 1 - self.table.min(axis=-1)[0]


class Transposing(Base):
    def start(self, game):
        super().start(game)
        self.table = np.zeros((self.d, self.d))

    def update(self, losses):
        self.table[0] += losses
        self.table += self.table.T
        self.table *= 0.4
        self.total += self.table[1]


class AddsMasks(Base):
    def update(self, losses):
        self.total += ((losses > 0.3) + (losses > 0.6)) * 1.0


class HugeFloor(Base):
    def update(self, losses):
        self.total += losses * (int(1e4 ** self.total.max()) % 5 + 1) / 5


class Histogram(Base):
    def update(self, losses):
        self.total += losses * np.histogram(losses, 2)[0][0] / self.d
