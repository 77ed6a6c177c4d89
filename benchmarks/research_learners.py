"""Thirty learners in the styles of published online-learning code, for `natural.py`.

None was reworded for the compiler. Those that it cannot take stay as they are.
"""

# ruff: noqa: B905, E731, RUF005, SIM108
import copy
import itertools
import math
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import numpy.linalg as npl
from scipy import optimize
from scipy.special import erf, expit, gammaln, logsumexp
from scipy.stats import norm

import olsim


def normalize(v):
    s = np.sum(v)
    return v / s if s > 0 else np.ones_like(v) / v.shape[0]


def simplex_proj(y):
    m = len(y)
    bget = False
    s = sorted(y, reverse=True)
    tmpsum = 0.0
    for ii in range(m - 1):
        tmpsum = tmpsum + s[ii]
        tmax = (tmpsum - 1) / (ii + 1)
        if tmax >= s[ii + 1]:
            bget = True
            break
    if not bget:
        tmax = (tmpsum + s[m - 1] - 1) / m
    return np.maximum(y - tmax, 0.0)


def one_hot(i, n):
    e = np.zeros(n)
    e[i] = 1.0
    return e


def lift(score, x):
    """The shortest point with this score."""
    return x * (score / (x.dot(x) + 1e-12))


class FlipFlop(olsim.ExpertsLearner):
    phi: float = 2.37
    alpha: float = 1.243

    def start(self, game):
        self.K = game.experts
        self.L = np.zeros(self.K)
        self.Delta = {"flip": 0, "flop": 0}
        self.regime = "flip"

    @staticmethod
    def mix(eta, L):
        mn = L.min()
        if np.isinf(eta):
            w = (mn == L).astype(float)
        else:
            w = np.exp(-eta * (L - mn))
        s = w.sum()
        return w / s, mn - np.log(s / len(L)) / eta

    @property
    def eta(self):
        if self.regime == "flip" or self.Delta["flop"] == 0:
            return np.inf
        return np.log(self.K) / self.Delta["flop"]

    def predict(self):
        return self.mix(self.eta, self.L)[0]

    def update(self, losses):
        w, before = self.mix(self.eta, self.L)
        self.L = self.L + losses
        _, after = self.mix(self.eta, self.L)
        self.Delta[self.regime] += max(0, w @ losses - (after - before))
        other = "flop" if self.regime == "flip" else "flip"
        scale = self.phi / self.alpha if self.regime == "flip" else self.alpha
        if self.Delta[self.regime] > scale * self.Delta[other]:
            self.regime = other


class AdaptMLProd(olsim.ExpertsLearner):
    def start(self, game):
        N = game.experts
        self.log_w, self.V, self.eta = np.zeros(N), np.zeros(N), np.repeat(0.5, N)
        self.weights_history = np.empty((0, N))

    def predict(self):
        self.p = normalize(np.multiply(self.eta, np.exp(self.log_w - np.max(self.log_w))))
        return self.p

    def update(self, losses):
        r = np.sum(self.p * losses, axis=-1, keepdims=True) - losses
        self.V += np.square(r)
        new_eta = np.fmin(0.5, np.sqrt(np.log(losses.size) / (1 + self.V)))
        self.log_w = new_eta / self.eta * (self.log_w + np.log1p(self.eta * r))
        self.eta = new_eta
        self.weights_history = np.vstack([self.weights_history[-9:], self.p])


class CoinBettingExperts(olsim.ExpertsLearner):
    def start(self, game):
        self.prior = np.full(game.experts, 1.0 / game.experts)
        self.sum_g, self.t = np.zeros(game.experts), 1

    def log_potential(self, x, t):
        return t * np.log(2) + gammaln((t + 1 + x) / 2) + gammaln((t + 1 - x) / 2) - gammaln(t + 1)

    def predict(self):
        wealth = np.exp(self.log_potential(self.sum_g, self.t - 1) - math.log(math.pi))
        self.bets = self.sum_g / self.t * wealth
        p_hat = self.prior * self.bets.clip(0, None)
        return p_hat / npl.norm(p_hat, 1) if np.any(p_hat > 1e-9) else self.prior

    def update(self, losses):
        g = self.predict().dot(losses) - losses
        g[self.bets <= 1e-9] = np.maximum(g[self.bets <= 1e-9], 0)
        self.sum_g += g
        self.t += 1


