"""Expressions on arrays, which are computed in one loop when their result is needed.

Every operation rounds as NumPy's does; only `exp`, `log` and powers may differ, in the last place.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.types import FLOAT64, INT64, Array, Layout, Scalar, Type
from olsim.compiler.codegen import calls, casts, flow, ir, values
from olsim.compiler.codegen.arrays import kernels, lanes
from olsim.compiler.codegen.arrays.kernels import Kernel
from olsim.compiler.codegen.arrays.views import View, each_index, new_array
from olsim.compiler.codegen.ir import Reg
from olsim.compiler.codegen.program import program
from olsim.compiler.codegen.registry import cold
from olsim.compiler.codegen.tags import class_of, is_sequence, name_of
from olsim.compiler.codegen.values import Unsupported, Value, WouldRaise
from olsim.compiler.refusals import MISFIT


def _first(loaded: Sequence[Reg], count: int) -> Reg:
    return loaded[0]


@dataclass(frozen=True)
class Expression:
    """`items(loaded, count)` gives so many values, from as many items of each of the `views`."""

    dtype: np.dtype
    shape: Sequence[Reg]
    views: Sequence[View]
    items: Callable[[Sequence[Reg], int], Reg]

    @classmethod
    def of(cls, array: Value) -> "Expression":
        if array.lazy:
            return array.lazy
        view = View.of(array)
        return cls(view.dtype, view.shape, [view], _first)

    @classmethod
    def constant(cls, number: Reg, dtype: np.dtype) -> "Expression":
        return cls(dtype, [], [], lambda loaded, count: lanes.spread(number, count))

    @property
    def value(self) -> Value:
        """A lazy array, or a number if there is no array in it."""
        if not self.shape:
            return Value(Scalar(self.dtype), (self.items([], 1),))
        kind = Array(self.dtype, len(self.shape), column=self.shape[-1].known == 1)
        return Value(kind, tuple(view.owner for view in self.views), self)

    @property
    def is_wide(self) -> bool:
        """Whether it is worth the code for whole registers."""
        return FLOAT64 in (self.dtype, *(view.dtype for view in self.views))

    def mapped(self, kernel: Kernel, dtype: np.dtype) -> "Expression":
        items = self.items
        return Expression(dtype, self.shape, self.views, lambda *at: kernel(items(*at)))

    def astype(self, dtype: np.dtype) -> "Expression":
        return self.mapped(lambda items: casts.cast(items, self.dtype, dtype), dtype)

    def stretched(self, length: Reg) -> "Expression":
        """With a last axis of that length, if it turns out to have length 1."""
        if not self.shape or self.shape[-1].known == 1 or self.shape[-1].name == length.name:
            return self
        single = self.shape[-1].eq(1)
        last = ir.select(single, length, self.shape[-1])

        def spread(view: View) -> View:
            stride = ir.select(single, ir.whole(0), view.strides[-1])
            return view.recut([*view.shape[:-1], last], [*view.strides[:-1], stride])

        views = [view if view.is_column else spread(view) for view in self.views]
        return Expression(self.dtype, [*self.shape[:-1], last], views, self.items)

    def compute(self) -> Value:
        target = new_array(self.shape, self.dtype)
        self.fill(target)
        return target.value

    def fill(self, target: View) -> None:
        """Writes the values to an array of their type, which they broadcast to."""
        with rows(target.shape, [target, *self.views], flat=True) as (row, *sources):

            def step(piece: lanes.Piece) -> None:
                piece.store(row, self.at(piece, sources))

            lanes.sweep(row.shape[0], step, wide=self.is_wide)

    def at(self, piece: lanes.Piece, sources: Sequence[View]) -> Reg:
        return self.items([piece.load(source) for source in sources], piece.count)


@contextlib.contextmanager
def rows(shape: Sequence[Reg], views: Sequence[View], *, flat: bool) -> Iterator[list[View]]:
    """A loop over the rows of that shape, giving each view's. With `flat`, alike arrays are one."""
    names = [extent.name for extent in shape]
    alike = all([extent.name for extent in view.shape] == names for view in views)
    if flat and alike and all(view.layout == Layout.CONTIGUOUS for view in views):
        yield [v.recut([v.size], v.strides[-1:], Layout.CONTIGUOUS) for v in views]
        return
    spread = [view.broadcast([*shape[:-1], view.shape[-1]]) for view in views]
    with each_index(shape[:-1]) as index:
        yield [
            dataclasses.replace(v.recut(v.shape[-1:], v.strides[-1:]), data=v.address(index))
            for v in spread
        ]


