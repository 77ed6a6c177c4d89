"""What a machine has installed for a run, so that a cluster's worker can be held to the same."""

import hashlib
import importlib.metadata
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from olsim.compiler.analysis.sources import digest_of_class, is_library
from olsim.engine.description import classes_in, versions
from olsim.scenario import MatchSpec


@dataclass(frozen=True)
class Installed:
    """`classes` has a hash of each installed class in play, and `files` of its packages' sources.

    A class is hashed as it was loaded, since its file may have changed after the import.
    """

    python: tuple[int, int]
    versions: dict[str, str]
    files: dict[str, str]
    classes: dict[str, str]

    @classmethod
    def for_run(cls, specs: list[MatchSpec]) -> "Installed":
        bases = {base for c in classes_in(specs) for base in c.__mro__ if _is_installed(base)}
        packages = {package for base in bases for package in _packages_of(base)}
        found = {name: version for name, version in versions().items() if name != "python"} | {
            point.dist.name: point.dist.version
            for point in importlib.metadata.entry_points(group="olsim")
            if point.dist and point.module.partition(".")[0] in packages
        }
        files = {name: digest for package in packages for name, digest in _files_of(package)}
        classes = {f"{b.__module__}.{b.__qualname__}": digest_of_class(b) for b in bases}
        return cls(sys.version_info[:2], found, files, classes)

    def differences(self, wanted: "Installed") -> Iterator[str]:
        """Sentences about this machine, the most telling first."""
        for name in _differing(self.versions, wanted.versions):
            yield f"It has {name} {self.versions[name]}, not {wanted.versions[name]}."
        for name in _differing(self.files, wanted.files):
            yield f"It has another version of {name}."
        for name in sorted(self.classes.keys() ^ wanted.classes.keys()) if self.classes else ():
            yield f"It {'uses' if name in self.classes else 'does not use'} the plugin {name}."
        if self.python == wanted.python:  # Bytecode differs between versions of Python.
            for name in _differing(self.classes, wanted.classes):
                yield f"It has loaded other code or constants for the plugin {name}."


def _differing(ours: dict[str, str], theirs: dict[str, str]) -> list[str]:
    """Only among the names in both: a checkout has files that its wheel leaves out."""
    return sorted(name for name in ours.keys() & theirs.keys() if ours[name] != theirs[name])


def _is_installed(cls: type) -> bool:
    """The others are Python's own, or travel with the run: a plugin file's, or a notebook's."""
    package = cls.__module__.partition(".")[0]
    travels = package == "__main__" or package.startswith("olsim_file_")
    imported = cls.__module__ in sys.modules and "<locals>" not in cls.__qualname__
    return imported and not travels and package not in sys.stdlib_module_names


def _packages_of(cls: type) -> set[str]:
    """Its own, and those that its module imports from outside the installed libraries."""
    modules = (
        value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        for value in vars(sys.modules[cls.__module__]).values()
    )
    imported = {name.partition(".")[0] for name in modules if isinstance(name, str)}
    helpers = {name for name in imported & sys.modules.keys() if not is_library(name)}
    return {cls.__module__.partition(".")[0], *helpers} - {"__main__"}


def _files_of(package: str) -> Iterator[tuple[str, str]]:
    """Each source file's name and hash, which its line ends do not change."""
    module = sys.modules[package]
    folders = [Path(folder) for folder in getattr(module, "__path__", ())]
    files = {f.relative_to(top.parent): f for top in folders for f in top.rglob("*.py")}
    if not folders and (own := getattr(module, "__file__", None)):
        files = {Path(Path(own).name): Path(own)}
    for name, file in files.items():
        if file.is_file():
            lines = file.read_bytes().splitlines()
            yield name.as_posix(), hashlib.sha256(b"\n".join(lines)).hexdigest()
