"""An object's `play` method, and all that it calls, as one compiled loop."""

import threading
from collections.abc import Callable
from types import FunctionType
from typing import TYPE_CHECKING

from olsim.compiler.analysis.sources import Sources, package_of
from olsim.compiler.analysis.state import State
from olsim.compiler.refusals import Blocker, CannotCompile, Disagreement
from olsim.compiler.runtime.heap import Heap
from olsim.compiler.runtime.packing import Image

if TYPE_CHECKING:
    from olsim.compiler.runtime.machine import Executable

_SOURCES: dict[tuple[frozenset[type | FunctionType], frozenset[str]], Sources] = {}
_LATEST: dict[type, Sources] = {}
# By the fingerprint of their code, and then by their keys in the cache.
_LOADED: dict[str, dict[str, "Executable | CannotCompile"]] = {}
_COMPILING = threading.Lock()


def _state_of(root: object, plugin_base: type) -> State:
    """Grows the set of classes and the set of names in turn, until neither adds to the other."""
    # Most matches have the classes of the one before, and finding them anew is slow.
    latest = _LATEST.get(type(root))
    if latest is not None and latest.is_current():
        state = State(root, latest)
        if (state.met, _packages(state, plugin_base)) == (latest.roots, latest.packages):
            return state
    roots, packages = frozenset[type | FunctionType]([type(root)]), frozenset(["olsim"])
    while True:
        sources = _SOURCES.get((roots, packages))
        if sources is None or not sources.is_current():
            sources = _SOURCES[roots, packages] = Sources(roots, "play", packages)
        state = State(root, sources)
        found = roots | state.met, packages | _packages(state, plugin_base)
        if found == (roots, packages):
            _LATEST[type(root)] = sources
            return state
        roots, packages = found


def _packages(state: State, plugin_base: type) -> set[str]:
    """Those of the plugins. An installed plugin's is followed, as a plugin's file is."""
    bases = {base for cls in state.classes for base in cls.__mro__}
    return {"olsim", *(package_of(base) for base in bases if issubclass(base, plugin_base))}


class Loop:
    """Plays rounds on a copy of the objects' numbers and lists, until `unpack` hands them back.

    `announce` is called first if the machine code has to be made. Raises CannotCompile.
    """

    def __init__(self, root: object, plugin_base: type, announce: Callable[[], None]) -> None:
        self._state = state = _state_of(root, plugin_base)
        self.packages, self.shares_objects = state.sources.packages, bool(state.sources.shared)
        with _COMPILING:
            self._key, found = self._find(announce)
        if isinstance(found, CannotCompile):
            raise CannotCompile(*found.blockers)
        self._enter, self.code = found, found.code
        if self.code.disagreement:
            raise Disagreement(self.code.disagreement)
        self.image = Image(state, self.code.shapes)
        self.heap = Heap(self.image.shared, found.foreign.ctypes.data)

    def _find(self, announce: Callable[[], None]) -> tuple[str, "Executable | CannotCompile"]:
        """Any code will do whose types hold this state's, so a resumed match compiles nothing."""
        state, sources = self._state, self._state.sources
        loaded = _LOADED.setdefault(sources.fingerprint, {})
        for key, found in loaded.items():
            if not isinstance(found, CannotCompile) and state.fits(found.code.shapes):
                return key, found
        from olsim.compiler.runtime import cache
        from olsim.compiler.runtime.machine import Executable, MachineCode

        key = cache.key_of(state)
        if key in loaded:
            return key, loaded[key]
        for other in cache.keys_for(sources):
            result = None if other in loaded else cache.load(other, sources)
            if result and (
                other == key or (isinstance(result, MachineCode) and state.fits(result.shapes))
            ):
                key = other
                break
        else:
            announce()
            with cache.turn_to_make(key):
                if (result := cache.load(key, sources)) is None:
                    from olsim.compiler.codegen.build import build

                    try:
                        result = build(state, sources)
                    except CannotCompile as refusal:
                        result = refusal
                    cache.save(key, result, sources)
        loaded[key] = result if isinstance(result, CannotCompile) else Executable(result)
        return key, loaded[key]

    def remember(self, checked_rounds: int, disagreement: Blocker | None) -> None:
        """Keeps with the machine code how it compared with Python."""
        from olsim.compiler.runtime import cache

        self.code.checked_rounds, self.code.disagreement = checked_rounds, disagreement
        cache.save(self._key, self.code, self._state.sources)

    def play(self, first: int, last: int) -> int:
        return self._enter(self.heap.address, self.image.root, first, last)

    def read(self, name: str) -> object:
        """An attribute of the root, as it is now."""
        return self.image.read(name)

    def unpack(self) -> None:
        self.image.unpack()
