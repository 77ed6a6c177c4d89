"""What each of NumPy's ufuncs does to one number, or to a register of them.

Those that matter for speed are written here. All others call NumPy's own inner loop.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from olsim.compiler.codegen import flow, ir, memory
from olsim.compiler.codegen.arrays import lanes, vector_math
from olsim.compiler.codegen.arrays.views import load_items, store_items
from olsim.compiler.codegen.casts import exact_whole
from olsim.compiler.codegen.ir import Reg, select

Kernel = Callable[..., Reg]


def _llvm(name: str) -> Kernel:
    return lambda *operands: ir.intrinsic(name, *operands)


def _same(a: Reg) -> Reg:
    return a


def _extreme(relation: str) -> Kernel:
    return lambda a, b: select(a.order(relation, b) | a.compare("uno", a), a, b)


def _sign(a: Reg) -> Reg:
    return select(a > 0, a.like(1), select(a < 0, a.like(-1), a + 0))


def _shift(name: str) -> Kernel:
    def shift(a: Reg, count: Reg) -> Reg:
        bits = int(a.element[1:])
        beyond = a.op("ashr", bits - 1) if name == "ashr" else a.like(0)
        return select(count.compare("ult", bits), a.op(name, count), beyond)

    return shift


def floor_divided(a: Reg, b: Reg) -> tuple[Reg, Reg]:
    """The quotient and remainder of signed numbers, which NumPy makes 0 for a divisor of 0."""
    odd = b.eq(0) | b.eq(-1)
    safe = select(odd, b.like(1), b)
    quotient, rest = a.op("sdiv", safe), a.op("srem", safe)
    low = rest.ne(0) & ((rest ^ b) < 0)
    return select(odd, a * b, quotient - low.to("zext", a.element)), select(low, rest + b, rest)


def _whole_power(base: Reg, exponent: Reg) -> Reg:
    flow.give_up_if(exponent < 0, "a whole number has a negative power; use 2.0 ** -t")
    result, square = flow.Variable(base.like(1)), flow.Variable(base)
    bits = ir.whole(64) - ir.intrinsic("ctlz", exponent.to("zext", "i64"), ir.FALSE)
    with flow.loop(bits) as bit:
        is_set = exponent.to("zext", "i64").op("lshr", bit).to("trunc", "i1")
        result.set(select(is_set, result.get() * square.get(), result.get()))
        square.set(square.get() * square.get())
    return result.get()


def _relation(name: str) -> dict[str, Kernel]:
    return {"if": lambda a, b: a.order(name, b), "bu": lambda a, b: a.compare(f"u{name}", b)}


def _size(a: Reg) -> Reg:
    return ir.intrinsic("fabs", a)


# By the kinds of the operands: "b" for truth values, "i" and "u" for whole numbers, "f" for floats.
KERNELS: dict[np.ufunc, dict[str, Kernel]] = {
    np.add: {"b": Reg.__or__, "iuf": Reg.__add__},
    np.subtract: {"iuf": Reg.__sub__},
    np.multiply: {"b": Reg.__and__, "iuf": Reg.__mul__},
    np.divide: {"f": Reg.__truediv__},
    np.floor_divide: {"i": lambda a, b: floor_divided(a, b)[0]},
    np.remainder: {"i": lambda a, b: floor_divided(a, b)[1]},
    np.power: {"f": _llvm("pow"), "iu": _whole_power},
    np.negative: {"iuf": Reg.__neg__},
    np.positive: {"iuf": _same},
    np.absolute: {"f": _size, "i": lambda a: select(a < 0, -a, a), "bu": _same},
    np.fabs: {"f": _size},
    np.sign: {"if": _sign},
    np.square: {"iuf": lambda a: a * a},
    np.sqrt: {"f": _llvm("sqrt")},
    np.reciprocal: {"f": lambda a: a.like(1.0) / a},
    np.exp: {"f": vector_math.exp},
    np.log: {"f": vector_math.log},
    np.log1p: {"f": vector_math.log1p},
    np.floor: {"f": _llvm("floor"), "biu": _same},
    np.ceil: {"f": _llvm("ceil"), "biu": _same},
    np.trunc: {"f": _llvm("trunc"), "biu": _same},
    np.rint: {"f": _llvm("rint")},
    np.copysign: {"f": _llvm("copysign")},
    np.maximum: {"f": _extreme("gt"), "i": _llvm("smax"), "bu": _llvm("umax")},
    np.minimum: {"f": _extreme("lt"), "i": _llvm("smin"), "bu": _llvm("umin")},
    np.isnan: {"f": lambda a: a.compare("uno", a), "biu": lambda a: a.ne(a)},
    np.isinf: {"f": lambda a: _size(a).eq(math.inf), "biu": lambda a: a.ne(a)},
    np.isfinite: {"f": lambda a: _size(a) < math.inf, "biu": lambda a: a.eq(a)},
    np.equal: {"biuf": Reg.eq},
    np.not_equal: {"biuf": Reg.ne},
    np.less: _relation("lt"),
    np.less_equal: _relation("le"),
    np.greater: _relation("gt"),
    np.greater_equal: _relation("ge"),
    np.logical_and: {"biuf": lambda a, b: a.ne(0) & b.ne(0)},
    np.logical_or: {"biuf": lambda a, b: a.ne(0) | b.ne(0)},
    np.logical_xor: {"biuf": lambda a, b: a.ne(0) ^ b.ne(0)},
    np.logical_not: {"biuf": lambda a: a.eq(0)},
    np.bitwise_and: {"biu": Reg.__and__},
    np.bitwise_or: {"biu": Reg.__or__},
    np.bitwise_xor: {"biu": Reg.__xor__},
    np.invert: {"biu": Reg.__invert__},
    np.left_shift: {"iu": _shift("shl")},
    np.right_shift: {"i": _shift("ashr"), "u": _shift("lshr")},
}
# A single number is quicker through libm, and that is also what NumPy calls for it.
_FOR_ONE: dict[np.ufunc, Kernel] = {np.exp: _llvm("exp"), np.log: _llvm("log")}
COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
# The module in which each of the other ufuncs is found again, when a loop is loaded.
HOMES: dict[np.ufunc, str] = {}


def call_loop(ufunc: np.ufunc, signature: str, data: Sequence[Reg], *tables: Sequence[Reg]) -> None:
    """Runs an inner loop of NumPy's on these pointers, with its extents and its steps."""
    addresses = []
    for table in (data, *tables):
        addresses.append(ir.stack_space(f"[{len(table)} x i64]"))
        for number, word in enumerate(table):
            ir.store(word, addresses[-1].plus(8 * number), "items")
    name = HOMES.get(ufunc, "numpy"), ufunc.__name__, signature
    function, extra = memory.foreign(("loop", *name)), memory.foreign(("loop data", *name))
    ir.call_at("void", function, *addresses, extra, memory="items")


