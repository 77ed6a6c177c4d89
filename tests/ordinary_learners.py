"""Learners from the literature, written as research code is, with no thought for the compiler."""

import bisect
import copy
import heapq
import itertools
import logging
import math
import warnings
from abc import ABC, abstractmethod
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass, field
from enum import Enum
from functools import partial

import numpy as np
import scipy.linalg as la
from numpy.linalg import norm
from scipy import optimize, special, stats
from scipy.spatial.distance import cdist

import olsim

logger = logging.getLogger(__name__)
EPS = 1e-12


def project_simplex(v, z=1):
    u = np.sort(v)[::-1]
    cssv = np.cumsum(u) - z
    ind = np.arange(len(v)) + 1
    cond = u - cssv / ind > 0
    theta = cssv[cond][-1] / float(ind[cond][-1])
    return np.maximum(v - theta, 0)


def as_point(score, x):
    return score * x / max(np.dot(x, x), EPS)


class Squint(olsim.ExpertsLearner):
    """Koolen and van Erven 2015, with the improper prior."""

    def start(self, game):
        self.R, self.V = np.zeros(game.experts), np.full(game.experts, 1e-3)

    def predict(self):
        root = np.sqrt(self.V)
        with np.errstate(over="ignore", invalid="ignore"):
            mass = special.erfc(-self.R / (2 * root)) - special.erfc((self.V - self.R) / (2 * root))
            lw = self.R**2 / (4 * self.V) + np.log(np.maximum(mass, 1e-300)) - np.log(root)
        self.w = special.softmax(lw)
        return self.w

    def update(self, losses):
        r = np.dot(self.w, losses) - losses
        self.R += r
        self.V += r**2


class AdaNormalHedge(olsim.ExpertsLearner):
    def start(self, game):
        self.n = game.experts
        self.R, self.C = [0.0] * self.n, [0.0] * self.n

    @staticmethod
    def phi(R, C):
        return math.exp(max(R, 0) ** 2 / (3 * C))

    def predict(self):
        w = [(self.phi(R + 1, C + 1) - self.phi(R - 1, C + 1)) / 2 for R, C in zip(self.R, self.C)]
        total = sum(w)
        return [x / total for x in w] if total > 0 else [1 / self.n] * self.n

    def update(self, losses):
        mine = np.dot(self.predict(), losses)
        for i, loss in enumerate(losses):
            self.R[i] += mine - loss
            self.C[i] += abs(mine - loss)


@dataclass
class Sleeper:
    first: int
    last: int
    totals: np.ndarray
    wealth: float = 1.0
    gains: list = field(default_factory=list)

    def weights(self):
        return special.softmax(-self.totals / math.sqrt(self.last - self.first + 1))

    @property
    def bet(self):
        return sum(self.gains) / (len(self.gains) + 1) * self.wealth


class CBCE(olsim.ExpertsLearner):
    """Jun et al. 2017: coin betting over geometric covering intervals."""

    def start(self, game):
        self.d, self.t = game.experts, 1
        self.active = {(1, 1): Sleeper(1, 1, np.zeros(self.d))}

    def predict(self):
        bets = {J: max(run.bet, 0) / J[0] ** 2 for J, run in self.active.items()}
        if sum(bets.values()) < 1e-9:
            bets = {J: 1 / J[0] ** 2 for J in self.active}
        runs = [run.weights() for run in self.active.values()]
        return np.average(runs, axis=0, weights=list(bets.values()))

    def update(self, losses):
        mine = self.predict() @ losses
        for J in list(self.active.keys()):
            run = self.active[J]
            gain = mine - run.weights() @ losses
            run.wealth += gain * run.bet
            run.gains.append(gain)
            run.totals += losses
            if run.last <= self.t:
                del self.active[J]
        self.t += 1
        k = 0
        while self.t % (1 << k) == 0:
            J = (self.t, self.t + 2**k - 1)
            self.active[J] = Sleeper(*J, totals=np.zeros(self.d))
            k += 1


class MixingPastPosteriors(olsim.ExpertsLearner):
    alpha: float = 0.05

    def start(self, game):
        self.past = [np.ones(game.experts) / game.experts]
        self.w = self.past[0]

    def predict(self):
        return self.w

    def update(self, losses):
        v = self.w * np.exp(-losses)
        v /= np.sum(v)
        decay = 1.0 / np.arange(len(self.past), 0, -1)
        self.w = (1 - self.alpha) * v + self.alpha * (decay / decay.sum()) @ np.vstack(self.past)
        self.past = self.past[-19:] + [v]


