"""Thirty more learners in the styles of published code, for `natural.py`.

They were written after the compiler's last new library call, and it has not been fitted to them.
"""

# ruff: noqa: B905, C408, E731, E741, RUF012
import bisect
import heapq
import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy import linalg as LA
from scipy import linalg, special, stats
from scipy.optimize import minimize_scalar

import olsim


def softmax(z, temperature=1.0):
    e = np.exp((z - np.amax(z)) / temperature)
    return e / e.sum(axis=0)


def euclidean_proj_simplex(v, s=1):
    assert s > 0, f"Radius s must be strictly positive ({s} <= 0)"
    (n,) = v.shape
    if v.sum() == s and np.all(v >= 0):
        return v
    u = np.sort(v)[::-1]
    cssv = np.cumsum(u)
    rho = np.where(u * np.arange(1, n + 1) > (cssv - s))[0][-1]
    theta = float(cssv[rho] - s) / (rho + 1)
    return (v - theta).clip(min=0)


def play_arm(arm, K):
    return (np.arange(K) == arm).astype(np.float64)


def point_with(score, x):
    return np.multiply(x, score / max(np.sum(x**2), 1e-12))


class VariableShare(olsim.ExpertsLearner):
    eta: float = 1.0
    alpha: float = 0.05

    def start(self, game):
        self.n = game.experts
        self.w = [1.0 / self.n for _ in range(self.n)]

    def predict(self):
        return np.asarray(self.w) / math.fsum(self.w)

    def update(self, losses):
        m = [w * math.exp(-self.eta * l) for w, l in zip(self.predict(), losses.tolist())]
        given = [(1 - pow(1 - self.alpha, l)) * w for w, l in zip(m, losses)]
        pool = sum(given)
        for i in range(self.n):
            self.w[i] = m[i] - given[i] + (pool - given[i]) / (self.n - 1)


class LearnAlpha(olsim.ExpertsLearner):
    def start(self, game):
        n, self.alphas = game.experts, np.linspace(0.001, 0.5, 6)
        self.P = np.tile(np.ones(n) / n, (len(self.alphas), 1))
        self.q = np.ones_like(self.alphas) / self.alphas.size

    def transition(self, alpha):
        n = self.P.shape[1]
        T = np.full((n, n), alpha / (n - 1))
        np.fill_diagonal(T, 1 - alpha)
        return T

    def predict(self):
        return self.P.T.dot(self.q)

    def update(self, losses):
        likelihood = np.exp(-losses)
        self.q = self.q * (self.P @ likelihood)
        self.q /= self.q.sum()
        for j, alpha in enumerate(self.alphas):
            p = (self.P[j, :] * likelihood) @ self.transition(alpha)
            self.P[j, :] = p / p.sum()


class MultiScaleMultiplicative(olsim.ExpertsLearner):
    """MsMwC of Chen, Luo and Wei."""

    def start(self, game):
        self.d = game.experts
        self.w, self.lr = np.ones(self.d) / self.d, np.linspace(0.05, 0.2, self.d)
        self.m = np.zeros(self.d)

    def mirror_step(self, w, loss, tol=1e-10):
        low, high = -np.max(loss), -np.min(loss)
        while True:
            mid = (low + high) * 0.5
            new = w * np.exp(-self.lr * (loss + mid))
            if np.abs(np.sum(new) - 1) < tol or high - low < tol:
                return new / np.sum(new)
            elif np.sum(new) > 1:
                low = mid
            else:
                high = mid

    def predict(self):
        return self.mirror_step(self.w, self.m)

    def update(self, losses):
        self.w = self.mirror_step(self.w, losses + 4 * self.lr * (losses - self.m) ** 2)
        self.m = np.copy(losses)


