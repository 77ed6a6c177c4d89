"""Attributes and special methods, found in the order that Python finds them."""

import collections
import enum
import functools
import sys
from types import (
    ClassMethodDescriptorType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    ModuleType,
)

import numpy as np

from olsim.compiler.analysis import parts, types
from olsim.compiler.analysis.sources import MISSING, function_in, package_of
from olsim.compiler.analysis.types import Array, Bound, Const, Ref, Scalar
from olsim.compiler.codegen import calls, objects, values
from olsim.compiler.codegen.program import program
from olsim.compiler.codegen.registry import entry_of
from olsim.compiler.codegen.tags import Super, class_of, name_of
from olsim.compiler.codegen.values import Unsupported, Value, WouldRaise

# Their attributes never change, so they can be read while compiling.
_FIXED = (enum.Enum, np.dtype, np.finfo, np.iinfo, type(sys.float_info), str)
FIXED_PACKAGES = {"numpy", "scipy", *sys.stdlib_module_names}
_OF_ARRAYS_TOO = {"dtype", "ndim", "shape", "size", "item", "copy", "astype", "clip", "round"}
_OF_ARRAYS_TOO |= {"sum", "mean", "min", "max", "any", "all"}
# It stands for the `_replace` of every named tuple.
REPLACE = vars(collections.namedtuple("Record", ""))["_replace"]


def member_of(cls: type, name: str, after: type | None = None) -> object:
    bases = cls.__mro__[cls.__mro__.index(after) + 1 :] if after else cls.__mro__
    return next((vars(base)[name] for base in bases if name in vars(base)), MISSING)


def bind(function: object, owner: Value) -> Value:
    return Value(types.Struct(Bound(Const(function)), (owner.type,)), owner.parts, owner.lazy)


def runs_code(owner: Value, name: str) -> bool:
    """Whether reading this attribute may call a plugin's property."""
    members = (member_of(class_of(kind), name) for kind in types.options(owner.type))
    return isinstance(owner.tag, Super) or any(isinstance(m, property) for m in members)


def attribute(owner: Value, name: str) -> Value:
    return values.dispatch(lambda one: _attribute(one, name), [owner])


def _attribute(owner: Value, name: str) -> Value:
    kind, cls = owner.type, class_of(owner.type)
    if isinstance(kind, types.InPython):
        if kind.method:
            raise Unsupported("it looks into a player that runs in Python")
        return Value(types.InPython(kind.number, name))
    if isinstance(kind, Const) and isinstance(kind.value, ModuleType | type):
        return _of_namespace(kind.value, name)
    if isinstance(kind, Const) and isinstance(kind.value, _FIXED):
        if not hasattr(kind.value, name):
            raise WouldRaise(f"{name_of(kind)} has no attribute '{name}'")
        return values.const(getattr(kind.value, name))
    if isinstance(owner.tag, Super):
        instance = owner.items[0]
        found = member_of(class_of(instance.type), name, owner.tag.cls)
        return _of_class(found, instance, name)
    fields = ("start", "stop", "step") if cls in (slice, range) else getattr(cls, "_fields", ())
    if owner.tag and name in fields:
        return owner.items[fields.index(name)]
    numpy_number = isinstance(types.widened(kind), Scalar) and issubclass(cls, np.generic)
    member = member_of(np.ndarray if numpy_number and name in _OF_ARRAYS_TOO else cls, name)
    if not isinstance(kind, Ref) or types.is_list(kind) or hasattr(type(member), "__set__"):
        return _of_class(member, owner, name)
    if member is not MISSING and name not in objects.shape_of(owner).fields:
        return _of_class(member, owner, name)
    field = objects.load(owner, name)
    if types.UNSET not in types.options(field.type):
        return field
    return values.dispatch(
        lambda one: _of_class(member, owner, name) if one.type == types.UNSET else one, [field]
    )


def _of_namespace(space: ModuleType | type, name: str) -> Value:
    found = member_of(space, name) if isinstance(space, type) else getattr(space, name, MISSING)
    if isinstance(found, classmethod):
        return bind(found.__func__, values.const(space))
    if isinstance(found, ClassMethodDescriptorType):
        return bind(found, values.const(space))
    if found is MISSING and not hasattr(space, name):
        raise WouldRaise(f"{space.__name__} has no attribute '{name}'")
    found = found.__func__ if isinstance(found, staticmethod) else found
    settled = program().sources.follows(space) or package_of(space) in FIXED_PACKAGES
    if found is MISSING or not (settled or callable(found) or isinstance(found, ModuleType)):
        raise Unsupported(f"it reads '{name}' of {space.__name__}; keep it on self in start()")
    return objects.global_value(found)


def _of_class(member: object, owner: Value, name: str) -> Value:
    cls = class_of(owner.type)
    if member is MISSING and not hasattr(cls, "__getattr__") and cls is not FunctionType:
        raise WouldRaise(f"{name_of(owner.type)} has no attribute '{name}'")
    if isinstance(member, property) and member.fget:
        return calls.run(member.fget, owner)
    if isinstance(member, staticmethod):
        return values.const(member.__func__)
    if isinstance(member, classmethod):
        return bind(member.__func__, values.const(cls))
    if getattr(member, "__code__", None) is REPLACE.__code__:
        return bind(REPLACE, owner)
    if name == "__class__":
        return values.const(cls)
    if entry_of(member) and isinstance(member, GetSetDescriptorType | MemberDescriptorType):
        return calls.run(member, owner)
    python_can_call = cls in (np.ndarray, np.random.Generator) and callable(member)
    if entry_of(member) or function_in(member) or python_can_call:
        return bind(member, owner)
    if isinstance(member, functools.cached_property):
        raise Unsupported(f"'{name}' is a cached_property; set it in start(), or use @property")
    if member is MISSING or hasattr(type(member), "__get__"):
        what = "an array" if isinstance(owner.type, Array) else name_of(owner.type)
        raise Unsupported(f"compiled code has no '{name}' of {what}; write it another way")
    return objects.global_value(member)


def _takes(kind: types.Type, name: str) -> bool:
    if not isinstance(kind, Ref) or types.is_list(kind):
        return False
    return kind.cls not in parts.TABLES or name in parts.fields_of({})


def assign(owner: Value, name: str, value: Value) -> Value:
    def to(owner: Value) -> Value:
        cls = class_of(owner.type)
        member = member_of(cls, name)
        if isinstance(member, property) and member.fset:
            calls.run(member.fset, owner, value)
        elif getattr(getattr(cls, "__dataclass_params__", None), "frozen", False):
            raise WouldRaise("it assigns to a frozen dataclass")
        elif _takes(owner.type, name) and not hasattr(member, "__set__"):
            objects.store(owner, name, value)
        elif owner.type == types.NONE:
            raise WouldRaise(f"None has no attribute '{name}'")
        else:
            raise Unsupported(f"it assigns to '{name}' of {name_of(owner.type)}; keep it on self")
        return values.NONE

    return values.dispatch(to, [owner])


def special(owner: Value, name: str, *arguments: Value) -> Value | None:
    """The result of a special method, or None if the class has no such method."""
    member = member_of(class_of(owner.type), name)
    if member is MISSING or member is None:
        return None
    if not (entry_of(member) or function_in(member)):
        raise Unsupported(f"compiled code has no {name.strip('_')} for {name_of(owner.type)}")
    return calls.run(member, owner, *arguments)
