"""Hard rows for the comparators, and their best points by a barrier method in 150 digits.

It shares no code with olsim. Its point is in the domain, so no lower bound may exceed its loss.
"""

import decimal
from decimal import Decimal
from types import SimpleNamespace

import numpy as np

from olsim.comparators import best_point
from olsim_plugins.convex.domains import ball, box, simplex, space
from olsim_plugins.convex.losses import absolute, hinge, log_wealth, logistic, pinball, squared

DIGITS = decimal.Context(prec=150, Emax=10**9, Emin=-(10**9))
LOSSES = ("squared", "absolute", "pinball", "hinge", "logistic", "log-wealth")
DOMAINS = ("space", "ball", "box", "simplex")
SHAPES = (
    *("plain", "scaled", "powers", "offset", "huge", "tiny", "outlier", "big targets"),
    *("copied", "one-hot", "low rank", "rounded sum", "nearly copied", "wide", "repeated rows"),
)
QUANTILE = 0.8
exact = np.vectorize(Decimal, otypes=[object])


def problem(loss, shape, seed):
    """Features, targets, and a size for the domain."""
    rng = np.random.default_rng([seed, LOSSES.index(loss), SHAPES.index(shape)])
    n, d = (4, 6) if shape == "wide" else (int(rng.integers(8, 20)), int(rng.integers(3, 6)))
    x = rng.normal(size=(n, d))
    y = x @ rng.normal(size=d) + 2 * rng.normal(size=n)
    if shape == "scaled":
        x *= 10.0 ** rng.integers(-15, 16, d)
    elif shape == "powers":
        x = np.vander(10.0 ** rng.integers(2, 6) + np.arange(n), d, increasing=True)
    elif shape == "offset":
        x += 10.0 ** rng.integers(4, 16)
    elif shape in ("huge", "tiny"):
        x *= 10.0 ** (rng.integers(20, 140, d) * (1 if shape == "huge" else -1.5))
    elif shape == "outlier":
        x[0] *= 10.0 ** rng.integers(6, 20)
    elif shape == "big targets":
        x[:, 0], y = 1.0, y + 10.0 ** rng.integers(6, 16) * (loss not in ("hinge", "logistic"))
    elif shape == "copied":
        x[:, -1] = -2 * x[:, 0]
    elif shape == "one-hot":
        x = np.c_[np.ones(n), np.eye(3)[rng.integers(3, size=n)], x[:, 0]]
    elif shape == "low rank":
        x = rng.integers(-99, 99, (n, 2)) @ rng.integers(-99, 99, (2, d)) / 64
    elif shape == "rounded sum":
        x[:, -1] = 0.1 * x[:, 0] + x[:, 1]
    elif shape == "nearly copied":
        x[:, -1] = x[:, 0] + 10.0 ** -rng.integers(6, 17) * rng.normal(size=n)
    elif shape in ("wide", "repeated rows"):
        x = x[rng.integers(d - 1 if shape != "wide" else n, size=n)]
    if loss in ("hinge", "logistic"):
        y = np.where(y > 0, 1.0, -1.0)
    if loss == "log-wealth":
        x, y = np.abs(x), 0 * y
    return x, y, float(rng.choice([1.0, 30.0, 1e6, 1e18]))


def solved(loss, domain, size, x, y):
    """olsim's answer."""
    losses = (squared.Squared(), absolute.Absolute(), pinball.Pinball(quantile=QUANTILE))
    losses += (hinge.Hinge(), logistic.Logistic(), log_wealth.LogWealth())
    sized = ball.Ball(radius=size), box.Box(low=-size, high=size / 2)
    chosen = (space.Space(), *sized, simplex.Simplex())[DOMAINS.index(domain)]
    chosen.start(SimpleNamespace(dimension=x.shape[1]))
    return best_point(losses[LOSSES.index(loss)], chosen, x, y)