def common_shape(one: Sequence[Reg], other: Sequence[Reg]) -> list[Reg]:
    """By NumPy's broadcasting. A last axis stretches only if it is known to have length 1."""
    one, other = sorted((one, other), key=len)
    shape = list(other)
    for axis in range(-len(one), 0):
        a, b = one[axis], other[axis]
        if a.name == b.name or a.known == 1:
            continue
        if b.known == 1:
            shape[axis] = a
        elif axis == -1:
            flow.give_up_if(a.ne(b), MISFIT)
        else:
            flow.give_up_if(a.ne(b) & a.ne(1) & b.ne(1), MISFIT)
            shape[axis] = ir.select(a.eq(1), b, a)
    return shape


def require_shape(shape: Sequence[Reg], target: Sequence[Reg], *, anywhere: bool = False) -> None:
    """That `shape` broadcasts to `target`. If `anywhere`, its last axis may stretch at run time."""
    if len(shape) > len(target):
        raise Unsupported("it assigns an array to one of fewer dimensions")
    for axis in range(-len(shape), 0):
        a, b = shape[axis], target[axis]
        if a.name != b.name and a.known != 1:
            flow.give_up_if(a.ne(b) & (a.ne(1) if axis < -1 or anywhere else ir.TRUE), MISFIT)


def _stretches() -> bool:
    """That makes loops slower, so a plugin's lines get it only once one of them has needed it."""
    return MISFIT in program().results and bool(ir.current().place)


def combined(kernel: Kernel, operands: Sequence[Expression], dtype: np.dtype) -> Expression:
    if _stretches() and (lengths := [one.shape[-1] for one in operands if one.shape]):
        longest = functools.reduce(lambda a, b: ir.select(a.eq(1), b, a), lengths)
        operands = [operand.stretched(longest) for operand in operands]
    shape: Sequence[Reg] = []
    for operand in operands:
        shape = common_shape(shape, operand.shape)

    def is_repeated(operand: Expression) -> bool:
        own = operand.shape
        return bool(own) and (len(own) < len(shape) or (own[-1].known == 1 != shape[-1].known))

    # What would be computed anew for each row is computed once.
    operands = [
        Expression.of(operand.compute())
        if is_repeated(operand) and operand.items is not _first
        else operand
        for operand in operands
    ]

    def items(loaded: Sequence[Reg], count: int) -> Reg:
        results, rest = [], list(loaded)
        for operand in operands:
            own, rest = rest[: len(operand.views)], rest[len(operand.views) :]
            results.append(operand.items(own, count))
        return kernel(*results)

    return Expression(dtype, shape, [view for o in operands for view in o.views], items)


def as_array(value: Value) -> Value:
    """A list, a tuple or a range as NumPy would take it. Anything else stays as it is."""
    listed = types.is_list(value.type)
    if hasattr(class_of(value.type), "__array_ufunc__") and not isinstance(value.type, Array):
        raise Unsupported(f"it gives {name_of(value.type)} to NumPy")
    return (
        calls.run(np.array, value)
        if listed or is_sequence(value.type) or value.tag is range
        else value
    )


def weak_dtype(kind: Type) -> np.dtype | type:
    """As NumPy's promotion sees a type. A Python number yields to the other operands."""
    if isinstance(kind, Array):
        return kind.dtype
    if class_of(kind) in (int, float):
        return class_of(kind)
    if number := values.number_type(kind):
        return number.dtype
    problem = WouldRaise if kind == types.NONE else Unsupported
    raise problem(f"it computes with {name_of(kind)}")


def operand(value: Value, dtype: np.dtype, *, wraps: bool = False) -> Expression:
    if isinstance(value.type, Array):
        expression = Expression.of(value)
        return expression if expression.dtype == dtype else expression.astype(dtype)
    return Expression.constant(casts.as_dtype(value, dtype, wraps=wraps), dtype)