class BernsteinAggregation(olsim.ExpertsLearner):
    verbose: bool = False

    def start(self, game):
        K = game.experts
        self.state = {"L": np.zeros(K), "V": np.zeros(K), "eta": np.ones(K), "t": 0}

    def predict(self):
        s = self.state
        logits = np.log(s["eta"]) - s["eta"] * s["L"]
        return np.exp(logits - special.logsumexp(logits))

    def update(self, losses):
        s = self.state
        r = losses - self.predict().dot(losses)
        s["L"] += r * (1 + s["eta"] * r)
        s["V"] += r**2
        s["eta"] = np.minimum(0.5, np.sqrt(np.log(len(r)) / (s["V"] + EPS)))
        s["t"] += 1
        if self.verbose:
            print(f"round {s['t']}: eta = {s['eta'].round(3)}")


class LogBarrier(olsim.ExpertsLearner):
    def start(self, game):
        self.p = np.full(game.experts, 1 / game.experts)
        self.schedule = lambda t: 1 / np.sqrt(game.experts * t)
        self.t = 0

    def predict(self):
        return self.p

    def update(self, losses):
        self.t += 1
        eta = self.schedule(self.t)

        def step(lam):
            return 1 / (1 / self.p + eta * (losses - lam))

        lo, hi = min(losses), max(losses)
        for _ in range(40):
            mid = (lo + hi) / 2
            lo, hi = (mid, hi) if step(mid).sum() < 1 else (lo, mid)
        self.p = step(lo) / step(lo).sum()


class BlumMansour(olsim.ExpertsLearner):
    def start(self, game):
        self.n = game.experts
        self.L = np.zeros((self.n, self.n))

    def predict(self):
        Q = special.softmax(-0.3 * self.L, axis=1)
        A = np.vstack((Q.T - np.identity(self.n), np.ones((1, self.n))))
        p, *_ = np.linalg.lstsq(A, np.r_[np.zeros(self.n), 1], rcond=None)
        self.p = p.clip(0) / p.clip(0).sum()
        return self.p

    def update(self, losses):
        self.L += self.p[:, np.newaxis] * losses[np.newaxis, :]


class TopPerturbedLeaders(olsim.ExpertsLearner):
    k: int = 2

    def start(self, game):
        self.L = np.zeros(game.experts)

    def predict(self):
        scores = self.L - self.rng.exponential(scale=3.0, size=self.L.shape)
        w = np.zeros_like(self.L)
        w[np.argpartition(scores, self.k)[: self.k]] = 1.0 / self.k
        return w

    def update(self, losses):
        self.L = self.L + losses


def kl(p, q):
    p, q = min(max(p, EPS), 1 - EPS), min(max(q, EPS), 1 - EPS)
    return p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))


class SlidingKLUCB(olsim.ExpertsLearner):
    def start(self, game):
        self.K, self.history = game.experts, deque(maxlen=30)

    def index(self, rewards, precision=1e-4):
        if not rewards:
            return float("inf")
        mean, level = np.mean(rewards), math.log(len(self.history)) / len(rewards)
        low, high = mean, 1.0
        while high - low > precision:
            m = 0.5 * (low + high)
            if kl(mean, m) > level:
                high = m
            else:
                low = m
        return low

    def predict(self):
        rewards = defaultdict(list)
        for arm, reward in self.history:
            rewards[arm].append(reward)
        self.arm = max(range(self.K), key=lambda arm: self.index(rewards[arm]))
        return np.eye(self.K)[self.arm]

    def update(self, losses):
        self.history.append((self.arm, 1 - losses[self.arm]))


class SuccessiveElimination(olsim.ExpertsLearner):
    def start(self, game):
        self.K, self.t = game.experts, 0
        self.active = set(range(self.K))
        self.means = dict.fromkeys(self.active, 0.0)

    def predict(self):
        w = np.zeros(self.K)
        w[list(self.active)] = 1 / len(self.active)
        return w

    def update(self, losses):
        self.t += 1
        for arm in self.active:
            self.means[arm] += (losses[arm] - self.means[arm]) / self.t
        best = min(self.means[arm] for arm in self.active)
        radius = 0.2 * math.sqrt(math.log(4 * self.t**2) / self.t)
        self.active -= {arm for arm in self.active if self.means[arm] > best + radius}


class BayesUCB(olsim.ExpertsLearner):
    def start(self, game):
        self.a, self.b, self.t = np.ones(game.experts), np.ones(game.experts), 2

    def predict(self):
        self.arm = int(np.argmax(stats.beta.ppf(1 - 1 / self.t, self.a, self.b)))
        return np.eye(len(self.a))[self.arm]

    def update(self, losses):
        self.a[self.arm] += 1 - losses[self.arm]
        self.b[self.arm] += losses[self.arm]
        self.t += 1