class PredictiveRegretMatching(olsim.ExpertsLearner):
    def start(self, game):
        self.regret_sum = np.zeros(game.experts, dtype=np.float64)
        self.prediction = np.zeros_like(self.regret_sum)
        self.strategy_sum, self.iters = np.zeros_like(self.regret_sum), 0

    def get_strategy(self, realization_weight=1):
        strategy = self.regret_sum + self.prediction
        strategy[strategy < 0] = 0
        normalizing_sum = sum(strategy)
        if normalizing_sum > 0:
            strategy /= normalizing_sum
        else:
            strategy = np.repeat(1 / len(strategy), len(strategy))
        self.strategy_sum += realization_weight * strategy
        return strategy

    def predict(self):
        self.iters += 1
        self.last = self.get_strategy(realization_weight=self.iters**2)
        return self.last

    def update(self, losses):
        self.prediction = np.inner(losses, self.last) - losses
        np.add(self.regret_sum, self.prediction, out=self.regret_sum)
        np.maximum(self.regret_sum, 0, self.regret_sum)


class InternalRegret(olsim.ExpertsLearner):
    """Stoltz and Lugosi, by the power method."""

    def start(self, game):
        self.R = np.zeros([game.experts, game.experts])
        self.p = np.ones(game.experts) / game.experts

    def predict(self):
        return self.p

    def update(self, losses):
        self.R += self.p[:, None] * np.subtract.outer(losses, losses)
        Q = np.exp(2 * (self.R - self.R.max()))
        Q[np.eye(len(Q), dtype=bool)] = 0
        Q /= Q.sum()
        Q += np.diag(1 - Q.sum(axis=1))
        self.p = self.p @ LA.matrix_power(Q, 64)
        self.p /= self.p.sum()


class ShrinkingDartboard(olsim.ExpertsLearner):
    beta: float = 0.9

    def start(self, game):
        self.weights, self.expert, self.switches = np.ones(game.experts), None, []

    def sample(self):
        r = self.rng.random() * self.weights.sum()
        return bisect.bisect(list(np.cumsum(self.weights)), r)

    def predict(self):
        if self.expert is None:
            self.expert = self.sample()
        return play_arm(self.expert, len(self.weights))

    def update(self, losses):
        shrink = np.power(self.beta, losses)
        self.weights = self.weights * shrink / self.weights.max()
        stays = self.rng.binomial(1, shrink[self.expert])
        self.switches += [not stays]
        if not stays:
            self.expert = None


class GeometricResampling(olsim.ExpertsLearner):
    def start(self, game):
        self.K, self.Lhat, self.M = game.experts, np.zeros(game.experts), 20

    def leader(self, size=None):
        noise = self.rng.pareto(2.0, (self.K,) if size is None else (size, self.K))
        return np.argmin(0.1 * self.Lhat - noise, axis=-1)

    def predict(self):
        self.I = self.leader()
        return play_arm(self.I, self.K)

    def update(self, losses):
        hits = np.flatnonzero(self.leader(self.M) == self.I)
        self.Lhat[self.I] += losses[self.I] * (hits[0] + 1 if hits.size else self.M)


class Exp3M(olsim.ExpertsLearner):
    gamma: float = 0.2
    k: int = 2

    def start(self, game):
        self.w = np.ones(game.experts)

    def dep_round(self, p):
        p = np.array(p)
        while len(free := [i for i, v in enumerate(p) if 1e-9 < v < 1 - 1e-9]) > 1:
            i, j = self.rng.choice(free, size=2, replace=False)
            a, b = min(1 - p[i], p[j]), min(p[i], 1 - p[j])
            if self.rng.random() < b / (a + b):
                p[i], p[j] = p[i] + a, p[j] - a
            else:
                p[i], p[j] = p[i] - b, p[j] + b
        return np.argwhere(p > 0.5).flatten()

    def predict(self):
        w = np.minimum(self.w, 3 * np.min(self.w))
        self.p = self.k * ((1 - self.gamma) * w / w.sum() + self.gamma / len(w))
        self.S = self.dep_round(self.p)
        return np.bincount(self.S, minlength=len(w)) / len(self.S)

    def update(self, losses):
        gains = (1 - losses[self.S]) / self.p[self.S]
        self.w[self.S] *= np.exp(self.k * self.gamma * gains / len(self.w))
        self.w /= self.w.max()


