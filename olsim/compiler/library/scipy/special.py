"""`scipy.special`. Its ufuncs call SciPy's own loops."""

import numpy as np
from scipy import special

from olsim.compiler.codegen.arrays import kernels
from olsim.compiler.codegen.registry import compiles
from olsim.compiler.library.basics import Axis, Numbers, require
from olsim.compiler.library.numpy.ufuncs import register

_THROUGH_SCIPY = """
    beta betainc betaincinv betaln binom entr erf erfc erfcx erfi erfinv expit exprel gamma gammainc
    gammaincc gammaincinv gammaln huber i0 i1 kl_div log_expit log_ndtr logit ndtr ndtri psi
    rel_entr stdtr stdtrit xlog1py xlogy dawsn
"""
UFUNCS = [getattr(special, name) for name in _THROUGH_SCIPY.split()]
for _ufunc in UFUNCS:
    kernels.HOMES[_ufunc] = special.__name__
    register(_ufunc)


@compiles(special.logsumexp, pure=True)
def _logsumexp(
    a: Numbers, axis: Axis = None, b: Numbers | None = None, keepdims: bool = False
) -> Numbers:
    a = np.atleast_1d(np.asarray(a, float))
    if b is not None:
        require(np.all(np.greater_equal(b, 0) & np.isfinite(b)), "a weight is negative")
        a = np.where(np.equal(b, 0), -np.inf, a)
    top = a.max() if axis is None else a.max(axis, keepdims=True)
    shift = np.where(np.isfinite(top), top, 0.0)
    terms = np.exp(a - shift) if b is None else b * np.exp(a - shift)
    if axis is None and not keepdims:
        return np.log(terms.sum()) + shift
    logs = np.log(terms.sum(axis, keepdims=True)) + shift
    return logs if keepdims else logs.sum(axis)


@compiles(special.softmax, pure=True)
def _softmax(x: Numbers, axis: Axis = None) -> Numbers:
    x = np.asarray(x)
    if axis is None:
        powers = np.exp(x - x.max())
        return powers / powers.sum()
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


@compiles(special.log_softmax, pure=True)
def _log_softmax(x: Numbers, axis: Axis = None) -> Numbers:
    x = np.asarray(x)
    top = x.max(axis, keepdims=True)
    shifted = x - np.where(np.isfinite(top), top, 0)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
