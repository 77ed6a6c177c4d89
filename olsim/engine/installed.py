"""What a machine has installed for a run, so that a cluster's worker can be held to the same."""

import ast
import hashlib
import importlib.metadata
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from olsim.compiler.analysis.sources import cell_value, digest_of_class, function_in, is_library
from olsim.engine.description import classes_in, versions
from olsim.scenario import MatchSpec


@dataclass(frozen=True)
class Installed:
    """`classes` has a hash of each installed class in play, and `files` of the sources in use.

    A class is hashed as it was loaded, since its file may have changed after the import.
    """

    python: tuple[int, int]
    versions: dict[str, str]
    files: dict[str, str]
    classes: dict[str, str]

    @classmethod
    def for_run(cls, specs: list[MatchSpec]) -> "Installed":
        bases = {base for cls in classes_in(specs) for base in cls.__mro__}
        packages = {package for base in bases for package in _packages_of(base)}
        names = {package.__name__ for package in packages}
        found = {name: version for name, version in versions().items() if name != "python"} | {
            point.dist.name: point.dist.version
            for point in importlib.metadata.entry_points(group="olsim")
            if point.dist and point.module.partition(".")[0] in names
        }
        files = {name: digest for package in packages for name, digest in _files_of(package)}
        installed = filter(_is_installed, bases)
        classes = {f"{b.__module__}.{b.__qualname__}": digest_of_class(b) for b in installed}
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


def _may_differ(package: str) -> bool:
    """The others are Python's own, or travel with the run: a plugin file, or a notebook."""
    travels = package == "__main__" or package.startswith("olsim_file_")
    return not travels and package not in sys.stdlib_module_names


def _is_installed(cls: type) -> bool:
    imported = cls.__module__ in sys.modules and "<locals>" not in cls.__qualname__
    return imported and _may_differ(cls.__module__.partition(".")[0])


def _packages_of(cls: type) -> set[ModuleType]:
    """Its own if it is installed, and those that it imports from outside the libraries."""
    module = sys.modules.get(cls.__module__)
    values = list(vars(module).values()) if module else []
    # A notebook's class arrives with no module, but its methods bring what they use.
    for method in filter(None, map(function_in, vars(cls).values())):
        values += [*method.__globals__.values(), *map(cell_value, method.__closure__ or ())]
    # A plugin file's neighbours are not in `sys.modules`.
    modules = {value.__name__: value for value in values if isinstance(value, ModuleType)}
    names = {*modules, *(str(getattr(value, "__module__", "")) for value in values)}
    if module and cls.__module__.startswith("olsim_file_"):
        names |= set(_imports_in(Path(str(module.__file__))))
    tops = {name.partition(".")[0] for name in names}
    helpers = {top for top in tops if _may_differ(top) and not is_library(top)}
    own = {cls.__module__.partition(".")[0]} if _is_installed(cls) else set()
    return {found for top in own | helpers if (found := modules.get(top) or sys.modules.get(top))}


def _imports_in(file: Path) -> Iterator[str]:
    """A constant that was imported by name does not say where it came from."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module:
            yield node.module


def _files_of(module: ModuleType) -> Iterator[tuple[str, str]]:
    """Each source file's name and hash, which its line ends do not change."""
    folders = [Path(folder) for folder in getattr(module, "__path__", ())]
    files = {f.relative_to(top.parent): f for top in folders for f in top.rglob("*.py")}
    if not folders and (own := getattr(module, "__file__", None)):
        files = {Path(Path(own).name): Path(own)}
    for name, file in files.items():
        if file.is_file():
            lines = file.read_bytes().splitlines()
            yield name.as_posix(), hashlib.sha256(b"\n".join(lines)).hexdigest()