class EpsilonGreedy:
    def __init__(self, epsilon, n_arms):
        self.epsilon = epsilon
        self.counts = [0 for col in range(n_arms)]
        self.values = [0.0 for col in range(n_arms)]

    def select_arm(self, rng):
        if rng.random() > self.epsilon:
            return self.values.index(max(self.values))
        return rng.integers(len(self.values))

    def update(self, chosen_arm, reward):
        self.counts[chosen_arm] = self.counts[chosen_arm] + 1
        n, value = self.counts[chosen_arm], self.values[chosen_arm]
        self.values[chosen_arm] = ((n - 1) / float(n)) * value + (1 / float(n)) * reward


class UCB1(EpsilonGreedy):
    def select_arm(self, rng):
        if 0 in self.counts:
            return self.counts.index(0)
        total = sum(self.counts)
        bonus = map(lambda n: math.sqrt(2 * math.log(total) / n), self.counts)  # noqa: C417
        return np.argmax([v + b for v, b in zip(self.values, bonus)])


class Corral(olsim.ExpertsLearner):
    def start(self, game):
        K = self.K = game.experts
        self.children = [EpsilonGreedy(0.1, K), EpsilonGreedy(0.3, K), UCB1(None, K)]
        self.p, self.eta, self.rho = np.full(3, 1 / 3), np.full(3, 0.02), np.full(3, 6.0)

    def predict(self):
        self.choices = [child.select_arm(self.rng) for child in self.children]
        self.bar = 0.95 * self.p + 0.05 / 3
        self.i = self.rng.multinomial(1, self.bar).argmax()
        return play_arm(self.choices[self.i], self.K)

    def update(self, losses):
        arm, estimate = self.choices[self.i], np.zeros(3)
        self.children[self.i].update(arm, 1 - losses[arm])
        estimate[self.i] = losses[arm] / self.bar[self.i]
        lam = estimate.min()
        for _ in range(15):
            q = 1 / (1 / self.p + self.eta * (estimate - lam))
            lam -= (q.sum() - 1) / (self.eta @ q**2)
        self.p = q / q.sum()
        grown = 1 / self.bar > self.rho
        self.rho[grown], self.eta[grown] = 2 / self.bar[grown], 1.1 * self.eta[grown]


class BESA(olsim.ExpertsLearner):
    def start(self, game):
        self.K = game.experts
        self.history = {k: deque([0.5 + k / 100], maxlen=30) for k in range(self.K)}

    def duel(self, a, b):
        n = min(len(self.history[a]), len(self.history[b]))
        mu_a, mu_b = (np.mean(self.rng.permutation(list(self.history[k]))[:n]) for k in (a, b))
        return a if mu_a > mu_b else b

    def predict(self):
        self.arm = reduce(self.duel, self.rng.permutation(self.K).tolist())
        return play_arm(self.arm, self.K)

    def update(self, losses):
        self.history[self.arm].append(1.0 - losses[self.arm])


class InformationDirected(olsim.ExpertsLearner):
    def start(self, game):
        self.beta1, self.beta2 = np.ones(game.experts), np.ones(game.experts)

    def predict(self):
        K, M = len(self.beta1), 30
        thetas = np.array([self.rng.beta(a, b, M) for a, b in zip(self.beta1, self.beta2)])
        mu, best = np.mean(thetas, axis=1), np.argmax(thetas, axis=0)
        arms, counts = np.unique(best, return_counts=True)
        p, Maap = counts / M, np.stack([thetas[:, best == a].mean(axis=1) for a in arms])
        delta = p @ Maap[range(len(arms)), arms] - mu
        v = np.einsum("a,ak->k", p, (Maap - mu) ** 2)
        self.arm = np.argmin(delta**2 / (v + 1e-9))
        return play_arm(self.arm, K)

    def update(self, losses):
        reward = int(self.rng.random() > losses[self.arm])
        self.beta1[self.arm] += reward
        self.beta2[self.arm] += 1 - reward


class DiscountedThompson(olsim.ExpertsLearner):
    gamma: float = 0.98

    def start(self, game):
        self.S, self.F = np.zeros(game.experts), np.zeros(game.experts)

    def predict(self):
        self.arm = stats.beta.rvs(self.S + 1, self.F + 1, random_state=self.rng).argmax()
        return play_arm(self.arm, self.S.size)

    def update(self, losses):
        self.S *= self.gamma
        self.F *= self.gamma
        self.S[self.arm] += 1 - losses[self.arm]
        self.F[self.arm] += losses[self.arm]


