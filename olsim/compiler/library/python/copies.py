"""`copy.copy` and `copy.deepcopy`, of containers and of a plugin's own objects."""

import copy
from collections import deque

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.state import is_ordinary
from olsim.compiler.analysis.types import Array, Const, Ref
from olsim.compiler.codegen import calls, objects, values
from olsim.compiler.codegen.arrays.views import View
from olsim.compiler.codegen.program import program
from olsim.compiler.codegen.registry import compiles, primitive
from olsim.compiler.codegen.tags import name_of
from olsim.compiler.codegen.values import Unsupported, Value
from olsim.compiler.library.basics import has_fixed_length, require


@primitive()
def _is_immutable(x: Value) -> Value:
    return values.const(isinstance(x.type, Const) or values.is_number(x.type))


@primitive()
def _address(x: Value) -> Value:
    pointer = View.of(x).data if isinstance(x.type, Array) else x.reg
    return values.whole(pointer.to("ptrtoint", "i64"))


@primitive()
def _copy_object(x: Value, seen: Value) -> Value:
    """Deeply, unless `seen` is None."""
    kind = x.type
    if not (
        isinstance(kind, Ref) and is_ordinary(kind.cls) and program().sources.can_copy(kind.cls)
    ):
        raise Unsupported(f"it copies {name_of(kind)}; make a new one by calling its class")
    made = objects.new_object(kind.cls)

    def put(name: str, field: Value) -> Value:
        if field.type != types.UNSET:
            with program().within(name):
                field = field if seen.type == types.NONE else calls.run(_deeply, field, seen)
            objects.store(made, name, field)
        return values.NONE

    for name in list(objects.shape_of(x).fields):
        values.dispatch(lambda field, name=name: put(name, field), [objects.load(x, name)])
    return made


@compiles(copy.copy)
def _copy(x: object) -> object:
    if isinstance(x, (np.ndarray, list, dict, set, deque)):
        return x.copy()
    return x if _is_immutable(x) or isinstance(x, tuple) else _copy_object(x, None)


@compiles(copy.deepcopy)
def _deepcopy(x: object) -> object:
    return x.copy() if isinstance(x, np.ndarray) else _deeply(x, [0])


@compiles()
def _deeply(x: object, seen: list[int]) -> object:
    if _is_immutable(x):
        return x
    if type(x) is tuple and has_fixed_length(x):
        return (_deeply(x[0], seen), *_deeply(x[1:], seen)) if len(x) else ()
    if type(x) is list and has_fixed_length(x):
        return list(_deeply(tuple(x), seen))
    if isinstance(x, np.ndarray):
        made = x.copy()
    elif type(x) is list or type(x) is deque:
        items = [_deeply(item, seen) for item in x]
        made = items if type(x) is list else deque(items, x.maxlen)
    elif type(x) is dict:
        made = {_deeply(key, seen): _deeply(value, seen) for key, value in x.items()}
    else:
        made = _copy_object(x, seen)
    require(_address(x) not in seen, "it copies an object that holds one part twice")
    seen.append(_address(x))
    return made