class SquintGrid(olsim.ExpertsLearner):
    def start(self, game):
        self.etas = 0.5 ** np.arange(1, 9)
        self.R, self.V = np.zeros((2, game.experts))

    def predict(self):
        exponent = np.outer(self.R, self.etas) - np.outer(self.V, self.etas**2)
        lw = logsumexp(exponent, b=self.etas, axis=1)
        return np.exp(lw - logsumexp(lw))

    def update(self, losses):
        r = self.predict() @ losses - losses
        self.R, self.V = self.R + r, self.V + r * r


class DiscountedCFR(olsim.ExpertsLearner):
    alpha: float = 1.5
    beta: float = 0.0

    def start(self, game):
        self.actions = list(range(game.experts))
        self.regrets = {a: 0.0 for a in self.actions}  # noqa: C420
        self.average, self.iteration = defaultdict(float), 0

    def policy(self):
        positive = {a: r for a, r in self.regrets.items() if r > 0}
        total = sum(positive.values())
        if total > 0:
            return {a: positive.get(a, 0.0) / total for a in self.actions}
        return {a: 1.0 / len(self.actions) for a in self.actions}

    def predict(self):
        return np.array(list(self.policy().values()))

    def update(self, losses):
        self.iteration += 1
        t, policy = self.iteration, self.policy()
        value = sum(prob * losses[a] for a, prob in policy.items())
        for a in self.actions:
            self.regrets[a] += value - losses[a]
            power = self.alpha if self.regrets[a] >= 0 else self.beta
            self.regrets[a] *= t**power / (t**power + 1)
            self.average[a] += t**2 * policy[a]


class TsallisINF(olsim.ExpertsLearner):
    def start(self, game):
        self.nbArms, self.t = game.experts, 0
        self.cumulative_losses = np.zeros(self.nbArms)

    @property
    def trusts(self):
        eta = 1.0 / math.sqrt(max(1, self.t))
        L = self.cumulative_losses

        def objective(x):
            return np.sum((eta * (L - x)) ** (-2)) - 1

        x = optimize.brentq(objective, L.min() - 2 * np.sqrt(len(L)) / eta, L.min() - 0.5 / eta)
        trusts = (eta * (L - x)) ** (-2)
        return trusts / np.sum(trusts)

    def predict(self):
        self.p = self.trusts
        self.arm = self.rng.choice(self.nbArms, p=self.p)
        return one_hot(self.arm, self.nbArms)

    def update(self, losses):
        self.t += 1
        self.cumulative_losses[self.arm] += losses[self.arm] / self.p[self.arm]


def klBern(x, y, eps=1e-15):
    x = min(max(x, eps), 1 - eps)
    y = min(max(y, eps), 1 - eps)
    return x * np.log(x / y) + (1 - x) * np.log((1 - x) / (1 - y))


class IMED(olsim.ExpertsLearner):
    def start(self, game):
        self.nbArms = game.experts
        self.pulls = np.zeros(self.nbArms, dtype=int)
        self.rewards, self.index = np.zeros(self.nbArms), np.zeros(self.nbArms)

    def computeIndex(self, arm):
        if self.pulls[arm] < 1:
            return float("+inf")
        with np.errstate(divide="ignore", invalid="ignore"):
            means = self.rewards / self.pulls
        return -(self.pulls[arm] * klBern(means[arm], np.nanmax(means)) + np.log(self.pulls[arm]))

    def predict(self):
        for arm in range(self.nbArms):
            self.index[arm] = self.computeIndex(arm)
        self.arm = self.rng.choice(np.nonzero(self.index == np.max(self.index))[0])
        return one_hot(self.arm, self.nbArms)

    def update(self, losses):
        self.pulls[self.arm] += 1
        self.rewards[self.arm] += 1 - losses[self.arm]