class SequentialHalving(olsim.ExpertsLearner):
    def start(self, game):
        self.K = game.experts
        self.restart()

    def restart(self):
        self.alive, self.sums, self.queue = list(range(self.K)), Counter(), deque()

    def predict(self):
        if not self.queue:
            self.queue.extend(self.alive * 2)
        return play_arm(self.queue[0], self.K)

    def update(self, losses):
        arm = self.queue.popleft()
        self.sums[arm] += losses[arm]
        if len(self.queue) == 0:
            if len(self.alive) == 1:
                return self.restart()
            keep = math.ceil(len(self.alive) / 2)
            self.alive = sorted(heapq.nsmallest(keep, self.alive, key=self.sums.__getitem__))


class UniversalPortfolio(olsim.ExpertsLearner):
    def start(self, game):
        self.W = self.rng.dirichlet([0.5] * game.experts, size=200)
        self.S = np.ones((len(self.W), 1))

    def predict(self):
        b = (self.W.T @ self.S).ravel()
        return b / sum(b)

    def update(self, losses):
        self.S = np.multiply(self.S, self.W @ (1.5 - losses)[:, np.newaxis])
        self.S /= np.max(self.S)


class ConfidenceWeightedReversion(olsim.ExpertsLearner):
    def start(self, game):
        m = game.experts
        self.mu, self.sigma = np.ones(m) / m, np.eye(m) / m**2

    def predict(self):
        return self.mu

    def update(self, losses):
        x, phi, m = 1.05 - losses / 10, stats.norm.ppf(0.95), len(losses)
        M, V = self.mu @ x, x @ self.sigma @ x
        x_upper = sum(np.diag(self.sigma) * x) / np.trace(self.sigma)
        foo = (V - x_upper * x @ np.sum(self.sigma, axis=1)) / M**2 + V * phi**2 / 2.0
        a, b, c = foo**2 - V**2 * phi**4 / 4, 2 * (-0.5 - np.log(M)) * foo, (0.5 + np.log(M)) ** 2
        roots = [(-b + s * np.sqrt(max(b**2 - 4 * a * c, 0))) / (2 * a) for s in (1, -1)]
        lam = min(max(0, *roots), 1e2)
        self.mu = euclidean_proj_simplex(self.mu - lam * self.sigma @ (x - x_upper) / M)
        self.sigma = LA.inv(LA.inv(self.sigma) + phi * lam * np.diagflat(x) ** 2)
        self.sigma /= m * np.trace(self.sigma)


class Ftrl:
    """One coordinate's state."""

    l1, l2 = 0.01, 1.0

    def __init__(self):
        self.z = self.n = 0

    @property
    def weight(self):
        if abs(self.z) <= self.l1:
            return 0.0
        return -(self.z - math.copysign(self.l1, self.z)) / ((1 + self.n**0.5) / 0.3 + self.l2)


class HashedFTRL(olsim.ConvexLearner):
    def start(self, game):
        self.table = defaultdict(Ftrl)

    def indices(self, x):
        for i, value in enumerate(x):
            if value != 0:
                yield (i * 2654435761 + (value > 0)) % 2**16, value

    def predict(self, x):
        return point_with(sum(self.table[h].weight * v for h, v in self.indices(x)), x)

    def update(self, x, y, feedback):
        for h, v in self.indices(x):
            cell, g = self.table[h], feedback.slope * v
            cell.z += g - (math.sqrt(cell.n + g * g) - math.sqrt(cell.n)) / 0.3 * cell.weight
            cell.n += g * g


class PassiveAggressive(olsim.ConvexLearner):
    C: float = 1.0
    mode: int = 2

    def start(self, game):
        self.weights = np.zeros(game.dimension)
        self.calc_tau = {0: self._tau_0, 1: self._tau_1, 2: self._tau_2}[self.mode]

    @classmethod
    def _tau_0(cls, x, loss):
        return loss / LA.norm(x) ** 2

    def _tau_1(self, x, loss):
        return min(self.C, self._tau_0(x, loss))

    def _tau_2(self, x, loss):
        return loss / (LA.norm(x, 2) ** 2 + 0.5 / self.C)

    def predict(self, x):
        return self.weights

    def update(self, x, y, feedback):
        loss = max(abs(y - feedback.score) - 0.1, 0)
        self.weights += self.calc_tau(x, loss) * np.sign(y - feedback.score) * x
        return loss > 0


