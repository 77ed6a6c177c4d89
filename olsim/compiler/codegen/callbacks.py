"""Calls from compiled code into Python: of a library's function, or of a player's method.

Arguments and results pass as a message of words in the heap; `runtime.callbacks` is the other side.
Nobody can know a result's type before the call, so the code allows those that it has given so far.
"""

import functools
import pickle
import re
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.sources import package_of
from olsim.compiler.analysis.types import ITEMS, Access, Array, Bound, Const, Layout, Ref, Type
from olsim.compiler.codegen import flow, ir, memory, objects, values
from olsim.compiler.codegen.arrays.elementwise import Expression
from olsim.compiler.codegen.arrays.views import View, packed_strides
from olsim.compiler.codegen.ir import Reg
from olsim.compiler.codegen.program import EACH_PASS, program
from olsim.compiler.codegen.tags import Display, class_of
from olsim.compiler.codegen.values import Unsupported, Value
from olsim.compiler.runtime import heap
from olsim.compiler.runtime.callbacks import MOVES, Callback

# A round may be played twice, so a function must touch nothing but its arguments.
_PURE = re.compile(r"(numpy|scipy|math|statistics)\b(?!.*\b(random|io|_npyio_impl|stats\._qmc)\b)")
_IMPURE = {"dump", "tofile", "fromfile", "resize", "setflags", "seterr", "set_printoptions"}
_DATA, _SHAPE = 0, 2  # words of NumPy's `PyArrayObject`, after Python's own header


def can_call(callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> bool:
    """Whether Python could make this call of a library's function for compiled code."""
    function = callee.tag.function if isinstance(callee.tag, Bound) else callee.type
    if not isinstance(function, Const) or getattr(function.value, "__name__", "") in _IMPURE:
        return False
    thing = function.value
    if isinstance(callee.tag, Bound):
        pure = class_of(cast(types.Struct, callee.type).items[0]) in (
            np.ndarray,
            np.random.Generator,
        )
    else:
        home = getattr(thing, "__module__", None) or ""
        pure = thing is round or isinstance(thing, np.ufunc) or _PURE.match(home) is not None
    given = (Value(function), *arguments, *keywords.values())
    return pure and all(_can_pass(value.type) for value in given)


def _can_pass(whole: Type) -> bool:
    for kind in types.within(whole):
        if isinstance(kind, Ref):
            items = program().shape(kind.key).fields.get(ITEMS)
            if not items or any(isinstance(inner, Ref) for inner in types.within(items)):
                return False
            if not _can_pass(objects.field_type(Value(kind), ITEMS)):
                return False
        elif isinstance(kind, types.Struct):
            plain = isinstance(kind.tag, type) and issubclass(kind.tag, tuple | slice | range)
            if not (plain or isinstance(kind.tag, Display)):
                return False
        elif isinstance(kind, types.Opaque | types.InPython) or (
            isinstance(kind, Const) and not _is_fixed(kind.value)
        ):
            return False
    return True


def _is_fixed(thing: object) -> bool:
    """Whether another process would find the same value, and it runs no code of a plugin's."""
    if isinstance(thing, int | float | str | np.generic | np.dtype | None):
        return True
    try:
        found_again = pickle.loads(pickle.dumps(thing)) is thing
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return found_again and not (package_of(thing) and program().sources.follows(thing))


def _word(number: int) -> Reg:
    return ir.current().heap.plus(8 * number)


def in_c(name: str, result: str, *inputs: Reg) -> Reg:
    """Calls a function of Python's C API."""
    return ir.call_at(result, memory.foreign(("python", name)), *inputs)


def call_back(
    site: str, callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    whole, of_player = program(), isinstance(callee.type, types.InPython)
    given = [value.computed() for value in (callee, *arguments, *keywords.values())]
    parts = [ir.whole(len(whole.callbacks)), *(part for value in given for part in value.parts)]
    if len(parts) > heap.MESSAGE_WORDS or not all(_can_pass(value.type) for value in given[1:]):
        raise Unsupported("it gives Python something other than numbers and arrays")
    results = (*MOVES * of_player, *whole.results.get(site, ()))
    whole.read.add(EACH_PASS)
    whole.callbacks.append(Callback(site, tuple(v.type for v in given), tuple(keywords), results))
    for number, part in enumerate(parts, heap.MESSAGE):
        narrow = part.type not in ("i64", "ptr", "double")
        ir.store(part.to("zext", "i64") if narrow else part, _word(number), "heap")
    lock = in_c("PyGILState_Ensure", "i32")
    answer = in_c("PyObject_CallNoArgs", "ptr", ir.load("ptr", _word(heap.ANSWERER), "heap"))
    with flow.when(answer.eq(ir.NULL), rarely=True):
        in_c("PyErr_Fetch", "void", *(_word(heap.ERROR + number) for number in range(3)))
    in_c("Py_DecRef", "void", answer)
    in_c("PyGILState_Release", "void", lock)
    flow.give_up_if(answer.eq(ir.NULL) if results else ir.TRUE, "its call into Python raises")
    if not results:
        raise values.Unreachable
    arms = [functools.partial(_received, kind, [heap.MESSAGE]) for kind in results]
    return values.cases(ir.load("i64", _word(heap.MESSAGE), "heap"), arms)


def _received(kind: Type, read: list[int]) -> Value:
    """Each number takes a word after those `read`, and so does the address of each array."""
    if isinstance(kind, types.Struct):
        return values.struct(kind.tag, [_received(item, read) for item in kind.items])
    if isinstance(kind, Const):
        return Value(kind)
    read.append(read[-1] + 1)
    if not isinstance(kind, Array):
        return Value(kind, (ir.load(types.slots(kind)[0], _word(read[-1]), "heap"),))
    return Expression.of(view_of(ir.load("ptr", _word(read[-1]), "heap"), kind).value).compute()


def view_of(array: Reg, kind: Array) -> View:
    """Of a contiguous array of Python's."""
    data, extents = (
        ir.load("ptr", array.plus(object.__basicsize__ + 8 * word), "heap")
        for word in (_DATA, _SHAPE)
    )
    shape = [ir.load("i64", extents.plus(8 * axis), "heap") for axis in range(kind.ndim)]
    strides, access = packed_strides(shape, kind.dtype.itemsize), ir.constant("i8", Access.LENT)
    return View(kind.dtype, Layout.CONTIGUOUS, ir.NULL, data, access, shape, strides)
