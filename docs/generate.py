"""Writes the catalogue and the reference pages from the code. A test fails when they are stale."""

import builtins
import dataclasses
import functools
import inspect
import math
from pathlib import Path

import click
import numpy as np

import olsim
from olsim.cli import main as commands
from olsim.compiler.codegen.build import load_library
from olsim.compiler.codegen.registry import entry_of
from olsim.core.parameters import parameters_of
from olsim.core.plugin import Plugin
from olsim.registry import hooks, listing
from olsim.registry.catalogue import Catalogue

NOTE = "<!-- Written by docs/generate.py. -->"


def built_ins():
    own = [
        cls
        for cls in Catalogue().classes
        if cls.__module__.startswith(("olsim.", "olsim_plugins."))
    ]
    return listing.entries(own)


def catalogue():
    lines = [NOTE, "", "# Catalogue", "", "`olsim list NAME` prints the same entries.", ""]
    entries = built_ins()
    for role, heading in listing.HEADINGS.items():
        chosen = sorted((e for e in entries if e["role"] == role), key=lambda e: e["kind"])
        lines += [
            f"## {heading}",
            "",
            " · ".join(f"[{e['kind']}](#{e['kind']})" for e in chosen),
            "",
        ]
        for entry in chosen:
            lines += [f"### {entry['kind']}", "", _escaped(entry["description"]), ""]
            lines += [f"- Plays: {', '.join(entry['games'])}"] * bool(entry["games"])
            lines += [f"- Also called: `{alias}`" for alias in entry["aliases"]]
            for parameter in entry["parameters"]:
                default = listing.default_in_words(parameter)
                lines.append(f"- `{parameter['name']}`: {parameter['type']}; {default}")
            lines += [f"- Source: {entry['source']}"] * bool(entry["source"]) + [""]
    return "\n".join(lines).replace("\n\n\n", "\n\n")


def _escaped(text):
    """Outside code spans, formulas must not be read as Markdown."""
    parts = text.split("`")
    parts[::2] = [part.replace("*", r"\*").replace("<w", r"\<w") for part in parts[::2]]
    return "`".join(parts)


def arguments_of(function):
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


def members_of(cls):
    """Its public attributes and methods, each method with its arguments."""
    found = {}
    if dataclasses.is_dataclass(cls):
        found |= dict.fromkeys((field.name for field in dataclasses.fields(cls)), "")
    found |= dict.fromkeys(getattr(cls, "_fields", ()), "")
    if issubclass(cls, Plugin):
        found |= dict.fromkeys(parameters_of(cls), "")
    for base in cls.__mro__[::-1]:
        for name, member in vars(base).items() if base.__module__.startswith("olsim") else ():
            if inspect.isfunction(member):
                found[name] = arguments_of(member)
            elif isinstance(member, property | functools.cached_property) or issubclass(
                cls, Plugin
            ):
                found[name] = ""
    return [name + arguments for name, arguments in found.items() if not name.startswith("_")]


def python_api():
    """Each public name, with its arguments or members."""
    for name in sorted(olsim.__all__, key=str.lower):
        thing = getattr(olsim, name)
        if inspect.isfunction(thing):
            yield name + arguments_of(thing), thing, []
        else:
            yield name, thing, members_of(thing) if inspect.isclass(thing) else []


def hook_calls():
    return {
        name + arguments_of(hook): hook
        for name, hook in vars(hooks).items()
        if name.startswith("olsim_")
    }


def _summary(thing):
    return " ".join((inspect.getdoc(thing) or "").partition("\n\n")[0].split()).replace("|", r"\|")


_DESCRIBED = {
    "DataSource": "The annotation of a parameter that names a data file.",
    "bounds": "The formulas, listed in [Bounds](bounds.md).",
    "hookimpl": "Marks a function as one of the hooks below.",
}


def reference():
    lines = [NOTE, "", "# Reference", ""]
    lines += [
        "This is all that is public. Every module under `olsim` but `olsim.bounds` is private."
    ]
    lines += [
        "Scenario keys and JSON fields are in [Scenarios](scenarios.md).",
        "",
        "## Python",
        "",
    ]
    lines += ["| `olsim.` | What it is | Members |", "|---|---|---|"]
    for name, thing, members in python_api():
        listed = ", ".join(f"`{member}`" for member in members)
        lines.append(f"| `{name}` | {_DESCRIBED.get(name) or _summary(thing)} | {listed} |")
    lines += ["", "## Hooks", "", "| Hook | When |", "|---|---|"]
    lines += [f"| `{call}` | {_summary(hook)} |" for call, hook in hook_calls().items()]
    lines += ["", "## Commands", ""]
    for name, command in sorted(commands.commands.items()):
        context = click.Context(
            command,
            info_name=f"olsim {name}",
            **commands.context_settings,
            terminal_width=96,
            max_content_width=96,
        )
        lines += [f"### olsim {name}", "", "```text", command.get_help(context), "```", ""]
    return "\n".join(lines)


def compiled_calls():
    """The compiler's own list, less the operators and olsim's checks."""
    load_library()
    homes = {"": builtins, "math.": math, "np.": np, "np.linalg.": np.linalg}
    classes = {"an array": np.ndarray, "a ufunc": np.ufunc, "`self.rng`": np.random.Generator}
    classes |= {f"a {cls.__name__}": cls for cls in (list, tuple, float)} | {"an int": int}
    rows = {
        f"`{prefix[:-1]}`" if prefix else "Python": vars(home) for prefix, home in homes.items()
    }
    lines = [NOTE, "", "# Calls that compile", ""]
    lines += ["Each is tested against Python and NumPy; see [What compiles](what-compiles.md).", ""]
    lines += ["| Of | Names |", "|---|---|"]
    for owner, space in (rows | {name: vars(cls) for name, cls in classes.items()}).items():
        names = sorted(n for n, value in space.items() if n[0] != "_" and entry_of(value))
        lines.append(f"| {owner} | {' '.join(f'`{name}`' for name in names)} |")
    return "\n".join([*lines, ""])


PAGES = {"catalogue.md": catalogue, "compiled-calls.md": compiled_calls, "reference.md": reference}

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(__file__).with_name(page).write_text(write(), "utf-8")