class TruncatedGradient(olsim.ConvexLearner):
    config = {"eta": 0.1, "gravity": 0.01, "theta": 0.5, "K": 5, "schedule": "invscaling"}

    def start(self, game):
        self.w, self.t = np.zeros(game.dimension), 0

    def learning_rate(self):
        schedule = self.config["schedule"]
        if schedule == "constant":
            return self.config["eta"]
        elif schedule.startswith("inv"):
            return self.config["eta"] / pow(self.t, 0.25)
        raise ValueError("Unknown schedule: {}".format(schedule))  # noqa: UP032

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        self.t += 1
        v = self.w - self.learning_rate() * feedback.slope * x
        if not self.t % self.config["K"]:
            a, small = self.config["gravity"] * self.config["K"], np.abs(v) <= self.config["theta"]
            v = np.where(small, np.sign(v) * np.maximum(0.0, np.fabs(v) - a * 0.1), v)
        self.w = v


class PNorm(olsim.ConvexLearner):
    def start(self, game):
        self.p, self.theta = 2 * math.log(game.dimension + 2), np.zeros(game.dimension)

    def link(self, theta):
        if not np.count_nonzero(theta):
            return theta
        return (
            np.sign(theta) * np.abs(theta) ** (self.p - 1) / LA.norm(theta, self.p) ** (self.p - 2)
        )

    def predict(self, x):
        return self.link(self.theta)

    def update(self, x, y, feedback):
        self.theta = self.theta - 0.05 * feedback.slope * x


class OneDimensionalONS:
    def __init__(self, eps=1.0):
        self.wealth, self.v, self.A = eps, 0.0, 1.0

    def get_prediction(self):
        return self.v * self.wealth

    def update(self, grad):
        self.wealth -= grad * self.get_prediction()
        z = grad / (1 - grad * self.v)
        self.A += z**2
        self.v = float(np.clip(self.v - 2 / (2 - np.log(3)) * z / self.A, -0.5, 0.5))


class UnitBallOGD:
    def __init__(self, shape):
        self.x, self.sum_sq = np.zeros(shape), 1e-8

    def get_prediction(self):
        return self.x

    def update(self, grad):
        self.sum_sq += np.sum(np.square(grad))
        self.x = self.x - grad / np.sqrt(self.sum_sq)
        self.x /= np.maximum(1.0, LA.norm(self.x))


class MagnitudeAndDirection(olsim.ConvexLearner):
    def start(self, game):
        self.learners = OneDimensionalONS(), UnitBallOGD(game.dimension)

    def predict(self, x):
        return reduce(lambda a, b: a * b, (part.get_prediction() for part in self.learners))

    def update(self, x, y, feedback):
        g = feedback.slope * x
        g = g / max(1, LA.norm(g))
        magnitude, direction = self.learners
        magnitude.update(g.dot(direction.get_prediction()))
        direction.update(g)


@dataclass(order=True)
class Slave:
    eta: float
    w: np.ndarray = None
    A: np.ndarray = None
    loss: float = 0.0


class Maler(olsim.ConvexLearner):
    def start(self, game):
        d = game.dimension
        self.slaves = [Slave(2.0**-i / 5, np.zeros(d), np.eye(d)) for i in range(4)]
        self.slaves += [Slave(2.0**-i / 5, np.zeros(d)) for i in range(4)]
        self.t = 0

    def predict(self, x):
        pi = softmax(-np.array([s.loss for s in self.slaves])) * [s.eta for s in self.slaves]
        self.w = np.sum([p * s.w for p, s in zip(pi, self.slaves)], axis=0) / pi.sum()
        return self.w

    def update(self, x, y, feedback):
        self.t += 1
        g = feedback.slope * x
        for s in self.slaves:
            r = s.eta * (self.w - s.w) @ g
            s.loss += -r + r**2
            grad = s.eta * g * (1 - 2 * r)
            if s.A is None:
                s.w -= grad / (s.eta * math.sqrt(self.t) * 5)
            else:
                s.A += np.outer(grad, grad)
                s.w -= linalg.solve(s.A, grad, assume_a="pos")


