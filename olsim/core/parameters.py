"""A plugin's parameters: its annotated class attributes, and the checking of their values."""

import enum
import functools
import inspect
import re
import typing
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
import pydantic

from olsim.errors import InputError, UnknownKey, respelt, suggestion

DataSource = Annotated[Any, "data source"]
"""A file (in a scenario, relative to it), `sklearn:NAME`, or from Python an array."""

REQUIRED = inspect.Parameter.empty
_CONFIG = pydantic.ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: object
    default: object

    @property
    def key(self) -> str:
        """Its name in scenarios: a reserved word such as `lambda_` loses its underscore."""
        return self.name.removesuffix("_")

    @functools.cached_property
    def _adapter(self) -> pydantic.TypeAdapter[tuple[object]]:
        return pydantic.TypeAdapter(tuple[self.annotation], config=_CONFIG)  # type: ignore[name-defined]

    def checked(self, value: object) -> Any:
        """The value in the annotated type, such as 1.0 for 1."""
        if self.annotation == DataSource:
            return value
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, str) and not isinstance(value, enum.Enum):
            value = str(value)  # Older pydantic matches no subclass of str with a Literal.
        if isinstance(value, str) and (words := _keywords_in(self.annotation)):
            value = respelt(value, words)
        try:
            (converted,) = self._adapter.validate_python((value,))
        except pydantic.ValidationError as error:
            # Of a union's complaints, the one that got furthest into the value is the useful one.
            detail = max(error.errors(), key=lambda e: (len(e["loc"]), "_type" not in e["type"]))
            wanted = detail["msg"].removeprefix("Input ").removeprefix("Value error, ")
            wanted = wanted.partition(", unable")[0].replace("valid ", "")
            wanted = wanted.partition(", got a")[0].replace("a integer", "an integer")
            wanted = re.sub(r"\d[\d.]{20,}", lambda limit: f"{float(limit[0]):g}", wanted)
            joint = " " if wanted.startswith("should") else ": "
            message = f"'{self.key}'{joint}{wanted}, but it is {_shown(value)}."
            raise InputError(message, key=self.key) from None
        if _holds_truth_value(value) and not _holds_truth_value(converted):
            message = f"'{self.key}' should be a number, but it is {_shown(value)}."
            raise InputError(message, key=self.key)
        return converted


def _keywords_in(annotation: object) -> list[str]:
    """The words of its Literals, unless it takes any text, which must then stay as it is."""
    origin, options = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Literal:
        return [option for option in options if isinstance(option, str)]
    return [] if str in options else [word for option in options for word in _keywords_in(option)]


def _holds_truth_value(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_truth_value, value))
    return isinstance(value, bool)


def _shown(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def parameters_of(cls: type) -> dict[str, Parameter]:
    """The annotated attributes of a class and its bases, less the declarations."""
    if (found := _PARAMETERS.get(cls)) is None:
        found = _PARAMETERS[cls] = _find_parameters(cls)
    return found


# Of a plain dict, the compiler would type every entry in each match.
_PARAMETERS = weakref.WeakKeyDictionary[type, dict[str, Parameter]]()


def _find_parameters(cls: type) -> dict[str, Parameter]:
    try:
        hints = typing.get_type_hints(cls, include_extras=True)
    except NameError as error:
        raise InputError(f"An annotation of {cls.__name__} cannot be read: {error}.") from None
    declarations = {
        name
        for base in cls.__mro__
        for name, hint in inspect.get_annotations(base).items()
        if ClassVar in (hint, typing.get_origin(hint)) or str(hint).startswith("ClassVar")
    }
    return {
        name: Parameter(name, hint, getattr(cls, name, REQUIRED))
        for name, hint in hints.items()
        if name not in declarations and name != "rng" and not name.startswith("_")
    }


def _is_undeclared(cls: type, name: str) -> bool:
    """Whether the class has it as a bare number, or as an argument of its own `__init__`."""
    arguments = list(inspect.signature(cls).parameters.values())
    named = any(a.name == name and a.kind is not a.VAR_KEYWORD for a in arguments)
    return named or type(getattr(cls, name, None)) in (int, float)


def checked_values(
    cls: type, owner: str, given: Mapping[str, object], noun: str = "parameter"
) -> dict[str, Any]:
    """Every parameter of `cls`, given or by default. `owner` names the class in errors."""
    parameters = {parameter.key: parameter for parameter in parameters_of(cls).values()}
    given = {str(name).removesuffix("_"): value for name, value in given.items()}
    for key in given:
        if key not in parameters:
            way_out = suggestion(key, parameters) if parameters else "It takes none."
            if _is_undeclared(cls, key):
                way_out = f"To make it one, annotate it in the class, as in `{key}: float = 0.1`."
            raise UnknownKey(f"{owner} has no {noun} '{key}'. {way_out}", key=key)
    values = {}
    for key, parameter in parameters.items():
        if key in given:
            values[parameter.name] = parameter.checked(given[key])
        elif parameter.default is REQUIRED:
            state = parameter.annotation is np.ndarray
            way_out = " If start() sets it, remove its annotation from the class." * state
            raise InputError(f"{owner} needs the parameter '{key}'.{way_out}")
        elif parameter.annotation is float and type(parameter.default) is int:
            values[parameter.name] = float(parameter.default)
        else:
            values[parameter.name] = parameter.default
    return values