class NormalHedge(olsim.ExpertsLearner):
    def start(self, game):
        self.R = np.zeros(game.experts)

    def predict(self):
        R = self.R.clip(min=0)
        if not R.any():
            return np.ones(R.size) / R.size
        c = optimize.brentq(
            lambda c: np.exp(R**2 / (2 * c)).mean() - math.e, R.max() ** 2 / 50, R.max() ** 2
        )
        w = R * np.exp(R**2 / (2 * c))
        return w / w.sum()

    def update(self, losses):
        self.R += self.predict() @ losses - losses


class Optimism(Enum):
    NONE, LAST, MEAN = range(3)


class OptimisticMirrorDescent(olsim.ExpertsLearner):
    def start(self, game):
        self.x, self.seen = np.ones(game.experts) / game.experts, deque(maxlen=5)
        self.optimism = Optimism.MEAN

    def hint(self):
        match self.optimism:
            case Optimism.LAST if self.seen:
                return self.seen[-1]
            case Optimism.MEAN if len(self.seen) > 0:
                return np.mean(np.array(self.seen), axis=0)
            case _:
                return 0

    def predict(self):
        return project_simplex(self.x - 0.1 * self.hint())

    def update(self, losses):
        if not np.all(np.isfinite(losses)):
            warnings.warn("skipping a bad round", stacklevel=2)
            return
        self.x = project_simplex(self.x - 0.1 * losses)
        self.seen.append(copy.deepcopy(losses))


class Base(ABC):
    def __init__(self, dimension, step_size, **kwargs):
        self.x, self.step_size, self.t = np.zeros(dimension), step_size, 0
        self.radius = kwargs.get("radius", 1.0)

    @abstractmethod
    def direction(self, grad): ...

    def opt(self, grad):
        self.t += 1
        y = self.x - self.step_size * self.direction(grad)
        self.x = y * min(1, self.radius / (norm(y) + EPS))


class Plain(Base):
    def direction(self, grad):
        return grad


class Momentum(Base):
    def __init__(self, *args, beta=0.9, **kwargs):
        super().__init__(*args, **kwargs)
        self.beta, self.velocity = beta, None

    def direction(self, grad):
        self.velocity = grad if self.velocity is None else self.beta * self.velocity + grad
        return self.velocity


class FollowTheLeadingHistory(olsim.ConvexLearner):
    def start(self, game):
        self.d, self.t, self.config = game.dimension, 0, {"step_size": 0.05, "radius": 3.0}
        self.bases, self.prob = [Plain(self.d, **self.config)], np.ones(1)

    def predict(self, x):
        return np.dot(self.prob, np.array([base.x for base in self.bases]))

    def update(self, x, y, feedback):
        self.t += 1
        losses = np.asarray([(base.x @ x - y) ** 2 for base in self.bases])
        self.prob = self.prob * np.exp(-0.5 * losses)
        for base in self.bases:
            base.opt(2 * (base.x @ x - y) * x)
        self.bases.append((Momentum if self.t % 2 else Plain)(self.d, **self.config))
        self.prob = np.append(self.prob / self.prob.sum() * self.t, 1) / (self.t + 1)
        if len(self.bases) > 8:
            worst = np.argmin(self.prob[:-1])
            self.bases.pop(worst)
            self.prob = np.delete(self.prob, worst)
            self.prob /= self.prob.sum()


class FTRLProximal(olsim.ConvexLearner):
    alpha: float = 0.3
    l1: float = 0.01

    def start(self, game):
        self.z, self.n, self.w = defaultdict(float), defaultdict(float), {}

    def predict(self, x):
        for i in np.nonzero(x)[0]:
            if abs(self.z[i]) > self.l1:
                shrunk = np.sign(self.z[i]) * self.l1 - self.z[i]
                self.w[i] = shrunk / ((1 + self.n[i] ** 0.5) / self.alpha)
            else:
                self.w.pop(i, None)
        return np.array([self.w.get(i, 0) for i in range(len(x))])

    def update(self, x, y, feedback):
        for i, g in dict(enumerate(feedback.slope * x)).items():
            sigma = (math.sqrt(self.n[i] + g * g) - math.sqrt(self.n[i])) / self.alpha
            self.z[i] += g - sigma * self.w.get(i, 0)
            self.n[i] += g * g