class ImplicitUpdates(olsim.ConvexLearner):
    def start(self, game):
        self.w, self.lam = np.zeros(game.dimension), 1.0

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        loss = lambda score: np.logaddexp(score - y, y - score)
        objective = lambda a: loss(feedback.score + a * x @ x) + self.lam * a**2 * x @ x / 2
        a = minimize_scalar(objective, bounds=(-1, 1), method="bounded").x
        self.lam += max(loss(feedback.score) - objective(a), 0)
        self.w = self.w + a * x


class Viking(olsim.ConvexLearner):
    """A Kalman filter that also learns its variances."""

    def start(self, game):
        d = game.dimension
        self.params = dict(theta=np.zeros((d, 1)), P=np.identity(d), Q=1e-3 * np.eye(d), sig2=1)

    def predict(self, x):
        return self.params["theta"][:, 0]

    def update(self, x, y, feedback):
        theta, P, Q, sig2 = self.params.values()
        H = x[None, :]
        P = P + Q
        S = H @ P @ H.T + sig2
        K = P @ H.T @ LA.inv(S)
        err = y - (H @ theta)[0, 0]
        A = np.eye(P.shape[0]) - K @ H
        self.params = {
            **self.params,
            "theta": theta + K * err,
            "P": A @ P @ A.T + sig2 * K @ K.T,
            "sig2": 0.95 * sig2 + 0.05 * max(err**2, 1e-2),
        }


class Autostep(olsim.ConvexLearner):
    mu: float = 0.01
    tau: float = 100.0

    def start(self, game):
        self.w, self.h, self.v = (np.zeros(game.dimension) for _ in range(3))
        self.alpha = np.full(game.dimension, 0.1)

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        delta = y - self.w.dot(x)
        drive = delta * x * self.h
        self.v = np.max(
            [abs(drive), self.v + self.alpha * x**2 * (abs(drive) - self.v) / self.tau], 0
        )
        idx = np.nonzero(self.v)
        self.alpha[idx] *= np.exp(self.mu * drive[idx] / self.v[idx])
        self.alpha /= max(np.sum(self.alpha * x * x), 1)
        self.w += self.alpha * delta * x
        self.h = self.h * (1 - self.alpha * x * x) + self.alpha * delta * x


class HedgeBackpropagation(olsim.ConvexLearner):
    def start(self, game):
        sizes = [game.dimension, 6, 6, 6]
        self.W = [self.rng.normal(size=(a, b)) / a**0.5 for a, b in zip(sizes, sizes[1:])]  # noqa: RUF007
        self.heads, self.alpha = [np.zeros(n) for n in sizes[1:]], np.full(3, 1 / 3)

    def forward(self, x):
        hs = [x]
        for W in self.W:
            hs.append(np.maximum(0, hs[-1] @ W))
        return hs, np.array([h @ head for h, head in zip(hs[1:], self.heads)])

    def predict(self, x):
        return point_with(self.alpha @ self.forward(x)[1], x)

    def update(self, x, y, feedback):
        hs, outs = self.forward(x)
        back = 0
        for l in reversed(range(len(self.W))):
            e = self.alpha[l] * (outs[l] - y)
            delta = (back + e * self.heads[l]) * (hs[l + 1] > 0)
            back = self.W[l] @ delta
            self.heads[l] -= 0.1 * e * hs[l + 1]
            self.W[l] -= 0.1 * hs[l][:, None] * delta[None, :]
        self.alpha = np.maximum(self.alpha * 0.99 ** ((outs - y) ** 2), 0.2 / 3)
        self.alpha /= self.alpha.sum()


