"""`np.einsum` and `np.tensordot`, as one loop over a product of broadcast views."""

import functools
import string
from collections import Counter
from collections.abc import Sequence

import numpy as np

from olsim.compiler.analysis.types import Array
from olsim.compiler.codegen import calls, casts, flow, ir, values
from olsim.compiler.codegen.arrays import elementwise, reductions
from olsim.compiler.codegen.arrays.views import View
from olsim.compiler.codegen.registry import primitive
from olsim.compiler.codegen.values import Unsupported, Value, WouldRaise
from olsim.compiler.library.basics import axes_of, integer

_MISFIT = "the subscripts of einsum do not fit its arrays"


def _parsed(subscripts: str, ranks: Sequence[int]) -> tuple[list[str], str]:
    """A letter for each axis of each operand, and of the result. Digits stand for `...`."""
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    if len(terms) != len(ranks) or not set(given + wanted) <= set(string.ascii_letters + ".,"):
        raise WouldRaise(_MISFIT)
    spare = [rank - len(t) + 3 if "..." in t else 0 for t, rank in zip(terms, ranks, strict=True)]
    lead = string.digits[: max(0, *spare)]
    terms = [t.replace("...", lead[len(lead) - n :]) for t, n in zip(terms, spare, strict=True)]
    counts = Counter("".join(terms))
    once = sorted(letter for letter, count in counts.items() if count == 1 and letter.isalpha())
    wanted = wanted.replace("...", lead) if arrow else lead + "".join(once)
    fitting = list(map(len, terms)) == list(ranks) and min(spare) >= 0 and "." not in counts
    if not (fitting and len(set(wanted)) == len(wanted) and set(lead) <= set(wanted) <= {*counts}):
        raise WouldRaise(_MISFIT)
    return terms, wanted


def _contracted(views: Sequence[View], terms: Sequence[str], wanted: str) -> Value:
    extents: dict[str, ir.Reg] = {}
    for term, view in zip(terms, views, strict=True):
        for letter, extent in zip(term, view.shape, strict=True):
            flow.give_up_if(extents.setdefault(letter, extent).ne(extent), _MISFIT)

    def spread(term: str, view: View, letters: str) -> View:
        pairs = list(zip(term, view.strides, strict=True))
        steps = [sum((s for own, s in pairs if own == letter), ir.whole(0)) for letter in letters]
        return view.recut([extents[letter] for letter in letters], steps)

    if len(views) == 1 and len(wanted) == len(extents):
        return spread(terms[0], views[0], wanted).value
    # The innermost loop runs along the rows of the largest array.
    inner = max([*terms, wanted], key=len)[-1]
    letters = "".join(dict.fromkeys(wanted + "".join(terms))).replace(inner, "") + inner
    dtype = casts.supported(np.result_type(*(view.dtype for view in views)))
    factors = [spread(term, view, letters).value for term, view in zip(terms, views, strict=True)]
    product = functools.reduce(lambda a, b: elementwise.apply(np.multiply, [a, b]), factors)
    summed = [axis for axis, letter in enumerate(letters) if letter not in wanted]
    source = elementwise.operand(product, dtype)
    result = reductions.reduced(np.add, source, summed, False) if summed else source.compute()
    left = [letter for letter in letters if letter in wanted]
    return View.of(result).transposed(list(map(left.index, wanted))).value if left else result


def _viewed(operands: Sequence[Value]) -> list[View]:
    arrays = [elementwise.as_array(operand) for operand in operands]
    if not all(isinstance(array.type, Array) for array in arrays):
        raise Unsupported("compiled code contracts arrays only; multiply by a number outside")
    dtype = values.const(np.result_type(*(array.type.dtype for array in arrays)))
    return [View.of(calls.run(np.asarray, array, dtype)) for array in arrays]


@primitive(np.einsum, pure=True)
def _einsum(subscripts: Value, /, *operands: Value, optimize: Value = values.NONE) -> Value:
    views = _viewed(operands)
    text = str(values.known(subscripts, "the subscripts of einsum"))
    return _contracted(views, *_parsed(text, [view.ndim for view in views]))


@primitive(np.tensordot, pure=True)
def _tensordot(a: Value, b: Value, axes: Value = values.const(2)) -> Value:
    left, right = views = _viewed([a, b])
    if axes.tag:
        ours, theirs = (axes_of(n, view.ndim) for n, view in zip(axes.items, views, strict=True))
    else:
        count = integer(axes, "the axes of tensordot")
        ours, theirs = list(range(left.ndim - count, left.ndim)), list(range(count))
    if len(ours) != len(theirs) or min(ours, default=0) < 0 or len(theirs) > right.ndim:
        raise WouldRaise("the axes of tensordot do not fit its arrays")
    first, second = string.ascii_lowercase[: left.ndim], list(string.ascii_uppercase[: right.ndim])
    for own, other in zip(ours, theirs, strict=True):
        second[other] = first[own]
    wanted = [letter for letter in [*first, *second] if (letter in first) != (letter in second)]
    return _contracted(views, [first, "".join(second)], "".join(wanted))
