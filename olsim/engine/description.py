"""What `run.json` says about a run, apart from its results."""

import importlib.metadata
import platform
import sys
from typing import TYPE_CHECKING, Any

from olsim.compiler.analysis.sources import digest_of_class
from olsim.games.reductions import ExpertsByCorners, Reduction
from olsim.results.manifest import FORMAT
from olsim.roles.copies import plugins_within
from olsim.scenario.builder import described

if TYPE_CHECKING:
    from olsim.roles.plugin import Plugin
    from olsim.scenario import Entry, Pairing, Scenario


def describe_run(
    scenario: "Scenario", pairings: list["Pairing"], *, command: str, compiled: bool = True
) -> dict[str, Any]:
    document, data = scenario.document, scenario.accounts(pairings)
    warnings = [*document.warnings, *(text for account in data for text in account["warnings"])]
    return {
        "format": FORMAT,
        "status": "running",
        "title": scenario.title,
        "command": command,
        "compiled": compiled,
        "file": None if document.path is None else str(document.path.absolute()),
        "folder": str(document.folder),
        "text": document.text,
        "scenario": described(document.with_typed_paths()),
        "versions": versions(),
        "inputs": scenario.inputs(pairings),
        "code": _code_of(pairings),
        "data": data,
        "notes": list(dict.fromkeys(note for account in data for note in account["notes"])),
        "warnings": list(dict.fromkeys(warnings)),
        "pairings": [_pairing(number, pairing) for number, pairing in enumerate(pairings, start=1)],
        "certificates": [],
    }


def classes_in(pairings: list["Pairing"]) -> set[type["Plugin"]]:
    entries = {entry for pairing in pairings for entry in (pairing.learner, pairing.adversary)}
    plugins = [entry.plugin for entry in entries] + [p.setting.rules for p in pairings]
    return {type(part) for plugin in plugins for part in plugins_within(plugin)}


def _code_of(pairings: list["Pairing"]) -> dict[str, str]:
    """A hash of each plugin class in play, installed or from a notebook, with all it inherits."""
    classes = classes_in(pairings)
    named = {
        f"{cls.role} {getattr(cls, 'kind', cls.__name__)} ({cls.__name__})": cls for cls in classes
    }
    return {name: digest_of_class(named[name]) for name in sorted(named)}


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in ("olsim", "numpy", "numba", "scipy"):
        loaded = getattr(sys.modules.get(name), "__version__", None)
        found[name] = loaded or importlib.metadata.version(name)
    return found


def _pairing(number: int, pairing: "Pairing") -> dict[str, Any]:
    setting, dataset = pairing.setting, pairing.supply.dataset
    return {
        "pairing": number,
        "sweep": setting.sweep,
        "rounds": pairing.game.rounds,
        "repeats": setting.repeats,
        "seed": setting.seed,
        "game": setting.rules.describe(pairing.game),
        "columns": list(dataset.names)
        if dataset is not None and len(dataset.names) <= 1000
        else [],
        "rows_sha256": dataset and dataset.sha256,
        "date_column": dataset and dataset.date_name,
        "learner": _player(pairing.learner),
        "adversary": _player(pairing.adversary) | {"behaviour": pairing.adversary.plugin.behaviour},
    }


def _player(entry: "Entry") -> dict[str, Any]:
    plugin = entry.plugin
    extra = {"gradient": False} if isinstance(plugin, ExpertsByCorners) else {}
    while isinstance(plugin, Reduction):
        plugin = plugin.learner
    return {"name": entry.name, "source": plugin.source, "settings": described(plugin) | extra}
