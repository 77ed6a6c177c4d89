"""Makes plugins from their tables."""

import copy
import difflib
import os
import types
import typing
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from olsim.core.parameters import REQUIRED, DataSource, Parameter, checked_values, parameters_of
from olsim.core.plugin import Plugin, kind_of, settings_of
from olsim.errors import InputError
from olsim.games.rules import Rules
from olsim.paths import expanded, is_aliased
from olsim.registry.catalogue import Catalogue, place_of
from olsim.scenario.document import Document
from olsim.scenario.keys import as_table, kind_in

_NEEDED_METHODS = {
    "learner": ("predict", "update"),
    "adversary": ("respond",),
    "loss": ("value", "slope"),
    "domain": ("project", "contains", "minimise_linear"),
}
_PACKAGED = ("sklearn:", "openml:")
MOST_WRAPPERS = 8


@contextmanager
def under(*prefix: str | int) -> Iterator[None]:
    """Errors raised inside concern this table, unless they already name the game's."""
    try:
        yield
    except InputError as error:
        raise (error if error.key[:1] == ("game",) else error.under(*prefix)) from None


class Builder:
    """With `rules`, the players that it makes are fit for that game."""

    def __init__(
        self, document: Document, catalogue: Catalogue, rules: Rules | None = None
    ) -> None:
        self.document, self.catalogue, self.rules = document, catalogue, rules
        self._depth = 0

    def build(self, role: str, spec: Any) -> Any:
        if self._depth > MOST_WRAPPERS:
            raise InputError(
                f"This {role} lies within more than {MOST_WRAPPERS} wrappers, which is the limit. "
                "Nest fewer."
            )
        self._depth += 1
        try:
            return self._build(role, spec)
        finally:
            self._depth -= 1

    def _build(self, role: str, spec: Any) -> Any:
        table = as_table(spec)
        if "kind" not in table:
            refuse_misspelt_kind(table)
            raise InputError(f"The {role} needs a 'kind'. `olsim list` shows them.")
        kind = table.pop("kind")
        cls = self._class_of(role, kind)
        _check_methods(cls)
        plays = getattr(cls, "plays", None)
        reduced = self.rules is not None and plays not in (None, self.rules.kind)
        options = {}
        if reduced and "gradient" in table and "gradient" not in parameters_of(cls):
            assert self.rules is not None
            if self.rules.kind == "convex":
                options["gradient"] = Parameter("gradient", bool, True).checked(
                    table.pop("gradient")
                )
        plugin = self.instance(cls, table, kind if isinstance(kind, Plugin) else None)
        return self.rules.adapt(plugin, self.build, **options) if self.rules and reduced else plugin

    def instance(
        self, cls: type[Plugin], table: dict[str, Any], given: Plugin | None = None
    ) -> Any:
        """A new plugin, or a copy of the `given` one with the table's changes."""
        if given is not None:
            table = {name.removesuffix("_"): v for name, v in settings_of(given).items()} | table
        for parameter in parameters_of(cls).values():
            value = table.get(parameter.key, parameter.default)
            if value is REQUIRED or value is None:
                continue
            if role := _role_in(parameter.annotation):
                with under(parameter.key):
                    table[parameter.key] = self.build(role, value)
            elif _is_data(parameter.annotation) and _is_path(value):
                table[parameter.key] = str(self.document.resolve(value))
            elif isinstance(value, str) and is_aliased(value):
                table[parameter.key] = str(expanded(value))
        values = checked_values(cls, f"'{kind_in(cls)}'", table)
        if given is not None:
            plugin = copy.copy(given)
            vars(plugin).update(values)
            return plugin
        try:
            return cls(
                **{name: value for name, value in values.items() if name.removesuffix("_") in table}
            )
        except InputError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"{place_of(cls)} cannot be made. {cause}", key="kind") from None

    def _class_of(self, role: str, kind: Any) -> type[Plugin]:
        if isinstance(kind, str):
            classes = self.catalogue.named(kind, role)
        else:
            classes = [kind if isinstance(kind, type) else type(kind)]
            if not issubclass(classes[0], Plugin) or getattr(classes[0], "role", None) != role:
                raise InputError(
                    f"The {role}'s 'kind' should be a name or a plugin of that role, not {kind!r}.",
                    key="kind",
                )
        if self.rules is None or role not in ("learner", "adversary"):
            return classes[0]
        by_game = {getattr(cls, "plays", None): cls for cls in classes}
        for game in (self.rules.kind, *(self.rules.also_takes if role == "learner" else ())):
            if game in by_game:
                return by_game[game]
        raise InputError(
            f"The {role} '{kind_in(kind)}' plays the {' or '.join(map(str, by_game))} game, so it "
            f"cannot play the {self.rules.kind} game. `olsim list` shows those that can.",
            key="kind",
        )


def refuse_misspelt_kind(table: dict[str, Any]) -> None:
    """Points at the key that was meant as the missing 'kind', if there is one."""
    keys = {str(key).lower(): str(key) for key in table}
    for near in difflib.get_close_matches("kind", keys, n=1, cutoff=0.75) or keys.keys() & {"type"}:
        raise InputError(f"There is no key '{keys[near]}'. Did you mean 'kind'?", key=keys[near])


def _options_of(annotation: Any) -> tuple[Any, ...]:
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation) if is_union else (annotation,)


def _role_in(annotation: Any) -> str | None:
    for option in _options_of(annotation):
        if isinstance(option, type) and issubclass(option, Plugin):
            return option.role
    return None


def _is_data(annotation: Any) -> bool:
    return DataSource in _options_of(annotation)


def _is_path(value: Any) -> bool:
    return isinstance(value, os.PathLike) or (
        isinstance(value, str) and not value.startswith(_PACKAGED)
    )


def _check_methods(cls: type[Plugin]) -> None:
    needed = _NEEDED_METHODS.get(cls.role, ())
    if getattr(cls, "plays", None) == "classification" and cls.role == "adversary":
        needed += ("show",)
    for name in needed:
        method = getattr(cls, name, None)
        if method is None or getattr(method, "__module__", "").startswith("olsim.core"):
            raise InputError(f"{place_of(cls)} needs a method '{name}'.", key="kind")


def described(value: Any) -> Any:
    """A plugin or a setting in plain values. What is neither is only named, as `<type>`."""
    if isinstance(value, Plugin):
        settings = {name.removesuffix("_"): v for name, v in settings_of(value).items()}
        return {"kind": kind_of(value), **described(settings)}
    if isinstance(value, dict):
        return {str(key): described(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [described(item) for item in value]
    if isinstance(value, type) and issubclass(value, Plugin):
        return kind_in(value)
    if isinstance(value, str | os.PathLike):
        return str(value)
    if getattr(value, "shape", None) == ():
        return described(value.item())
    plain = (
        value is None
        or isinstance(value, bool | int)
        or (isinstance(value, float) and value - value == 0)
    )
    return value if plain else f"<{type(value).__name__}>"