def signature_of(ufunc: np.ufunc, dtypes: Sequence[np.dtype]) -> str | None:
    """Such as "dd->d". On some systems two letters stand for one type."""
    fitting = (s for s in ufunc.types if list(map(np.dtype, s.replace("->", ""))) == list(dtypes))
    return next(fitting, None)


def _through_numpy(ufunc: np.ufunc, dtypes: Sequence[np.dtype], signature: str) -> Kernel:
    def kernel(*operands: Reg) -> Reg:
        count = operands[0].lanes
        places = [ir.stack_space(f"[{count + 8} x i64]") for _ in dtypes]
        for operand, place in zip(operands, places, strict=False):
            store_items(operand, place)
        steps = [ir.whole(dtype.itemsize) for dtype in dtypes]
        call_loop(ufunc, signature, places, [ir.whole(count)], steps)
        return load_items(dtypes[-1], places[-1], count)

    return kernel


def kernel_of(ufunc: np.ufunc, dtypes: Sequence[np.dtype], *, single: bool) -> Kernel | None:
    """For the loop on these `dtypes`, the last being the result's. A `single` one has no array."""
    kinds = {dtype.kind for dtype in dtypes[:-1]}
    if ufunc in COMPARISONS and kinds == {"i", "u"}:
        compare = next(k for key, k in KERNELS[ufunc].items() if "i" in key)
        return lambda a, b: compare(exact_whole(a, dtypes[0]), exact_whole(b, dtypes[1]))
    if single and ufunc in _FOR_ONE:
        return _FOR_ONE[ufunc]
    for key, kernel in KERNELS.get(ufunc, {}).items():
        if len(kinds) == 1 and kinds <= set(key):
            return _lane_by_lane(kernel) if kernel is _whole_power else kernel
    signature = signature_of(ufunc, dtypes)
    return _through_numpy(ufunc, dtypes, signature) if signature else None


def _lane_by_lane(kernel: Kernel) -> Kernel:
    def each(*operands: Reg) -> Reg:
        rows = ([lanes.lane(a, number) for a in operands] for number in range(operands[0].lanes))
        return lanes.gathered([kernel(*row) for row in rows])

    return each
