"""The normal distribution, the quantiles of three more, and the entropy of `scipy.stats`."""

import math

import numpy as np
from scipy import special, stats

from olsim.compiler.codegen import objects, values
from olsim.compiler.codegen.registry import compiles, primitive
from olsim.compiler.codegen.tags import class_of
from olsim.compiler.codegen.values import Unsupported, Value
from olsim.compiler.library.basics import Numbers, refuse, require

_NORMAL, _LOG_ROOT = type(stats.norm), math.log(2 * math.pi) / 2
_BETA, _STUDENT, _CHI2 = type(stats.beta), type(stats.t), type(stats.chi2)
_OTHERS = "of scipy.stats, compiled code has norm, and ppf of beta, t and chi2; use scipy.special"
_OUTSIDE = "a quantile's arguments are at or beyond their limits"


def _check(distribution: object, scale: Numbers) -> None:
    if type(distribution) is not _NORMAL:
        refuse(_OTHERS)
    require(np.all(np.greater(scale, 0)), "a scale is not positive")


def _standard(distribution: object, x: Numbers, loc: Numbers, scale: Numbers) -> Numbers:
    _check(distribution, scale)
    return (np.asarray(x, float) - loc) / scale


@compiles(_NORMAL.cdf)
def _cdf(distribution: object, x: Numbers, loc: Numbers = 0, scale: Numbers = 1) -> Numbers:
    return special.ndtr(_standard(distribution, x, loc, scale))


@compiles(_NORMAL.sf)
def _sf(distribution: object, x: Numbers, loc: Numbers = 0, scale: Numbers = 1) -> Numbers:
    return special.ndtr(-_standard(distribution, x, loc, scale))


@compiles(_NORMAL.logpdf)
def _logpdf(distribution: object, x: Numbers, loc: Numbers = 0, scale: Numbers = 1) -> Numbers:
    return -np.square(_standard(distribution, x, loc, scale)) / 2 - _LOG_ROOT - np.log(scale)


@compiles(_NORMAL.pdf)
def _pdf(distribution: object, x: Numbers, loc: Numbers = 0, scale: Numbers = 1) -> Numbers:
    return np.exp(-np.square(_standard(distribution, x, loc, scale)) / 2 - _LOG_ROOT) / scale


@compiles(_NORMAL.ppf)
def _ppf(distribution: object, q: Numbers, *given: Numbers, **named: Numbers) -> Numbers:
    cls = type(distribution)
    own = (
        _beta if cls is _BETA else _student if cls is _STUDENT else _chi2 if cls is _CHI2 else None
    )
    if own is None:
        return _normal(distribution, q, *given, **named)
    found = own(np.asarray(q, float), *given, **named)
    require(np.all(np.greater(q, 0) & np.less(q, 1) & np.isfinite(found)), _OUTSIDE)
    return found


def _positive(shape: Numbers) -> Numbers:
    require(np.all(np.greater(shape, 0) & np.isfinite(shape)), _OUTSIDE)
    return np.asarray(shape, float)


def _beta(q: Numbers, a: Numbers, b: Numbers) -> Numbers:
    return special.betaincinv(_positive(a), _positive(b), q)


def _student(q: Numbers, df: Numbers) -> Numbers:
    return special.stdtrit(_positive(df), q)


def _chi2(q: Numbers, df: Numbers) -> Numbers:
    return 2 * special.gammaincinv(_positive(df) / 2, q)


def _normal(distribution: object, q: Numbers, loc: Numbers = 0, scale: Numbers = 1) -> Numbers:
    _check(distribution, scale)
    return special.ndtri(np.asarray(q, float)) * scale + loc


class _Frozen:
    """What `norm(loc, scale)` gives. It lasts no longer than the round."""

    _fields = ("distribution", "loc", "scale")

    def cdf(self, x: Numbers) -> Numbers:
        return self.distribution.cdf(x, self.loc, self.scale)

    def sf(self, x: Numbers) -> Numbers:
        return self.distribution.sf(x, self.loc, self.scale)

    def pdf(self, x: Numbers) -> Numbers:
        return self.distribution.pdf(x, self.loc, self.scale)

    def logpdf(self, x: Numbers) -> Numbers:
        return self.distribution.logpdf(x, self.loc, self.scale)

    def ppf(self, q: Numbers) -> Numbers:
        return self.distribution.ppf(q, self.loc, self.scale)

    def __getattr__(self, name: str) -> object:
        """So that any other method is left to Python, and is no mistake of the plugin's."""


@primitive(_NORMAL.__call__)
def _freeze(
    distribution: Value, loc: Value = values.const(0), scale: Value = values.const(1)
) -> Value:
    if class_of(distribution.type) is not _NORMAL:
        raise Unsupported(_OTHERS)
    return values.struct(_Frozen, [distribution, objects.settled(loc), objects.settled(scale)])


@compiles(stats.entropy, pure=True)
def _entropy(pk: Numbers, qk: Numbers | None = None) -> float:
    p = np.asarray(pk, float)
    if p.ndim != 1:
        refuse("compiled code has the entropy of a vector only; use scipy.special.entr")
    require(len(p) > 0 and not np.isnan(p).any(), "it takes the entropy of nothing, or of NaN")
    if qk is None:
        return special.entr(p / p.sum()).sum()
    return special.rel_entr(p / p.sum(), np.divide(qk, np.sum(qk))).sum()
