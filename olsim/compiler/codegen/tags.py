"""What a `Struct` may be besides a tuple, and the Python class that each type stands for."""

from dataclasses import dataclass
from types import CodeType, FunctionType, GeneratorType, MethodType

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.types import (
    Array,
    Bound,
    Closure,
    Const,
    Ref,
    Rng,
    Scalar,
    Struct,
    Type,
)


@dataclass(frozen=True)
class Source:
    """Code, with the function whose globals it reads."""

    code: CodeType
    home: FunctionType

    @classmethod
    def of(cls, function: FunctionType) -> "Source":
        return cls(function.__code__, function)

    @property
    def is_library(self) -> bool:
        return str(self.home.__module__).startswith("olsim.compiler.")


@dataclass(frozen=True)
class Nested:
    """A function made in a round. Its items are its defaults, and the values that it captures."""

    source: Source


@dataclass(frozen=True)
class Suspended:
    """A generator that goes on at `start`. Its items are these `names`, and then its stack."""

    source: Source
    start: int
    names: tuple[str, ...]


@dataclass(frozen=True)
class Stepping:
    """An iterator. `step(*items)` gives the next value and the next iterator, or else None."""

    step: FunctionType


@dataclass(frozen=True)
class Display:
    """A list as it is written, `[a, b]`. It is allocated at `site` only if it is kept."""

    site: str


@dataclass(frozen=True)
class Keywords:
    """A dict with these `names` as its keys. It is allocated at `site` unless `**` spreads it."""

    site: str
    names: tuple[str, ...]


@dataclass(frozen=True)
class Super:
    """`super()` in a method of `cls`."""

    cls: type


_CLASSES: dict[type, type] = {
    Bound: MethodType,
    Nested: FunctionType,
    Closure: FunctionType,
    Keywords: dict,
    Suspended: GeneratorType,
    Stepping: GeneratorType,
    Display: list,
    Super: super,
}


def class_of(kind: Type) -> type:
    match kind:
        case Const():
            return type(kind.value)
        case Scalar():
            return type(kind.dtype.type().item()) if kind.python else kind.dtype.type
        case Array():
            return np.ndarray
        case Struct():
            return kind.tag if isinstance(kind.tag, type) else _CLASSES[type(kind.tag)]
        case Ref():
            return kind.cls
        case Rng():
            return np.random.Generator
    return object


def is_iterator(kind: Type) -> bool:
    return isinstance(kind, Struct) and isinstance(kind.tag, Suspended | Stepping)


def is_sequence(kind: Type) -> bool:
    """Whether this is a tuple or a list as it is written, whose length is part of its type."""
    return isinstance(kind, Struct) and issubclass(class_of(kind), tuple | list)


def has_tag(kind: Type, tags: type | tuple[type, ...]) -> bool:
    return any(isinstance(getattr(inner, "tag", None), tags) for inner in types.within(kind))


def name_of(kind: Type) -> str:
    """In words, for a message."""
    if kind == types.NONE:
        return "None"
    if isinstance(kind, Array):
        return f"a {kind.ndim}-D array of {kind.dtype}"
    return " or ".join(sorted({f"a {class_of(option).__name__}" for option in types.options(kind)}))
