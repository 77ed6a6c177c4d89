"""A generator's whole numbers, shuffles, choices and vectors, drawn as NumPy draws them."""

import math

import numpy as np

from olsim.compiler.analysis.types import INT64
from olsim.compiler.codegen import casts, ir, memory, values
from olsim.compiler.codegen.arrays.views import View
from olsim.compiler.codegen.ir import Reg
from olsim.compiler.codegen.registry import compiles, primitive, unchecked
from olsim.compiler.codegen.values import Value
from olsim.compiler.library.basics import Extents, Numbers, refuse, require
from olsim.compiler.library.numpy.random import REFUSED, Generator, bounded, drawn, in_c, zeroed


@primitive()
def _between(rng: Value, low: Value, high: Value, size: Value) -> Value:
    return drawn(bounded, Reg.__le__, rng, [low, high], [INT64] * 3, size)


@compiles(Generator.integers)
def _integers(
    rng: Generator,
    low: int,
    high: int | None = None,
    size: Extents | None = None,
    dtype: type = np.int64,
    endpoint: bool = False,
) -> Numbers:
    if np.dtype(dtype) != np.int64:
        refuse("compiled code draws whole numbers as int64 only")
    low, high = (0, low) if high is None else (low, high)
    found = _between(rng, low, high if endpoint else np.subtract(high, 1), size)
    return found if dtype is int else np.asarray(found)


@primitive()
def _up_to(rng: Value, high: Value) -> Value:
    return values.whole(in_c("interval", "i64")(rng.reg, casts.as_index(high)))


@compiles(Generator.shuffle)
def _shuffle(rng: Generator, x: Numbers) -> None:
    if isinstance(x, np.ndarray) and x.ndim > 1:
        require(x.size > 0, "it shuffles nothing")
        x[...] = rng.permutation(x)
        return
    if not isinstance(x, (np.ndarray, list)):
        refuse("compiled code shuffles arrays and lists only")
    for i in range(len(x) - 1, 0, -1):
        j = _up_to(rng, i)
        x[i], x[j] = x[j], x[i]


@compiles(Generator.permutation)
def _permutation(rng: Generator, x: int | Numbers) -> Numbers:
    order = np.arange(range(x).stop if np.ndim(x) == 0 else len(x))
    rng.shuffle(order)
    return order if np.ndim(x) == 0 else np.asarray(x)[order]


def _distinct(rng: Generator, count: int, size: int) -> Numbers:
    """By Floyd's algorithm, and then shuffled."""
    require(size <= count and (count <= 10_000 or size <= count // 50), REFUSED)
    chosen, taken = np.zeros(size, np.int64), np.zeros(count, bool)
    for i in range(size):
        last = count - size + i
        place = _between(rng, 0, last, None)
        chosen[i] = last if taken[place] else place
        taken[chosen[i]] = True
    for i in range(size - 1, 0, -1):
        j = _between(rng, 0, i, None)
        chosen[i], chosen[j] = chosen[j], chosen[i]
    return chosen


@unchecked
def _weighted(rng: Generator, p: Numbers, total: float) -> int:
    draw, so_far = rng.random(), 0.0
    for place in range(len(p)):
        so_far += float(p[place])
        if draw < np.float64(so_far) / total:
            return place
    return len(p) - 1


def _weighted_distinct(rng: Generator, p: Numbers, size: int) -> Numbers:
    """Draws all that are still missing at once, and keeps the first of any that repeat."""
    require(np.count_nonzero(p) >= size, REFUSED)
    chosen, count = np.zeros(size, np.int64), 0
    while count < size:
        sums = np.cumsum(p)
        for place in np.searchsorted(sums / sums[-1], rng.random(size - count), "right"):
            if p[place]:
                chosen[count], p[place] = place, 0
                count += 1
    return chosen


def _places(
    rng: Generator, count: int, size: Extents | None, replace: bool, p: Numbers | None
) -> Numbers:
    require(count > 0, REFUSED)
    if p is None and replace:
        return _between(rng, 0, count - 1, size)
    if p is None:
        if size is None:
            return int(_distinct(rng, count, 1)[0])
        return _distinct(rng, count, np.empty(size).size).reshape(size)
    p, total = np.asarray(p, float), 0.0
    for chance in p:  # in NumPy's order
        total += float(chance) if chance >= 0 else math.nan
    require(p.ndim == 1 and len(p) == count and abs(total - 1) <= 1e-8, REFUSED)
    if size is None:
        return _weighted(rng, p, total)
    if not replace:
        return _weighted_distinct(rng, p.copy(), np.empty(size).size).reshape(size)
    return np.searchsorted(np.cumsum(p) / total, rng.random(size), "right")


@compiles(Generator.choice)
def _choice(
    rng: Generator,
    a: int | Numbers,
    size: Extents | None = None,
    replace: bool = True,
    p: Numbers | None = None,
) -> Numbers:
    if isinstance(a, (int, np.integer)):
        return _places(rng, int(a), size, replace, p)
    a = np.asarray(a)
    return a[_places(rng, len(a), size, replace, p)].copy()


@compiles(Generator.dirichlet)
def _dirichlet(rng: Generator, alpha: Numbers, size: int | None = None) -> Numbers:
    alpha = np.asarray(alpha, float)
    # NumPy draws in another way if all are below 0.1.
    require(alpha.ndim == 1 and alpha.max() >= 0.1, "a Dirichlet's parameters are all below 0.1")
    gammas = rng.standard_gamma(alpha, None if size is None else (size, len(alpha)))
    return gammas * (1 / np.cumsum(gammas, -1)[..., -1:])


@primitive()
def _fill_multinomial(rng: Value, n: Value, counts: Value, chances: Value) -> Value:
    inputs = casts.as_index(n), View.of(counts).data, View.of(chances).data, View.of(counts).size
    function = memory.foreign(("random", "random_multinomial"))
    ir.call_at("void", function, rng.reg, *inputs, zeroed(32))
    return values.NONE


@compiles(Generator.multinomial)
def _multinomial(rng: Generator, n: int, pvals: Numbers) -> Numbers:
    p = np.ascontiguousarray(pvals, float)
    require(
        p.ndim == 1 and n >= 0 and p.min() >= 0 and p.max() <= 1 and p[:-1].sum() <= 1 + 5e-13,
        REFUSED,
    )
    counts = np.zeros(len(p), np.int64)
    _fill_multinomial(rng, n, counts, p)
    return counts


@compiles(Generator.multivariate_normal)
def _multivariate_normal(
    rng: Generator, mean: Numbers, cov: Numbers, size: int | None = None, *, method: str = "svd"
) -> Numbers:
    mean, cov = np.asarray(mean), np.asarray(cov, float)
    require(mean.ndim == 1 and cov.shape == (len(mean), len(mean)), REFUSED)
    x = rng.standard_normal(len(mean) if size is None else (size, len(mean)))
    if method == "cholesky":
        return mean + x @ np.linalg.cholesky(cov).T
    if method == "eigh":
        sizes, axes = np.linalg.eigh(cov)
    elif method == "svd":
        axes, sizes, _ = np.linalg.svd(cov)
    else:
        raise ValueError
    return mean + x @ (axes * np.sqrt(np.abs(sizes))).T