class Cocob(olsim.ConvexLearner):
    def start(self, game):
        names = ("w", "reward", "theta", "G")
        self.state = {name: np.zeros(game.dimension) for name in names}
        self.state["L"] = np.full(game.dimension, 1e-8)

    def predict(self, x):
        return self.state["w"]

    def update(self, x, y, feedback):
        grad = feedback.slope * x
        w, reward, theta, G, L = (self.state[k] for k in ("w", "reward", "theta", "G", "L"))
        np.maximum(L, np.abs(grad), out=L)
        theta -= grad
        G += np.abs(grad)
        reward[:] = np.clip(reward - grad * w, a_min=0, a_max=None)
        self.state.update(w=theta / (L * np.maximum(G + L, 100 * L)) * (L + reward))


class DistanceOverGradients(olsim.ConvexLearner):
    def start(self, game):
        self.x = np.zeros(game.dimension)
        self.x0, self.rbar, self.G = self.x.copy(), 1e-2, 0
        self.log = {"eta": [], "rbar": []}

    def predict(self, x):
        return self.x

    def update(self, x, y, feedback):
        g = feedback.slope * x
        self.rbar = max(self.rbar, norm(self.x - self.x0, ord=2))
        self.G += np.inner(g, g)
        eta = self.rbar / np.sqrt(self.G + 1e-8)
        assert eta > 0, "bad step %f" % eta
        self.x = self.x - eta * g
        for key, value in {"eta": eta, "rbar": self.rbar}.items():
            self.log[key].append(float(value))


class RecursiveLeastSquares(olsim.ConvexLearner):
    forgetting: float = 0.99

    def start(self, game):
        self.P, self.w = np.eye(game.dimension), np.zeros((game.dimension, 1))

    def predict(self, x):
        return self.w.squeeze()

    def update(self, x, y, feedback):
        x = x.reshape(-1, 1)
        gain = self.P @ x / (self.forgetting + (x.T @ self.P @ x).item())
        self.w += gain * (y - self.w.T.dot(x))
        self.P = (self.P - gain @ x.T @ self.P) / self.forgetting
        self.P = 0.5 * (self.P + self.P.T)


class LinearThompson(olsim.ConvexLearner):
    def start(self, game):
        self.A, self.b = np.eye(game.dimension), np.zeros(game.dimension)

    def predict(self, x):
        factor = la.cho_factor(self.A, lower=True)
        noise = self.rng.standard_normal(len(x))
        return la.cho_solve(factor, self.b) + 0.1 * la.solve_triangular(
            factor[0], noise, lower=True, trans="T"
        )

    def update(self, x, y, feedback):
        self.A += np.outer(x, x)
        self.b += y * x


class FullAdaGrad(olsim.ConvexLearner):
    def start(self, game):
        self.G, self.w = 1e-2 * np.eye(game.dimension), np.zeros(game.dimension)

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        g = feedback.slope * x
        self.G += np.einsum("i,j->ij", g, g)
        vals, vecs = la.eigh(self.G)
        self.w -= 0.5 * vecs @ np.diag(vals**-0.5) @ vecs.T @ g


class SketchedNewton(olsim.ConvexLearner):
    """With frequent directions."""

    def start(self, game):
        self.S, self.w = np.zeros((3, game.dimension)), np.zeros(game.dimension)

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        g = feedback.slope * x
        self.S[-1, :] = g
        _, s, Vt = np.linalg.svd(self.S, full_matrices=False)
        self.S = np.sqrt(np.maximum(s**2 - s[-1] ** 2, 0))[:, None] * np.abs(Vt)
        H = np.linalg.inv(5 * np.eye(len(s)) + self.S @ self.S.T)
        self.w = self.w - (g - np.linalg.multi_dot([self.S.T, H, self.S, g])) / 5


def rbf(a, b, gamma=1.0):
    return np.exp(-gamma * norm(a - b) ** 2)


Support = namedtuple("Support", "x alpha")


class BudgetedNorma(olsim.ConvexLearner):
    def start(self, game):
        self.kernel, self.support, self.t = partial(rbf, gamma=0.5), OrderedDict(), 0

    def predict(self, x):
        return as_point(sum(s.alpha * self.kernel(s.x, x) for s in self.support.values()), x)

    def update(self, x, y, feedback):
        self.t += 1
        for t, s in self.support.items():
            self.support[t] = s._replace(alpha=0.99 * s.alpha)
        self.support[self.t] = Support(x, -0.2 * feedback.slope)
        if len(self.support) > 20:
            self.support.popitem(last=False)


