"""The types of the objects that a loop starts from."""

import enum
from collections.abc import Iterable
from types import FunctionType, MethodType, ModuleType

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.sources import Sources, is_shared
from olsim.compiler.analysis.types import ITEMS, Array, Const, Layout, Opaque, Ref, Shape, Type

LONGEST_TUPLE = 256
SHARED_OBJECTS = Ref("shared", object)


def is_ordinary(cls: type) -> bool:
    """Whether instances keep their attributes in `__dict__`, and read and assign them as usual."""
    frozen = getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
    hooks = {"__getattribute__", "__del__"} | (set() if frozen else {"__setattr__"})
    own = [vars(base) for base in cls.__mro__[:-1]]
    special = any(hooks & space.keys() or space.get("__slots__") for space in own)
    return bool(cls.__dictoffset__) and not special and not issubclass(cls, tuple | list | dict)


def array_type(array: np.ndarray) -> Type:
    flags = array.flags
    if not (array.ndim and flags.aligned and types.is_supported(array.dtype)):
        what = f"an array of {array.dtype}" if array.ndim else "an array of no dimensions"
        return Opaque(what, "use NumPy's default, float64" if array.ndim else "use float()")
    rows = Layout.ROWS if array.strides[-1] == array.itemsize else Layout.STRIDED
    column = array.ndim > 1 and array.shape[-1] == 1
    return Array(array.dtype, array.ndim, Layout.CONTIGUOUS if flags.c_contiguous else rows, column)


class State:
    """`shapes` describes every object and list that the code can reach from `root`.

    Objects are grouped by the path on which they are first met, so the items of a list share one.
    `met` holds the classes and functions among them that `sources` must cover, and `classes` the
    classes of all, even of those that it does not follow.
    """

    def __init__(self, root: object, sources: Sources) -> None:
        self.sources = sources
        self.shapes: dict[str, Shape] = {}
        self.objects: dict[int, tuple[object, Ref, dict[str, object]]] = {}
        self.met: set[type | FunctionType] = set()
        self.classes: set[type] = set()
        self.shared_arrays: list[np.ndarray] = []
        self._sharing = True
        table = {str(number): value for number, value in enumerate(sources.shared)}
        self.shared = self._record(table, SHARED_OBJECTS, table)
        self._sharing = False
        self.root, self.root_object = self.type_of(root, ""), root
        self.shared_table = table

    def type_of(self, value: object, path: str) -> Type:
        if kind := types.scalar_type(value):
            return kind
        cls = type(value)
        if cls is np.ndarray:
            assert isinstance(value, np.ndarray)
            self.shared_arrays += [value] * self._sharing
            return array_type(value)
        if value is None or cls is str:
            return Const(value)
        if id(value) in self.objects:
            return self.objects[id(value)][1]
        if cls is np.random.Generator:
            return Opaque("a module's generator") if self._sharing else types.Rng()
        if isinstance(value, tuple) and (cls is tuple or hasattr(cls, "_fields")):
            if len(value) > LONGEST_TUPLE:
                return Opaque(f"a tuple of more than {LONGEST_TUPLE} items")
            self.met |= {cls} - {tuple}
            return types.Struct(cls, self._each(value, path))
        if isinstance(value, slice | range):
            return types.Struct(cls, self._each((value.start, value.stop, value.step), path))
        if cls is list:
            return self._record(value, Ref(f"{path}:list", list), {ITEMS: value})
        if isinstance(value, np.dtype | np.ufunc | enum.Enum):
            self.met |= {cls} if isinstance(value, enum.Enum) else set()
            return Const(value)
        self.classes.add(cls)
        if not is_shared(value, self.sources):
            return self._constant(value)
        if not is_ordinary(cls) or not self.sources.follows(cls):
            return Opaque(f"a {cls.__name__}")
        self.met.add(cls)
        own = vars(value)
        fields = self.sources.class_data(cls) | {n: own[n] for n in self.sources.used & own.keys()}
        return self._record(value, Ref(f"{path}:{cls.__name__}", cls), dict(sorted(fields.items())))

    def _each(self, items: Iterable[object], path: str) -> tuple[Type, ...]:
        return tuple(self.type_of(item, f"{path}[]") for item in items)

    def _constant(self, value: object) -> Type:
        """A function or a class counts if another process could find it by its name."""
        named = callable(value) and "<" not in getattr(value, "__qualname__", "<")
        owner = getattr(value, "__self__", None)
        if not named or isinstance(value, MethodType) or not isinstance(owner, ModuleType | None):
            return Opaque(
                "a whole number beyond 64 bits"
                if type(value) is int
                else f"a {type(value).__name__}"
            )
        if isinstance(value, FunctionType | type) and self.sources.follows(value):
            self.met.add(value)
        return Const(value)

    def _record(self, owner: object, ref: Ref, fields: dict[str, object]) -> Ref:
        self.objects[id(owner)] = owner, ref, fields
        if ITEMS in fields:
            assert isinstance(owner, list)
            found = {ITEMS: types.join(*dict.fromkeys(self._each(owner, ref.key)))}
        else:
            found = {name: self.type_of(v, f"{ref.key}.{name}") for name, v in fields.items()}
        shape = self.shapes.setdefault(ref.key, Shape(found, shared=self._sharing))
        if shape.fields is not found:
            for name in sorted(shape.fields | found):
                both = (kinds.get(name, types.UNSET) for kinds in (shape.fields, found))
                shape.fields[name] = types.join(*both)
        return ref

    def fits(self, shapes: dict[str, Shape]) -> bool:
        """Whether code that was compiled for those shapes can play from this state."""
        for key, own in self.shapes.items():
            for name in shapes[key].used if key in shapes else ():
                if not types.fits(own.fields.get(name, types.UNSET), shapes[key].fields[name]):
                    return False
            # An attribute of the instance would hide the method that the code calls.
            if key in shapes and own.fields.keys() - shapes[key].fields.keys():
                return False
        return True
