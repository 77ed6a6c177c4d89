"""A state as a value, which can be compared, hashed and made into new objects.

Two learners whose frozen states are equal play alike from then on.
"""

import itertools
import types
import weakref
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from olsim.engine.state.walker import Loader, Node, Unsavable, Walker
from olsim.littlestone.search import TreeSearch
from olsim.littlestone.version_space import VersionSpace, essence_of, space_from


@dataclass(eq=False)
class _ByIdentity:
    thing: object


class Freezer(Walker):
    """Freezes states. The `shared` objects, classes and functions are kept by reference."""

    def __init__(self, shared: Iterable[object] = ()) -> None:
        self.shared = {id(thing): ("shared", _ByIdentity(thing)) for thing in shared}
        # Version spaces made apart from one table are the same, so they are given one search.
        self._by_table: dict[object, TreeSearch] = {}
        self._searches = weakref.WeakKeyDictionary[TreeSearch, TreeSearch]()
        self._lambdas: dict[types.CodeType, types.FunctionType] = {}

    def freeze(self, root: object) -> Node:
        frozen = self.walk(root)
        views = [array for array in self.arrays if array.base is not None]
        for view, other in itertools.product(views, self.arrays) if views else ():
            changing = view.flags.writeable or other.flags.writeable
            if view is not other and changing and np.may_share_memory(view, other):
                raise Unsavable("two arrays that share memory")
        return frozen

    def reference(self, value: object) -> Node:
        if isinstance(value, (type, types.ModuleType)):
            return "constant", value
        return self.shared.get(id(value))

    def special(self, value: object, place: int) -> Node:
        if type(value) is VersionSpace:
            search, *rest = essence_of(value)
            if search not in self._searches:
                table = search.columns.shape, search.columns.tobytes(), rest[0]
                self._searches[search] = self._by_table.setdefault(table, search)
            self.size += len(rest[-1])
            return "space", place, (self._searches[search], *rest)
        if type(value) is np.ndarray and not value.dtype.hasobject:
            self.arrays.append(value)
            self.size += value.nbytes
            return "array", place, value.dtype, value.shape, value.flags.writeable, value.tobytes()
        if type(value) is types.FunctionType:
            local = "<locals>" in value.__qualname__
            if value.__closure__ or (local and (value.__defaults__ or value.__kwdefaults__)):
                raise Unsavable(f"the closure '{value.__name__}'")
            same = self._lambdas.setdefault(value.__code__, value) if local else value
            return "function", place, same
        return None

    def maker(self, make: object, value: object) -> Node:
        return "constant", make

    def singleton(self, value: object) -> Node:
        del self._seen[id(value)]
        return "constant", value


def thaw(frozen: Node) -> object:
    """A new object in a frozen state."""
    return _Thawer().value(frozen)


class _Thawer(Loader):
    def load_shared(self, old: object, holder: _ByIdentity) -> object:
        return holder.thing

    def load_constant(self, old: object, value: object) -> object:
        return value

    def load_function(self, old: object, place: int, function: types.FunctionType) -> object:
        return self.made.setdefault(place, function)

    def load_space(self, old: object, place: int, essence: tuple[object, ...]) -> object:
        return self.made.setdefault(place, space_from(essence))

    def load_array(
        self,
        old: object,
        place: int,
        dtype: np.dtype,
        shape: tuple[int, ...],
        writeable: bool,
        data: bytes,
    ) -> np.ndarray:
        array = self.made[place] = np.frombuffer(data, dtype).reshape(shape).copy()
        array.flags.writeable = writeable
        return array
