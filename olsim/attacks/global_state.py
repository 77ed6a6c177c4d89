"""Notices state that a learner keeps outside its own attributes, where no copy of it reaches."""

import random
import types
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from olsim.compiler.analysis.sources import (
    cell_value,
    function_in,
    is_library,
    names_in,
    package_of,
)
from olsim.core.plugin import Plugin
from olsim.engine.state import Unsavable
from olsim.engine.state.frozen import Freezer

Code = type | types.FunctionType


class GlobalStateMonitor:
    """Watches the class attributes, globals, closures and defaults that plugins' code reaches."""

    def __init__(self, parts: Sequence[Plugin]) -> None:
        self._packages = {package_of(type(part)) for part in parts} - {"olsim"}
        self._freezer, self._classes = Freezer(), [type(part) for part in parts]
        self._before = self._read()

    def change(self) -> str | None:
        """What has changed since it was made, if anything."""
        now = self._read()
        return next((name for name in now if now[name] != self._before.get(name)), None)

    def _read(self) -> dict[str, object]:
        found: dict[str, object] = {
            "NumPy's global generator": self._frozen(np.random.get_state()),  # noqa: NPY002
            "Python's global generator": random.getstate(),
        }
        pending: list[Code] = list(self._classes)
        seen = set(map(id, pending))
        while pending:
            for name, value in _reached_from(pending.pop()):
                thing = function_in(getattr(value, "__wrapped__", value)) or value
                if not isinstance(thing, type | types.FunctionType):
                    found[f"'{name}'"] = self._frozen(value)
                    thing = type(value)
                if id(thing) not in seen and self._is_own(thing):
                    seen.add(id(thing))
                    pending.append(thing)
        return found

    def _is_own(self, thing: Code) -> bool:
        package = package_of(thing)
        return package in self._packages or (package != "olsim" and not is_library(package))

    def _frozen(self, value: object) -> object:
        if isinstance(value, types.GeneratorType):
            frame = getattr(value, "gi_frame", None)
            return frame and (frame.f_lasti, repr(frame.f_locals))
        try:
            return self._freezer.freeze(value)
        except Unsavable:
            return id(value)


def _reached_from(thing: Code) -> Iterator[tuple[str, object]]:
    owner = thing.__qualname__
    yield from _named(owner, {n: v for n, v in vars(thing).items() if not _is_pythons(n, v)})
    if isinstance(thing, type):
        yield from ((base.__qualname__, base) for base in thing.__bases__)
        return
    names, space = names_in(thing.__code__), thing.__globals__
    for name in sorted(names["globals"] & space.keys()):
        yield f"{thing.__module__}.{name}", space[name]
        if isinstance(module := space[name], types.ModuleType) and not is_library(
            package_of(module)
        ):
            used = sorted(names["used"] & vars(module).keys())
            yield from _named(name, {key: vars(module)[key] for key in used})
    cells = map(cell_value, thing.__closure__ or ())
    yield from _named(owner, dict(zip(thing.__code__.co_freevars, cells, strict=True)))
    yield f"the defaults of {owner}", (thing.__defaults__, thing.__kwdefaults__)


def _named(owner: str, values: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    return ((f"{owner}.{name}", value) for name, value in values.items())


def _is_pythons(name: str, value: object) -> bool:
    return name.startswith(("__", "_abc_")) and not isinstance(value, types.FunctionType)
