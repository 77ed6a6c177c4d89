"""The list of the library calls that compile. Each has a test against the library itself."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import TypeVar, cast

from olsim.compiler.codegen.values import Value

F = TypeVar("F", bound=Callable[..., object])


@dataclass(frozen=True)
class Entry:
    """How a call is compiled: from a Python `function`, or by one that writes LLVM's language.

    A `pure` one changes nothing, so it is evaluated at once if its arguments are constants.
    A `lazy` one takes arrays that are not computed yet, and unions of numbers.
    """

    function: FunctionType
    writes: bool
    pure: bool
    lazy: bool
    signature: inspect.Signature


# By identity, since not all that can be called can be hashed.
_ENTRIES: dict[int, Entry] = {}
CALLS: list[object] = []


def entry_of(callee: object) -> Entry | None:
    return _ENTRIES.get(id(callee))


def _register(
    function: object, calls: tuple[object, ...], writes: bool, pure: bool, lazy: bool
) -> None:
    assert isinstance(function, FunctionType)
    entry = Entry(function, writes, pure, lazy, inspect.signature(function))
    assert not any(map(entry_of, calls)), calls
    _ENTRIES.update({id(call): entry for call in calls or (function,)})
    CALLS.extend(calls)


def compiles(*calls: object, pure: bool = False) -> Callable[[F], F]:
    """Compiles these calls as the decorated function, which is written in the Python that compiles.

    Its parameters are the library's, less those that it does not support.
    """

    def register(function: F) -> F:
        _register(function, calls, False, pure, False)
        return function

    return register


def primitive(
    *calls: object, pure: bool = False, lazy: bool = False
) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    """Compiles these calls by running the decorated function, which writes their code.

    With no calls, it is the function itself that the library's Python may call.
    """

    def register(function: Callable[..., Value]) -> Callable[..., Value]:
        _register(function, calls, True, pure, lazy)
        return function

    return register


def unchecked(function: F) -> F:
    """For a loop of the library whose indices are in range, and whose counters stay small."""
    vars(cast(FunctionType, function))["unchecked"] = True
    return function


def cold(function: F) -> F:
    """For a function of the library that is seldom called."""
    vars(cast(FunctionType, function))["cold"] = True
    return function
