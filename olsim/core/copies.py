"""A plugin's own copy for one match, with its own random stream."""

import copy
import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import TypeVar

import numpy as np

from olsim.core.parameters import DataSource, parameters_of
from olsim.core.plugin import Plugin, kind_of, settings_of

P = TypeVar("P", bound=Plugin)


def plugins_within(plugin: Plugin) -> Iterator[Plugin]:
    """The plugin, and those that it wraps."""
    yield plugin
    for name in parameters_of(type(plugin)):
        value = getattr(plugin, name, None)
        for inner in value if isinstance(value, list | tuple) else (value,):
            if isinstance(inner, Plugin):
                yield from plugins_within(inner)


def copy_of(plugin: P) -> P:
    """A copy that shares only its data with the original."""
    shared = {
        id(value): value
        for part in plugins_within(plugin)
        for name, parameter in parameters_of(type(part)).items()
        if parameter.annotation == DataSource and (value := getattr(part, name, None)) is not None
    }
    return copy.deepcopy(plugin, shared)


def fresh(plugin: P, *, seed: int, repeat: int) -> P:
    """A copy with its own random streams. It is not yet started."""
    copied = copy_of(plugin)
    for part, owner in streams_within(copied):
        part.rng = stream(seed, repeat, owner)
    return copied


def streams_within(plugin: Plugin) -> Iterator[tuple[Plugin, str]]:
    """Each plugin within one that is not yet started, with the name that seeds its stream."""
    owners: Counter[str] = Counter()
    listed = set(_listed_within(plugin))
    for part in plugins_within(plugin):
        owner = identity(part)
        if id(part) in listed:  # Equal items of a list must not draw the same numbers.
            owners[owner] += 1
            owner += f" {owners[owner]}" * (owners[owner] > 1)
        yield part, owner


def _listed_within(plugin: Plugin) -> Iterator[int]:
    for part in plugins_within(plugin):
        for value in settings_of(part).values():
            for item in value if isinstance(value, list | tuple) else ():
                if isinstance(item, Plugin):
                    yield from map(id, plugins_within(item))


def stream(seed: int, repeat: int, owner: str) -> np.random.Generator:
    """Streams differ by their owner's settings alone, so adding a player changes no other's."""
    entropy = np.frombuffer(entropy_of(seed, repeat, owner), "<u4")
    return np.random.Generator(np.random.PCG64(entropy))


def entropy_of(seed: int, repeat: int, owner: str) -> bytes:
    return hashlib.sha256(f"{seed} {repeat} {owner}".encode(errors="replace")).digest()


def identity(plugin: Plugin) -> str:
    """Its role, kind and settings. Defaults are left out, so that a new parameter moves nothing.

    A plugin with no kind, such as an adapter, goes by its class's name: renaming that class
    changes the numbers that a seed gives.
    """
    parts = [plugin.role, kind_of(plugin)]
    for name, parameter in sorted(parameters_of(type(plugin)).items()):
        value = getattr(plugin, name, None)
        text = _text(value, is_data=parameter.annotation == DataSource)
        if text != _text(parameter.default, is_data=False):
            parts.append(f"{name}={text}")
    return " ".join(parts)


def _text(value: object, *, is_data: bool) -> str:
    if isinstance(value, Plugin):
        return f"({identity(value)})"
    if is_data:
        return "data"  # The same rows get the same shuffle, whatever their file or format.
    if isinstance(value, list | tuple):
        return str([_text(item, is_data=False) for item in value])
    if isinstance(value, int | float) and not isinstance(value, bool):
        return repr(float(value)) if abs(value) < 2**53 else repr(value)
    return repr(value) if value is None or isinstance(value, str | bool) else type(value).__name__
