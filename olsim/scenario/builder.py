"""Makes plugins from their tables."""

import copy
import difflib
import os
import types
import typing
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from olsim.core.adapter import Adapter
from olsim.core.domains import Domain
from olsim.core.losses import Loss
from olsim.core.parameters import REQUIRED, DataSource, Parameter, checked_values, parameters_of
from olsim.core.players import ANY_GAME, Adversary, Learner
from olsim.core.plugin import Plugin, kind_of, settings_of
from olsim.core.rules import Rules
from olsim.core.signatures import missing_methods
from olsim.errors import InputError
from olsim.paths import expanded, is_aliased
from olsim.registry.catalogue import Catalogue, place_of
from olsim.scenario.document import Document
from olsim.scenario.keys import as_table, kind_in

_BASES: dict[str, type[Plugin]] = {"loss": Loss, "domain": Domain}
_PACKAGED = ("sklearn:", "openml:")
MOST_WRAPPERS = 8


@contextmanager
def under(*prefix: str | int) -> Iterator[None]:
    """Errors raised inside concern this table, unless they already name the game's."""
    try:
        yield
    except InputError as error:
        raise (error if error.key[:1] == ("game",) else error.under(*prefix)) from None


@contextmanager
def calling(rules: Rules, method: str) -> Iterator[None]:
    """Turns a fault in a game's own code, before any match, into bad input."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(
            f"{method}() of {place_of(type(rules))} fails. {cause}", key="game"
        ) from None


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
        self._check_methods(cls)
        adapter = self._adapter_for(cls, table)
        plugin = self.instance(cls, table, kind if isinstance(kind, Plugin) else None)
        if adapter is None:
            return plugin
        parts = {
            parameter.name: self.build(inner, parameter.default)
            for parameter in parameters_of(adapter).values()
            if parameter.name != "learner" and (inner := _role_in(parameter.annotation))
        }
        return adapter(learner=plugin, **parts)

    def _adapter_for(self, cls: type[Plugin], table: dict[str, Any]) -> type[Adapter] | None:
        """The one that a learner of another game needs. It takes its keys out of the table."""
        plays = getattr(cls, "plays", None)
        if self.rules is None or plays in (None, ANY_GAME, self.rules.kind):
            return None
        adapters = self.catalogue.adapters(self.rules.kind)[plays]
        examples = {key: value for one in adapters for key, value in one.chosen_by.items()}
        given = {
            key: Parameter(key, type(example), example).checked(table.pop(key))
            for key, example in examples.items()
            if key in table and key not in parameters_of(cls)
        }
        fitting = [one for one in adapters if one.chosen_by.items() <= given.items()]
        return max(fitting or adapters, key=lambda one: len(one.chosen_by))

    def _check_methods(self, cls: type[Plugin]) -> None:
        if issubclass(cls, Rules):
            _check_game(cls)
        base = _BASES.get(cls.role)
        if self.rules is not None and getattr(cls, "plays", None):
            plays = self.rules.kind if cls.plays == ANY_GAME else cls.plays  # type: ignore[attr-defined]
            own = self.rules if plays == self.rules.kind else self.catalogue.game(plays)
            base = own.roles[cls.role] if own else None
        for name in missing_methods(cls, base) if base else ():
            raise InputError(f"{place_of(cls)} needs a method '{name}'.", key="kind")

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
            if (role := _role_in_list(parameter.annotation)) and isinstance(value, list | tuple):
                table[parameter.key] = self._each(role, parameter.key, value)
            elif role := _role_in(parameter.annotation):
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

    def _each(self, role: str, key: str, tables: Sequence[object]) -> list[Plugin]:
        built = []
        for position, table in enumerate(tables):
            with under(key, position):
                built.append(self.build(role, table))
        return built

    def _class_of(self, role: str, kind: Any) -> type[Plugin]:
        games = self._games_of(role)
        if isinstance(kind, str):
            classes = self.catalogue.named(kind, role, games)
        else:
            classes = [kind if isinstance(kind, type) else type(kind)]
            if not issubclass(classes[0], Plugin) or getattr(classes[0], "role", None) != role:
                raise InputError(
                    f"The {role}'s 'kind' should be a name or a plugin of that role, not {kind!r}.",
                    key="kind",
                )
        if self.rules is None or not games:
            return classes[0]
        by_game = {getattr(cls, "plays", None): cls for cls in classes}
        for game in games:
            if game in by_game:
                return by_game[game]
        raise InputError(
            f"The {role} '{kind_in(kind)}' plays the {' or '.join(map(str, by_game))} game, so it "
            f"cannot play the {self.rules.kind} game. `olsim list` shows those that can.",
            key="kind",
        )

    def _games_of(self, role: str) -> tuple[str, ...]:
        """The games whose players of this role can play here, the fittest first."""
        if self.rules is None or role not in self.rules.roles:
            return ()
        adapted = self.catalogue.adapters(self.rules.kind) if role == "learner" else {}
        return self.rules.kind, ANY_GAME, *adapted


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


def _role_in_list(annotation: object) -> str | None:
    for option in _options_of(annotation):
        if typing.get_origin(option) in (list, tuple, Sequence) and typing.get_args(option):
            return _role_in(typing.get_args(option)[0])
    return None


def _is_data(annotation: Any) -> bool:
    return DataSource in _options_of(annotation)


def _is_path(value: Any) -> bool:
    return isinstance(value, os.PathLike) or (
        isinstance(value, str) and not value.startswith(_PACKAGED)
    )


def _check_game(cls: type[Rules]) -> None:
    roles, wanted = getattr(cls, "roles", None), {"learner": Learner, "adversary": Adversary}
    problem = None
    if not isinstance(getattr(cls, "kind", None), str):
        problem = 'a name, such as kind = "auction"'
    elif not isinstance(roles, Mapping) or roles.keys() != wanted.keys():
        problem = 'roles = {"learner": ..., "adversary": ...}, with its players\' base classes'
    elif cls.specialise is Rules.specialise and cls.decide is Rules.decide:
        problem = "a method 'decide'"
    elif cls.specialise is Rules.specialise and cls.reveal is Rules.reveal:
        problem = "a method 'reveal'"
    else:
        for role, base in roles.items():
            if not (isinstance(base, type) and issubclass(base, wanted[role])):
                problem = f"a subclass of olsim.{wanted[role].__name__} as its {role} in 'roles'"
            elif getattr(base, "plays", None) != cls.kind:
                problem = f'plays = "{cls.kind}" in its {role}\'s base class, {base.__name__}'
    if problem:
        raise InputError(f"{place_of(cls)} needs {problem}.", key="kind")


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