class MonitoredUCB(olsim.ExpertsLearner):
    w: int = 10
    b: float = 2.5

    def start(self, game):
        self.K = game.experts
        self.reset()

    def reset(self):
        self.all_rewards = [[] for _ in range(self.K)]
        self.t = 0

    def detect_change(self, arm):
        data = self.all_rewards[arm]
        if len(data) < self.w:
            return False
        last = data[-self.w :]
        return abs(np.sum(last[: self.w // 2]) - np.sum(last[self.w // 2 :])) > self.b

    def predict(self):
        indexes = [
            np.mean(r) + math.sqrt(2 * math.log(self.t) / len(r)) if r else math.inf
            for r in self.all_rewards
        ]
        self.arm = indexes.index(max(indexes))
        return one_hot(self.arm, self.K)

    def update(self, losses):
        self.t += 1
        self.all_rewards[self.arm].append(1 - losses[self.arm])
        if self.detect_change(self.arm):
            self.reset()


@dataclass
class Gaussian:
    mu: float = 0.0
    tau: float = 1.0

    def sample(self, rng):
        return rng.normal(self.mu, 1 / math.sqrt(self.tau))

    def observe(self, value):
        self.mu = (self.tau * self.mu + value) / (self.tau + 1)
        self.tau += 1


class TopTwoThompson(olsim.ExpertsLearner):
    def start(self, game):
        self.posteriors = [Gaussian() for _ in range(game.experts)]

    def draw(self):
        return int(np.argmax([p.sample(self.rng) for p in self.posteriors]))

    def predict(self):
        self.arm = leader = self.draw()
        if self.rng.uniform() < 0.5:
            for _ in range(10):
                if (challenger := self.draw()) != leader:
                    self.arm = challenger
                    break
        return one_hot(self.arm, len(self.posteriors))

    def update(self, losses):
        self.posteriors[self.arm].observe(-losses[self.arm])


class KnowledgeGradient(olsim.ExpertsLearner):
    def start(self, game):
        self.mu, self.var = np.zeros(game.experts), np.linspace(1, 2, game.experts)

    def predict(self):
        sigma = self.var / np.sqrt(self.var + 1)
        others = np.array([np.delete(self.mu, i).max() for i in range(self.mu.size)])
        z = -np.abs(self.mu - others) / sigma
        self.arm = (self.mu + 20 * sigma * (z * norm.cdf(z) + norm.pdf(z))).argmax()
        return np.identity(self.mu.size)[self.arm]

    def update(self, losses):
        gain = self.var[self.arm] / (self.var[self.arm] + 1)
        self.mu[self.arm] += gain * (-losses[self.arm] - self.mu[self.arm])
        self.var[self.arm] *= 1 - gain


class Anticor(olsim.ExpertsLearner):
    window: int = 5

    def start(self, game):
        self.b = np.ones(game.experts) / game.experts
        self.history = deque(maxlen=2 * self.window)

    def predict(self):
        return self.b

    def update(self, losses):
        self.history.append(np.log(1.5 - losses))
        if len(self.history) < self.history.maxlen:
            return
        X, m = np.array(self.history), len(self.b)
        old, new = X[: self.window], X[self.window :]
        corr = np.nan_to_num(np.corrcoef(old.T, new.T)[:m, m:])
        mu, claim = new.mean(0), np.zeros((m, m))
        for i, j in itertools.permutations(range(m), 2):
            if mu[i] > mu[j] and corr[i, j] > 0:
                claim[i, j] = corr[i, j] + max(0, -corr[i, i]) + max(0, -corr[j, j])
        total = claim.sum(axis=1, keepdims=True)
        transfer = self.b[:, None] * np.divide(
            claim, total, out=np.zeros_like(claim), where=total > 0
        )
        self.b = normalize(np.clip(self.b + transfer.sum(0) - transfer.sum(1), 0, 1))


class RobustMedianReversion(olsim.ExpertsLearner):
    eps: float = 1.2

    def start(self, game):
        self.b = np.ones(game.experts) / game.experts
        self.prices = [np.ones(game.experts)]

    def l1_median(self, X):
        y = np.median(X, axis=0)
        for _ in range(20):
            d = np.maximum(np.sqrt(((X - y) ** 2).sum(1)), 1e-9)
            y, last = (X.T / d).sum(1) / (1.0 / d).sum(), y
            if np.allclose(y, last, rtol=1e-3):
                break
        return y

    def predict(self):
        return self.b

    def update(self, losses):
        self.prices = [*self.prices, self.prices[-1] * (1.05 - losses / 10)][-5:]
        x = self.l1_median(np.array(self.prices)) / self.prices[-1]
        lam = max(0.0, (self.eps - np.dot(self.b, x)) / (npl.norm(x - x.mean()) ** 2 + 1e-9))
        self.b = simplex_proj(self.b + min(100, lam) * (x - x.mean()))


class FollowTheRegularizedLeader(olsim.ExpertsLearner):
    def start(self, game):
        self.n, self.L = game.experts, np.zeros(game.experts)
        self.x = np.ones(self.n) / self.n

    def predict(self):
        return self.x

    def update(self, losses):
        self.L += losses
        result = optimize.minimize(
            lambda x: self.L @ x + 20 * x @ x,
            self.x,
            jac=lambda x: self.L + 40 * x,
            bounds=[(0, 1)] * self.n,
            constraints={"type": "eq", "fun": lambda x: x.sum() - 1},
        )
        self.x = normalize(result.x.clip(0))


class Hedge:
    def __init__(self, n, lr):
        self.lr, self.logits = lr, np.zeros(n)

    def get_action(self):
        return np.exp(self.logits - np.logaddexp.reduce(self.logits))

    def observe(self, loss):
        self.logits -= self.lr * loss


class StronglyAdaptive(olsim.ExpertsLearner):
    def start(self, game):
        self.base, self.t, self.instances = Hedge(game.experts, 1.0), 1, {}
        self.spawn()

    def spawn(self):
        for k in itertools.count():
            if self.t % 2**k:
                break
            alg = copy.deepcopy(self.base)
            alg.lr = eta = min(0.5, 2 ** (-k / 2))
            self.instances[k] = {"alg": alg, "weight": eta, "eta": eta}

    def predict(self):
        W = sum(inst["weight"] for inst in self.instances.values())
        return sum(i["weight"] / W * i["alg"].get_action() for i in self.instances.values())

    def update(self, losses):
        mine = self.predict() @ losses
        for inst in self.instances.values():
            inst["weight"] *= 1 + inst["eta"] * (mine - inst["alg"].get_action() @ losses)
            inst["alg"].observe(losses)
        self.t += 1
        self.spawn()


class Ball:
    def __init__(self, radius=1.0, center=None):
        self.radius, self.center = radius, center

    def project(self, x):
        center = 0 if self.center is None else self.center
        distance = np.linalg.norm(x - center)
        if distance > self.radius:
            x = center + (x - center) * self.radius / distance
        return x


class OEGD:
    def __init__(self, domain, dim, step_size):
        self.domain, self.step_size = domain, step_size
        self.x, self.middle_x, self.t = np.zeros(dim), np.zeros(dim), 0

    def get_step_size(self):
        return self.step_size[self.t] if hasattr(self.step_size, "__len__") else self.step_size

    def opt(self, grad):
        self.middle_x = self.domain.project(self.middle_x - self.get_step_size() * grad)
        self.x = self.domain.project(self.middle_x - self.get_step_size() * grad)
        self.t += 1


class SwordPP(olsim.ConvexLearner):
    def start(self, game):
        pool = 0.005 * 2.0 ** np.arange(6)
        self.bases = [OEGD(Ball(2.0), game.dimension, eta) for eta in pool]
        self.cum_loss, self.optimism, self.last = np.zeros(len(pool)), np.zeros(len(pool)), None

    @property
    def x_active_bases(self):
        return np.asarray([base.x for base in self.bases])

    def predict(self, x):
        prob = np.exp(-0.2 * (self.cum_loss + self.optimism - self.cum_loss.min()))
        return np.dot(prob / np.sum(prob), self.x_active_bases)

    def update(self, x, y, feedback):
        grad, xs = feedback.slope * x, self.x_active_bases
        loss = xs @ grad
        if self.last is not None:
            loss += 0.1 * np.linalg.norm(xs - self.last, ord=2, axis=1) ** 2
        self.cum_loss += loss
        self.last = xs
        [base.opt(grad) for base in self.bases]
        self.optimism = np.dot(self.x_active_bases, grad)


class FreeGrad(olsim.ConvexLearner):
    def start(self, game):
        self.G, self.V, self.h, self.h1 = np.zeros(game.dimension), 0.0, 0.0, None

    def predict(self, x):
        if self.h1 is None:
            return np.zeros(x.shape)
        size, V, h = npl.norm(self.G), self.V, self.h
        front = (2 * V + h * size) * self.h1**2 / (2 * (V + h * size) ** 2 * math.sqrt(V))
        return -self.G * front * math.exp(size**2 / (2 * V + 2 * h * size))

    def update(self, x, y, feedback):
        g = feedback.slope * x
        size = float(npl.norm(g))
        if self.h1 is None and size > 0:
            self.h1 = self.h = size
            self.V = size**2
        clipped = g * min(1.0, self.h / size) if size else g
        self.h = max(self.h, size)
        self.G += clipped
        self.V += clipped @ clipped


class Optimizer:
    def __init__(self, params, **defaults):
        self.param_groups = [dict(params=list(params), **defaults)]
        self.state = defaultdict(dict)


class ScheduleFree(Optimizer):
    def step(self, grads):
        for group in self.param_groups:
            beta1, beta2 = group["betas"]
            group["k"] = group.get("k", 0) + 1
            for i, (p, grad) in enumerate(zip(group["params"], grads)):
                state = self.state[i]
                if "z" not in state:
                    state["z"], state["exp_avg_sq"] = p.copy(), np.zeros_like(p)
                z, v = state["z"], state["exp_avg_sq"]
                v *= beta2
                v += (1 - beta2) * grad**2
                step = grad / (np.sqrt(v / (1 - beta2 ** group["k"])) + group["eps"])
                c = 1 / group["k"]
                p += c * (z - p) + group["lr"] * (beta1 * (1 - c) - 1) * step
                z -= group["lr"] * step


class ScheduleFreeAdam(olsim.ConvexLearner):
    def start(self, game):
        self.w = np.zeros(game.dimension)
        self.optimizer = ScheduleFree([self.w], lr=0.05, betas=(0.9, 0.99), eps=1e-8)

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        self.optimizer.step([feedback.slope * x])


class ProdigyState(NamedTuple):
    m: np.ndarray
    v: np.ndarray
    s: np.ndarray
    d: float = 1e-3
    r: float = 0.0
    count: int = 0


def prodigy_update(g, state, displacement, b1=0.9, b2=0.999):
    m, v, s, d, r, _ = state
    b3 = b2**0.5
    state = state._replace(
        m=b1 * m + (1 - b1) * d * g,
        v=b2 * v + (1 - b2) * (d * g) ** 2,
        s=b3 * s + (1 - b3) * d * d * g,
        r=b3 * r + (1 - b3) * d * d * np.vdot(g, displacement),
        count=state.count + 1,
    )
    step = -d * state.m / (np.sqrt(state.v) + d * 1e-8)
    return step, state._replace(d=np.maximum(d, state.r / (np.abs(state.s).sum() + 1e-30)))


class Prodigy(olsim.ConvexLearner):
    def start(self, game):
        self.w = np.zeros(game.dimension)
        self.opt_state = ProdigyState(*(np.zeros_like(self.w) for _ in range(3)))

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        step, self.opt_state = prodigy_update(feedback.slope * x, self.opt_state, -self.w)
        self.w = self.w + step / np.sqrt(self.opt_state.count)


class ScInOL(olsim.ConvexLearner):
    def start(self, game):
        for name in ("G", "S2", "M"):
            setattr(self, name, np.zeros(game.dimension))
        self.wealth = np.ones(game.dimension)

    def predict(self, x):
        self.M = np.maximum(self.M, np.abs(x))
        denom = np.sqrt(self.S2 + self.M**2)
        nz = denom != 0
        theta, self.w = np.zeros_like(x), np.zeros_like(x)
        theta[nz] = self.G[nz] / denom[nz]
        self.w[nz] = (np.sign(theta) * np.minimum(abs(theta), 1) * self.wealth)[nz] / denom[nz] / 2
        return self.w

    def update(self, x, y, feedback):
        g = np.clip(feedback.slope, -1, 1) * x
        self.G -= g
        self.S2 += np.power(g, 2)
        self.wealth -= g * self.w


class AROW(olsim.ConvexLearner):
    r: float = 1.0

    def start(self, game):
        self.mu, self.Sigma = np.zeros((game.dimension, 1)), np.eye(game.dimension)

    def predict(self, x):
        return self.mu.flatten()

    def update(self, x, y, feedback):
        x_t = np.reshape(x, (1, -1))
        v_t = np.matmul(np.matmul(x_t, self.Sigma), x_t.T)
        beta_t = 1 / (v_t + self.r)
        S_x_t = np.matmul(x_t, self.Sigma.T)
        self.mu = self.mu + ((y - np.dot(x_t, self.mu)) * beta_t * S_x_t).T
        self.Sigma = self.Sigma - beta_t * np.matmul(S_x_t.T, S_x_t)


class KernelRLS(olsim.ConvexLearner):
    """With the approximate linear dependence test of Engel, Mannor and Meir."""

    nu: float = 0.3

    def start(self, game):
        self.dictionary = None

    def kernel(self, X, x):
        return np.exp(-0.25 * np.sum((X - x) ** 2, axis=-1))

    def predict(self, x):
        if self.dictionary is None:
            return 0 * x
        return lift(self.kernel(self.dictionary, x) @ self.alpha, x)

    def update(self, x, y, feedback):
        if self.dictionary is None:
            self.dictionary, self.alpha = np.atleast_2d(x), np.array([y])
            self.Kinv, self.P = np.array([[1.0]]), np.array([[1.0]])
            return
        k = self.kernel(self.dictionary, x)
        a, error = self.Kinv @ k, y - k @ self.alpha
        delta = 1 - k @ a
        if delta > self.nu and len(a) < 30:
            self.dictionary = np.vstack((self.dictionary, x))
            top = delta * self.Kinv + np.outer(a, a)
            self.Kinv = np.block([[top, -a[:, None]], [-a[None, :], np.ones((1, 1))]]) / delta
            self.P = np.pad(self.P, ((0, 1), (0, 1)))
            self.P[-1, -1] = 1
            self.alpha = np.append(self.alpha - a * error / delta, error / delta)
        else:
            q = self.P @ a / (1 + a @ self.P @ a)
            self.P -= np.outer(q, a @ self.P)
            self.alpha += self.Kinv @ q * error


class Raker(olsim.ConvexLearner):
    """Multiple kernels by random features."""

    def start(self, game):
        self.V = [self.rng.normal(0, 1 / s, (10, game.dimension)) for s in (0.5, 1, 4)]
        self.theta, self.w = [np.zeros(20) for _ in self.V], np.ones(3)

    def features(self, x):
        return [np.hstack([np.sin(V @ x), np.cos(V @ x)]) / np.sqrt(len(V)) for V in self.V]

    def predict(self, x):
        self.f = np.array(list(map(np.dot, self.theta, self.features(x))))
        return lift(np.average(self.f, weights=self.w), x)

    def update(self, x, y, feedback):
        for p, z in enumerate(self.features(x)):
            self.theta[p] -= 0.2 * (2 * (self.f[p] - y) * z + 0.01 * self.theta[p])
        self.w *= np.exp(-0.1 * np.minimum((self.f - y) ** 2, 5))
        self.w /= sum(self.w)


class ChangePointRegression(olsim.ConvexLearner):
    """Adams and MacKay's run lengths, each with a Bayesian linear model."""

    hazard: float = 0.02

    def start(self, game):
        self.mean0, self.cov0 = np.zeros((1, game.dimension)), np.eye(game.dimension)[np.newaxis]
        self.means, self.covs, self.log_R = self.mean0, self.cov0, np.array([0.0])

    def predict(self, x):
        return np.exp(self.log_R) @ self.means

    def update(self, x, y, feedback):
        mu, var = self.means @ x, np.einsum("i,rij,j->r", x, self.covs, x) + 1
        joint = self.log_R + norm(mu, np.sqrt(var)).logpdf(y)
        log_R = np.append(logsumexp(joint) + np.log(self.hazard), joint + np.log(1 - self.hazard))
        gain = self.covs @ x / var[:, None]
        means = np.concatenate([self.mean0, self.means + gain * (y - mu)[:, None]])
        shrink = gain[:, :, None] * gain[:, None, :] * var.reshape(-1, 1, 1)
        covs = np.concatenate([self.cov0, self.covs - shrink])
        keep = np.sort(np.argsort(-log_R)[:15])
        self.means, self.covs = means[keep], covs[keep]
        self.log_R = log_R[keep] - logsumexp(log_R[keep])


class OnlineFrankWolfe(olsim.ConvexLearner):
    def start(self, game):
        self.x, self.d, self.t = np.zeros(game.dimension), None, 0
        self.rho = lambda t: 2 / (t + 3) ** (2 / 3)

    def lmo(self, gradient, radius=2):
        i, _ = max(enumerate(np.abs(gradient)), key=lambda pair: pair[1])
        vertex = np.zeros(gradient.shape, dtype=gradient.dtype)
        vertex[i] = -radius * np.sign(gradient[i])
        return vertex

    def predict(self, x):
        return self.x.copy()

    def update(self, x, y, feedback):
        self.t += 1
        g = feedback.slope * x
        self.d = g if self.d is None else (1 - self.rho(self.t)) * self.d + self.rho(self.t) * g
        self.x += (self.lmo(self.d) - self.x) / (self.t + 1)


@dataclass
class Tracker:
    alpha: float
    q: float = 0.0
    errs: list = field(default_factory=list)


class ConformalClipping(olsim.ConvexLearner):
    """Clips its steps at a quantile of the residuals, which a PI controller tracks."""

    def start(self, game):
        self.w, self.scores, self.tracker = np.zeros(game.dimension), deque(maxlen=50), Tracker(0.1)

    def predict(self, x):
        return self.w

    def update(self, x, y, feedback):
        score, tr = abs(y - feedback.score), self.tracker
        self.scores.append(score)
        tr.errs.append(score > tr.q)
        t = len(tr.errs)
        tr.q += 0.1 * (max(self.scores) - min(self.scores)) * (tr.errs[-1] - tr.alpha)
        integral = np.sum(tr.errs[-100:]) - min(t, 100) * tr.alpha
        q = tr.q + np.tan(np.clip(integral * np.log(t + 1) / (5 * (t + 1)), -1.5, 1.5))
        q = max(q, np.percentile(self.scores, 50))
        self.w += 0.05 * np.clip(y - feedback.score, -q, q) * x


class ErfiPotential(olsim.ConvexLearner):
    def start(self, game):
        self.S, self.t = np.zeros(game.dimension), 1

    def predict(self, x):
        z = self.S / np.sqrt(2 * self.t)
        return np.asarray([math.sqrt(math.pi) / 2 * erf(v) * math.exp(v * v) for v in z]) / 4

    def update(self, x, y, feedback):
        self.S -= np.tanh(feedback.slope * x)
        self.t += 1


class Shampoo(olsim.ConvexLearner):
    lr: float = 0.1
    update_freq: int = 5

    def start(self, game):
        self.W, self.step = np.zeros((1, game.dimension)), 0
        self.preconds = [1e-2 * np.eye(n) for n in self.W.shape]
        self.inv_preconds = [np.eye(n) for n in self.W.shape]

    @staticmethod
    def _matrix_power(matrix, power):
        u, s, vt = npl.svd(matrix)
        return (u * np.power(s, power)) @ vt

    def predict(self, x):
        return self.W.ravel()

    def update(self, x, y, feedback):
        G = (feedback.slope * x).reshape(self.W.shape)
        for dim, M in enumerate((G, G.T)):
            self.preconds[dim] += M @ M.T
            if self.step % self.update_freq == 0:
                self.inv_preconds[dim] = self._matrix_power(self.preconds[dim], -1 / (2 * G.ndim))
        left, right = self.inv_preconds
        self.W -= self.lr * left @ G @ right
        self.step += 1


class CTWNode:
    def __init__(self):
        self.counts, self.children = [0, 0], {}
        self.log_kt = self.log_w = 0.0

    def probability(self, symbol, context):
        kt = (self.counts[symbol] + 0.5) / (sum(self.counts) + 1)
        if not context or context[0] not in self.children:
            return kt
        own = 0.5 * math.exp(self.log_kt - self.log_w)
        return own * kt + (1 - own) * self.children[context[0]].probability(symbol, context[1:])

    def update(self, symbol, context):
        self.log_kt += math.log((self.counts[symbol] + 0.5) / (sum(self.counts) + 1))
        self.counts[symbol] += 1
        self.log_w = self.log_kt
        if context:
            self.children.setdefault(context[0], CTWNode()).update(symbol, context[1:])
            below = sum(child.log_w for child in self.children.values())
            self.log_w = np.logaddexp(self.log_kt, below) - math.log(2)


class ContextTreeWeighting(olsim.ClassificationLearner):
    def start(self, game):
        self.root, self.context = CTWNode(), [0, 0, 0]

    def predict(self, x):
        return self.root.probability(1, self.context)

    def update(self, x, y):
        self.root.update(y, self.context)
        self.context = [y] + self.context[:-1]


class Boosting(olsim.ClassificationLearner):
    """AdaBoost.OL of Beygelzimer, Kale and Luo, over stumps."""

    def start(self, game):
        self.cuts = np.linspace(0, game.points, 8)
        self.tables, self.alpha, self.t = np.ones((8, 2, 2)), np.zeros(8), 0

    def weak(self, x):
        rows = self.tables[np.arange(len(self.cuts)), (x >= self.cuts).astype(int)]
        return 2 * (rows[:, 1] > rows[:, 0]) - 1

    def predict(self, x):
        return expit(self.alpha @ self.weak(x))

    def update(self, x, y):
        self.t += 1
        sign, s = (1 if y else -1), 0
        for i, h in enumerate(self.weak(x)):
            self.tables[i, int(x >= self.cuts[i]), y] += 1 / (1 + np.exp(sign * s))
            s += self.alpha[i] * h
            step = 4 / np.sqrt(self.t) * sign * h / (1 + np.exp(sign * s))
            self.alpha[i] = max(-2, min(2, self.alpha[i] + step))


class DefensiveForecasting(olsim.ClassificationLearner):
    """Vovk's K29, on a window."""

    def start(self, game):
        self.past = deque(maxlen=40)

    def S(self, p, x):
        K = lambda a, b: math.exp(-10 * (a[0] - b[0]) ** 2 - 0.1 * (a[1] - b[1]) ** 2)
        return sum(K((p, x), (q, z)) * (y - q) for z, q, y in self.past)

    def predict(self, x):
        lo, hi = 0, 1
        while hi - lo > 1e-3:
            self.p = (lo + hi) / 2
            if self.S(self.p, x) > 0:
                lo = self.p
            else:
                hi = self.p
        return self.p

    def update(self, x, y):
        self.past.append((x, self.p, y))