class ReservoirReplay(olsim.ConvexLearner):
    capacity: int = 20

    def start(self, game):
        self.w, self.buffer, self.seen = np.zeros(game.dimension), [], 0

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        self.seen += 1
        if len(self.buffer) < self.capacity:
            self.buffer.append({"x": x, "y": y})
        elif (j := self.rng.integers(0, self.seen)) < self.capacity:
            self.buffer[j] = {"x": x, "y": y}
        chosen = self.rng.choice(len(self.buffer), min(4, len(self.buffer)), replace=False)
        batch = [self.buffer[i] for i in chosen]
        X = np.vstack([x] + [item["x"] for item in batch])
        Y = np.array([y] + [item["y"] for item in batch])
        self.w -= 0.2 * X.T @ (X @ self.w - Y) / len(Y)


class ForwardRegression(olsim.ConvexLearner):
    """Discounted Vovk-Azoury-Warmuth, of Jacobsen and Cutkosky."""

    gamma: float = 0.99

    def start(self, game):
        self.Sigma, self.theta = np.eye(game.dimension), np.zeros(game.dimension)
        self.ys = [0.0]

    def predict(self, x):
        hint = sum(self.ys[-3:]) / len(self.ys[-3:])
        A = self.gamma * self.Sigma + x[:, None] @ x[None, :]
        try:
            return LA.solve(A, hint * x + self.gamma * self.theta)
        except LA.LinAlgError:
            return LA.pinv(A) @ self.theta

    def update(self, x, y, feedback):
        self.Sigma = self.gamma * self.Sigma + np.outer(x, x)
        self.theta = self.gamma * self.theta + y * x
        self.ys.append(y)


class Winnow(olsim.ClassificationLearner):
    def start(self, game):
        self.bits = max(game.points - 1, 1).bit_length()
        self.w = np.ones(2 * self.bits)

    def features(self, x):
        on = [(x >> k) & 1 for k in range(self.bits)]
        return np.array(on + [1 - bit for bit in on], dtype=bool)

    def predict(self, x):
        return int(self.w[self.features(x)].sum() >= self.bits * 1.1)

    def update(self, x, y):
        if self.predict(x) != y:
            self.w[self.features(x)] *= 2 if y == 1 else 0.5


class RunningGaussian:
    def __init__(self):
        self.n, self.mean, self._S = 0, 0.0, 0.0

    def update(self, x, w=1.0):
        self.n += w
        old, self.mean = self.mean, self.mean + (w / self.n) * (x - self.mean)
        self._S += w * (x - old) * (x - self.mean)
        return self

    def __call__(self, x):
        var = self._S / (self.n - 1) + 1 if self.n > 1 else 25
        try:
            return math.exp((x - self.mean) ** 2 / (-2 * var)) / math.sqrt(math.tau * var)
        except (ValueError, OverflowError):
            return 0.0


class OnlineBagging(olsim.ClassificationLearner):
    """Oza and Russell, over naive Bayes."""

    def start(self, game):
        self.models = [{c: RunningGaussian() for c in (0, 1)} for _ in range(5)]

    def predict(self, x):
        votes = Counter()
        for model in self.models:
            joint = {c: (g.n + 1) * g(x) + 1e-10 for c, g in model.items()}
            votes.update({c: p / sum(joint.values()) for c, p in joint.items()})
        return votes[1] / sum(votes.values())

    def update(self, x, y):
        for model in self.models:
            for _ in range(self.rng.poisson(1)):
                model[y].update(x)


class DriftDetection(olsim.ClassificationLearner):
    """Gama's DDM, which restarts a logistic model with Platt's scaling."""

    def start(self, game):
        self.scale = game.points
        self._reset()

    def _reset(self):
        self.theta, self.n, self.errors = np.zeros(2), 0, 0
        self.p_min = self.s_min = float("inf")
        self.status = None

    def predict(self, x):
        return special.expit(np.polyval(self.theta, x / self.scale))

    def update(self, x, y):
        q = self.predict(x)
        self.n += 1
        self.errors += (q > 0.5) != bool(y)
        self.theta -= 0.5 * (q - y) * np.array([x / self.scale, 1])
        p = self.errors / self.n
        s = math.sqrt(p * (1 - p) / self.n)
        if self.n < 10:
            return
        if p + s <= self.p_min + self.s_min:
            self.p_min, self.s_min = p, s
        if p + s > self.p_min + 3 * self.s_min:
            self._reset()
        else:
            self.status = "warning" if p + s > self.p_min + 2 * self.s_min else "stable"
