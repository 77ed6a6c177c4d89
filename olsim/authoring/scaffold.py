"""`olsim new`: writes a working plugin, with its scenario and its test."""

import importlib.metadata
import os
from dataclasses import dataclass
from pathlib import Path
from string import Template

from olsim.authoring import names
from olsim.errors import InputError
from olsim.registry.catalogue import Catalogue

_TEMPLATES = Path(__file__).parent / "templates"
# For each game: the rest of its [game] table, and a built-in player of each role.
_SCENARIOS = {
    "experts": ("experts = 10", {"learner": "weighted-majority", "adversary": "greedy"}),
    "classification": (
        'class = { kind = "thresholds", points = 63 }',
        {"learner": "weighted-majority", "adversary": "tree"},
    ),
    "convex": (
        'loss = "hinge"\ndomain = { kind = "ball", radius = 1.0 }\ndimension = 5',
        {"learner": "ogd", "adversary": "label-noise"},
    ),
    "guessing": (
        '# words = "words.txt"  # one on each line; by default, a short English list',
        {"learner": "halving", "adversary": "absurdle"},
    ),
}


@dataclass(frozen=True)
class Scaffold:
    """The `files` written, the `commands` to run next, and `notes` on names that had to change."""

    kind: str
    files: list[str]
    commands: list[str]
    notes: list[str]


def scaffold(role: str, name: str, game: str, folder: Path, *, package: bool) -> Scaffold:
    installed = {n for cls in Catalogue().classes for n in (cls.kind, *cls.aliases)}
    wanted, kind = names.kind_from(name, ()), names.kind_from(name, installed)
    notes = [f"'{wanted}' is taken, so the new kind is '{kind}'."] * (kind != wanted)
    module = names.module_from(f"olsim-{kind}" if package else kind, role, folder)
    plugin = f"src/{module}/__init__.py" if package else f"{module}.py"
    scenario = "scenario.toml" if package else f"{module}.toml"
    table, built_in = _SCENARIOS[game]
    opponent = "adversary" if role == "learner" else "learner"
    fields = {
        "kind": kind,
        "Class": names.class_from(kind, role),
        "module": module,
        "role": role,
        "game": game,
        "table": table,
        "rounds": "20" if game == "guessing" else "1000",
        "peer": built_in[role],
        "opponent_role": opponent,
        "opponent": built_in[opponent],
        "plugin": plugin,
        "scenario": scenario,
        "version": importlib.metadata.version("olsim"),
    }
    templates = {plugin: f"{game}_{role}", scenario: "scenario", f"test_{module}.py": "test"}
    commands = [f"olsim check {plugin}", f"olsim play {scenario}", f"pytest test_{module}.py"]
    if package:
        templates |= {"pyproject.toml": "pyproject", "README.md": "readme"}
        templates = {f"olsim-{kind}/{file}": template for file, template in templates.items()}
        commands = [f"cd olsim-{kind}", *commands, "pip install -e .", f"olsim list {kind}"]
    texts = {
        file: Template((_TEMPLATES / f"{template}.txt").read_text("utf-8")).substitute(fields)
        for file, template in templates.items()
    }
    _write_new(folder, texts)
    return Scaffold(kind, list(texts), commands, notes)


def _write_new(folder: Path, texts: dict[str, str]) -> None:
    for top in (Path(file).parts[0] for file in texts):
        if os.path.lexists(folder / top):
            raise InputError(
                f"{top} already exists, so nothing was written. Choose another name or folder."
            )
    for file, text in texts.items():
        try:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            with (folder / file).open("x", encoding="utf-8") as stream:
                stream.write(text)
        except OSError as error:
            message = f"{file} cannot be written: {error.strerror}. Use another folder."
            raise InputError(message) from None