def promoting(
    resolve: Callable[..., Sequence[np.dtype]],
    write: Callable[[Sequence[np.dtype], Sequence[Value]], Value],
    given: Sequence[Value],
) -> Value:
    """Calls `write` with the types that `resolve` gives for the operands' weak ones.

    A union of numbers is split only if its options lead to different types.
    """
    given = [as_array(value) for value in given]
    if any(isinstance(v.type, types.Union) and not values.is_number(v.type) for v in given):
        computed = [value.computed() for value in given]
        return values.dispatch(lambda *v: promoting(resolve, write, v), computed, values.is_number)
    combinations: list[tuple[np.dtype | type, ...]] = [()]
    for value in given:
        weak = dict.fromkeys(map(weak_dtype, types.options(value.type)))
        combinations = [(*earlier, dtype) for earlier in combinations for dtype in weak]
    found = set()
    for combination in combinations:
        try:
            found.add(tuple(resolve(*combination)))
        except TypeError:
            if len(combinations) == 1:
                raise WouldRaise("NumPy has no such operation on these types") from None
            found.add(())
    if len(found) == 1 and (dtypes := found.pop()):
        return write([casts.supported(dtype) for dtype in dtypes], given)
    return values.dispatch(lambda *split: promoting(resolve, write, split), given)


def result_dtype(*weak: np.dtype | type) -> np.dtype:
    return np.result_type(*(dtype() if isinstance(dtype, type) else dtype for dtype in weak))


def apply(ufunc: np.ufunc, given: Sequence[Value]) -> Value:
    def resolve(*weak: np.dtype | type) -> Sequence[np.dtype]:
        # NumPy compares a Python int by its value, whatever the other side's range.
        if all(isinstance(dtype, type) for dtype in weak) or ufunc in kernels.COMPARISONS:
            weak = tuple({int: INT64, float: FLOAT64}.get(dtype, dtype) for dtype in weak)  # type: ignore[arg-type]
        return ufunc.resolve_dtypes((*weak, None))

    def write(dtypes: Sequence[np.dtype], given: Sequence[Value]) -> Value:
        single = not any(isinstance(value.type, Array) for value in given)
        kernel = kernels.kernel_of(ufunc, dtypes, single=single)
        if kernel is None:
            raise Unsupported(f"compiled code has no '{ufunc.__name__}' for {dtypes[0]}")
        return combined(kernel, list(map(operand, given, dtypes)), dtypes[-1]).value

    return promoting(resolve, write, given)


@cold
def _copy(array: np.ndarray) -> np.ndarray:
    return array.copy()


def apart_from(target: View, source: View, *, in_step: bool) -> View:
    """The source, copied if writing the target could change it before it is read.

    `in_step` says that each item is read just before the one with its index is written.
    """
    names = [[part.name for part in view.value.parts[1:]] for view in (target, source)]
    if in_step and names[0] == names[1]:
        return source
    clash = target.overlaps(source)
    if (
        in_step
        and target.ndim == source.ndim == 1
        and target.dtype == source.dtype
        and not source.is_column
    ):
        clash &= target.data.ne(source.data) | target.strides[0].ne(source.strides[0])
    safe = values.either(clash, lambda: calls.run(_copy, source.value), lambda: source.value)
    return dataclasses.replace(View.of(safe), shape=source.shape)


def assign(target: View, value: Value) -> None:
    """`target[...] = value`, as if every item had been computed first."""
    target.require_writable()
    source = operand(value, target.dtype)
    source = source.stretched(target.shape[-1]) if _stretches() else source
    require_shape(source.shape, target.shape)
    views = [apart_from(target, view, in_step=True) for view in source.views]
    dataclasses.replace(source, views=views).fill(target)


def write_result(target: Value, result: Value) -> Value:
    """As `out=` and `+=` do."""
    view, kind = View.of(target), result.type
    assert isinstance(kind, Array | Scalar)
    if not np.can_cast(kind.dtype, view.dtype, "same_kind"):
        raise WouldRaise(f"it writes {kind.dtype} into an array of {view.dtype}")
    assign(
        view, result if isinstance(kind, Array) else operand(result, view.dtype, wraps=True).value
    )
    return target