def _row(loss, s, y, blur):
    """The value, slope and bend of a loss whose kink is rounded over a width `blur`."""
    if loss == "squared":
        return (s - y) ** 2, 2 * (s - y), Decimal(2)
    if loss == "log-wealth":
        return (-s.ln(), -1 / s, 1 / s**2) if s > 0 else (Decimal("inf"), 0, 0)
    if loss == "logistic":
        width = max(blur, Decimal(1))
        z = -y * s / width
        odds = (-min(abs(z), Decimal(10**4))).exp()
        value = width * (max(z, 0) + (1 + odds).ln())
        return value, -y * (1 if z > 0 else odds) / (1 + odds), odds / (1 + odds) ** 2 / width
    q = Decimal(QUANTILE)
    left, right = {"absolute": (-1, 1), "pinball": (-q, 1 - q)}.get(loss, sorted((-y, 0)))
    mean, half = Decimal(left + right) / 2, Decimal(right - left) / 2
    root = ((s - y) ** 2 + blur**2).sqrt()
    slope, bend = ((s - y) / root, blur**2 / root**3) if blur else (0, 0)
    return mean * (s - y) + half * root, mean + half * slope, half * bend


def total(loss, x, y, w):
    with decimal.localcontext(DIGITS):
        scores = exact(x) @ exact(w)
        return sum(_row(loss, s, t, 0)[0] for s, t in zip(scores, exact(y), strict=True))


def _barrier(domain, size, w):
    """Its value, gradient and Hessian; None outside the domain."""
    eye = exact(np.eye(len(w)))
    if domain == "space":
        return 0, 0 * w, 0 * eye
    if domain == "ball":
        if (slack := size**2 - w @ w) <= 0:
            return None
        return -slack.ln(), 2 * w / slack, 2 * eye / slack + 4 * np.outer(w, w) / slack**2
    sides = [(1, w)] if domain == "simplex" else [(1, size + w), (-1, size / 2 - w)]
    if min(slack.min() for _, slack in sides) <= 0:
        return None
    value = -np.prod([slack.prod() for _, slack in sides]).ln()
    return value, sum(-sign / s for sign, s in sides), eye * sum(1 / s**2 for _, s in sides)


def _solve(matrix, sides):
    """Gauss and Jordan's elimination. A ridge far under the precision of floats keeps it going."""
    table = np.c_[matrix, sides]
    for k in range(len(matrix)):
        table[k, k] += matrix[k, k] * Decimal("1e-100") or 1
        row = table[k] / table[k, k]
        table -= np.outer(table[:, k], row)
        table[k] = row
    return table[:, len(matrix) :].T


def least_total(loss, domain, size, x, y):
    """The box is from -size to size / 2, and the ball has the radius `size`."""
    with decimal.localcontext(DIGITS):
        rows, targets, size, d = exact(x), exact(y), Decimal(size), x.shape[1]
        ones = exact(np.ones(d))
        w = ones / d if domain == "simplex" else ones * (size / 4 / d) * (loss == "log-wealth")

        def model(w, mu):
            if (wall := _barrier(domain, size, w)) is None:
                return Decimal("inf"), None, None, None
            terms = [_row(loss, s, t, mu) for s, t in zip(rows @ w, targets, strict=True)]
            values, slopes, bends = np.array(terms, object).T
            return values.sum() + mu * wall[0], slopes, bends, wall

        mu = 1 + abs(total(loss, x, y, w))
        while mu > Decimal("1e-12") * (abs(total(loss, x, y, w)) + Decimal("1e-3")):
            mu /= 30
            value, slopes, bends, wall = model(w, mu)
            for _ in range(40):
                gradient = slopes @ rows + mu * wall[1]
                step, spread = _solve(
                    (rows.T * bends) @ rows + mu * wall[2], np.c_[-gradient, ones]
                )
                if domain == "simplex":
                    step -= spread * step.sum() / spread.sum()
                if -gradient @ step < mu / 100:
                    break
                for _ in range(150):
                    if (trial := model(w + step, mu))[0] < value + gradient @ step / 10:
                        w, (value, slopes, bends, wall) = w + step, trial
                        break
                    step /= 3
                else:
                    break
        return total(loss, x, y, w)