class WindowedGaussianProcess(olsim.ConvexLearner):
    def start(self, game):
        self.data = deque(maxlen=15)

    def predict(self, x):
        if len(self.data) < 2:
            return np.zeros_like(x)
        X, y = map(np.array, zip(*self.data))
        K = np.exp(-cdist(X, X, "sqeuclidean") / 2) + 0.1 * np.eye(len(X))
        k = np.exp(-cdist(X, x[None], "sqeuclidean") / 2).ravel()
        return as_point(k @ np.linalg.solve(K, y), x)

    def update(self, x, y, feedback):
        self.data.append((x, y))


class NearestNeighbours(olsim.ConvexLearner):
    def start(self, game):
        self.memory = []

    def predict(self, x):
        near = heapq.nsmallest(3, ((math.dist(x, z), y) for z, y in self.memory))
        return as_point(np.mean([y for _, y in near]) if near else 0.0, x)

    def update(self, x, y, feedback):
        self.memory.append((tuple(x), y))
        del self.memory[:-25]


class Layer:
    def __init__(self, rng, inputs, outputs):
        self.params = {"W": rng.normal(0, 0.5, (outputs, inputs)), "b": np.zeros(outputs)}

    def __call__(self, h):
        self.input = h
        return self.params["W"] @ h + self.params["b"]

    def backward(self, delta, lr):
        grads = dict(W=np.outer(delta, self.input), b=delta)
        back = self.params["W"].T @ delta
        for name in self.params:
            self.params[name] -= lr * grads[name]
        return back


class Backpropagation(olsim.ConvexLearner):
    def start(self, game):
        sizes = [game.dimension, 6, 4, 1]
        self.layers = [Layer(self.rng, *pair) for pair in itertools.pairwise(sizes)]

    def predict(self, x):
        h = x
        for layer in self.layers[:-1]:
            h = special.expit(layer(h))
        return as_point(self.layers[-1](h)[0], x)

    def update(self, x, y, feedback):
        delta = np.atleast_1d(feedback.slope)
        for layer in reversed(self.layers):
            delta = layer.backward(delta, lr=0.05) * layer.input * (1 - layer.input)


class ClippedByQuantile(olsim.ConvexLearner):
    def start(self, game):
        self.w, self.norms = np.zeros(game.dimension), []

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        g = feedback.slope * x
        bisect.insort(self.norms, float(norm(g)))
        limit = np.quantile(self.norms, 0.8, method="nearest")
        self.w -= 0.1 * g / max(1, norm(g) / limit)
        logger.debug("clipped at %s", limit)


class ContextTree(olsim.ClassificationLearner):
    """Krichevsky-Trofimov estimators for each recent context, mixed by their likelihoods."""

    depth: int = 3

    def start(self, game):
        self.history, self.logp = [], np.zeros(self.depth + 1)
        self.counts = defaultdict(lambda: [0.5, 0.5])

    def estimates(self):
        contexts = [tuple(self.history[len(self.history) - d :]) for d in range(self.depth + 1)]
        return contexts, np.array([self.counts[c][1] / sum(self.counts[c]) for c in contexts])

    def predict(self, x):
        return float(special.softmax(self.logp) @ self.estimates()[1])

    def update(self, x, y):
        contexts, p = self.estimates()
        self.logp += np.log(p if y == 1 else 1 - p)
        for context in set(contexts):
            self.counts[context][y] += 1
        self.history.append(y)


class Calibrated(olsim.ClassificationLearner):
    def start(self, game):
        self.ones, self.visits = Counter(), Counter()

    def predict(self, x):
        self.cell = round(x / 20, 1)
        return (self.ones[self.cell] + 1) / (self.visits[self.cell] + 2)

    def update(self, x, y):
        self.visits.update([self.cell])
        self.ones[self.cell] += y


class Node:
    __slots__ = ("children", "count", "high", "low", "ones")

    def __init__(self, low, high):
        self.low, self.high, self.count, self.ones, self.children = low, high, 0, 0, []


class GrowingTree(olsim.ClassificationLearner):
    def start(self, game):
        self.root = Node(0, 32)

    def leaf(self, x):
        node = self.root
        while node.children:
            node = next(child for child in node.children if child.low <= x < child.high)
        return node

    def predict(self, x):
        node = self.leaf(x)
        return (node.ones + 0.5) / (node.count + 1)

    def update(self, x, y):
        node = self.leaf(x)
        node.count += 1
        node.ones += y
        if node.count >= 4 and node.high - node.low > 1:
            middle = (node.low + node.high) // 2
            node.children = [Node(node.low, middle), Node(middle, node.high)]
