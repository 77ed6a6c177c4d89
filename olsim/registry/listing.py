"""The catalogue in words, drawn from the plugins' own docstrings and parameters."""

import inspect
import json
import shutil
import textwrap
import types
import typing
from collections.abc import Iterable
from typing import TypedDict

from olsim.core.parameters import REQUIRED, DataSource, parameters_of
from olsim.core.plugin import Plugin
from olsim.errors import printable
from olsim.registry.catalogue import Catalogue

HEADINGS = {
    "game": "Games",
    "learner": "Learners",
    "adversary": "Adversaries",
    "class": "Hypothesis classes",
    "loss": "Losses",
    "domain": "Domains",
}
_WORDS: dict[object, str] = {
    float: "number",
    int: "whole number",
    str: "text",
    bool: "true or false",
    dict: "table",
}


class ParameterEntry(TypedDict):
    name: str
    type: str
    required: bool
    default: object


class Entry(TypedDict):
    kind: str
    role: str
    games: list[str]
    aliases: list[str]
    summary: str
    description: str
    source: str
    parameters: list[ParameterEntry]


def entries(classes: Iterable[type[Plugin]], catalogue: Catalogue | None = None) -> list[Entry]:
    """One for each role and kind. A kind's class for each further game adds its description."""
    catalogue = catalogue or Catalogue()
    found: dict[tuple[str, str], Entry] = {}
    places = {cls.kind: place for place, cls in enumerate(catalogue.offered("game"))}
    for cls in sorted(classes, key=lambda cls: places.get(getattr(cls, "plays", ""), len(places))):
        description = inspect.cleandoc(cls.__doc__ or "")
        entry = found.setdefault(
            (cls.role, cls.kind),
            Entry(
                kind=cls.kind,
                role=cls.role,
                games=[],
                aliases=list(cls.aliases),
                summary=" ".join(description.partition("\n\n")[0].split()),
                description=description,
                source=cls.source,
                parameters=[],
            ),
        )
        games = [game for game in catalogue.games_of(cls) if game not in entry["games"]]
        if description not in entry["description"]:
            entry["description"] += f"\n\nIn the {' or '.join(games)} game:\n{description}"
        if cls.source not in entry["source"]:
            entry["source"] = "; ".join(filter(None, [entry["source"], cls.source]))
        entry["games"] += games
        known = {parameter["name"] for parameter in entry["parameters"]}
        entry["parameters"] += [item for item in _parameters(cls) if item["name"] not in known]
    order = list(HEADINGS)
    return sorted(found.values(), key=lambda e: (order.index(e["role"]), e["games"], e["kind"]))


def _parameters(cls: type) -> list[ParameterEntry]:
    return [
        {
            "name": parameter.key,
            "type": _in_words(parameter.annotation),
            "required": parameter.default is REQUIRED,
            "default": None if parameter.default is REQUIRED else _plain(parameter.default),
        }
        for parameter in sorted(
            parameters_of(cls).values(), key=lambda p: p.default is not REQUIRED
        )
    ]


def _plain(value: object) -> object:
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        return repr(value)


def _in_words(annotation: object) -> str:
    origin, options = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation == DataSource:
        return "data file"
    if origin is typing.Annotated:
        return _in_words(options[0])
    if origin in (typing.Union, types.UnionType):
        return " or ".join(_in_words(option) for option in options if option is not type(None))
    if origin is typing.Literal:
        return " or ".join(map(json.dumps, options))
    if origin in (list, tuple):
        return "list"
    return _WORDS.get(origin or annotation) or getattr(annotation, "role", "any value")


def overview(listed: list[Entry]) -> str:
    """A line for each plugin. A player is under each game that it plays."""
    width, lines = shutil.get_terminal_size((100, 24)).columns, []
    indent = max(len(entry["kind"]) for entry in listed) + 4
    heading, roles = None, list(HEADINGS)
    shown = [(entry, game) for entry in listed for game in entry["games"] or [""]]
    for entry, game in sorted(shown, key=lambda s: (roles.index(s[0]["role"]), s[1], s[0]["kind"])):
        if heading != (heading := HEADINGS[entry["role"]] + f" ({game})" * bool(game)):
            lines += ["", heading]
        start, rest = f"  {entry['kind']}".ljust(indent), " " * indent
        lines += textwrap.wrap(
            entry["summary"] or "-",
            max(width, indent + 20),
            initial_indent=start,
            subsequent_indent=rest,
        )
    return printable("\n".join([*lines[1:], "", "`olsim list NAME` describes one."]))


def manual(listed: list[Entry]) -> str:
    lines = []
    for entry in listed:
        games = f" for: {', '.join(entry['games'])}" if entry["games"] else ""
        aliases = f" (also {', '.join(entry['aliases'])})" if entry["aliases"] else ""
        lines += [f"{entry['kind']}{aliases}: {entry['role']}{games}", "", entry["description"], ""]
        for parameter in entry["parameters"]:
            lines.append(
                f"  {parameter['name']}: {parameter['type']}; {default_in_words(parameter)}"
            )
        lines += [""] * bool(entry["parameters"]) + [f"Source: {entry['source']}", ""] * bool(
            entry["source"]
        )
    return printable("\n".join(lines).rstrip())


def default_in_words(parameter: ParameterEntry) -> str:
    if parameter["required"]:
        return "required"
    return (
        "optional"
        if parameter["default"] is None
        else f"default {json.dumps(parameter['default'])}"
    )
