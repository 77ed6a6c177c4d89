"""The names under which a saved run refers to the user's files. None is an absolute path.

A name is relative where it can be. Else it starts with `~`, or with the alias of its folder, such
as `folder-3f2a9c41d07e/rows.csv`. Only this user's cache says which folder an alias stands for.
"""

import contextlib
import hashlib
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from olsim.core.records import MatchRecord
    from olsim.storage.schema import Manifest, PlayerInfo

T = TypeVar("T")
_ALIASED = re.compile(r"(folder-[0-9a-f]{12})(?:/(.+))?")
_SEPARATOR = r"[\\/]+"  # A Windows path may be written with /, with \ or, in quotes, with \\.


def cache_folder() -> Path:
    if chosen := os.environ.get("OLSIM_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "olsim")


def alias_of(folder: Path) -> str:
    """A name that says nothing of the folder. It is recorded in the cache, if that is writable."""
    alias = f"folder-{hashlib.sha256(bytes(folder)).hexdigest()[:12]}"
    record = cache_folder() / "folders" / alias
    with contextlib.suppress(OSError):
        if _aliased_folder(alias) != folder:
            cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
            record.parent.mkdir(exist_ok=True)
            record.write_bytes(bytes(folder))
    return alias


def _aliased_folder(alias: str) -> Path | None:
    try:
        return Path(os.fsdecode((cache_folder() / "folders" / alias).read_bytes()))
    except (OSError, ValueError):
        return None


def is_aliased(name: str) -> bool:
    return bool(_ALIASED.fullmatch(name))


def expanded(name: str | os.PathLike[str]) -> Path:
    """A name as a path. An alias that is not known here is left out, so the rest is relative."""
    if found := _ALIASED.fullmatch(os.fspath(name)):
        return Path(_aliased_folder(found[1]) or "", found[2] or "")
    return Path(os.path.expanduser(name))


def base_name(name: str) -> str:
    """The last part of a path, whichever system it was written on."""
    return PureWindowsPath(name).name


def _home() -> Path:
    return Path(os.path.realpath(os.path.expanduser("~")))


def fixed_name(path: Path) -> str:
    """The name of a file or folder that does not move with the project."""
    if _home().parents and path.is_relative_to(_home()):
        return Path("~", path.relative_to(_home())).as_posix()
    return alias_of(path) if os.path.isdir(path) else f"{alias_of(path.parent)}/{path.name}"


def name_from(start: Path, path: Path) -> str:
    """The relative path from a folder, unless that would spell out the whole path or the home."""
    start, path = Path(os.path.realpath(start)), _with_real_parent(path)
    common = next((p for p in (path, *path.parents) if start.is_relative_to(p)), None)
    if common is not None:
        enters_home = path.is_relative_to(_home()) and not common.is_relative_to(_home())
        if common == path or (common.parents and not enters_home):
            return Path(os.path.relpath(path, start)).as_posix()
    return fixed_name(path)


def _with_real_parent(path: Path) -> Path:
    return Path(os.path.realpath(path.parent), path.name)


def texts_in(value: object) -> list[str]:
    found: list[str] = []
    with_texts(value, found.append)
    return found


def with_texts(value: T, change: Callable[[str], object]) -> T:
    """A copy of nested dicts and lists, with `change` applied to each text in them."""
    changed: Any = value
    if isinstance(value, str):
        changed = change(value)
    elif isinstance(value, dict):
        changed = {key: with_texts(item, change) for key, item in value.items()}
    elif isinstance(value, list):
        changed = [with_texts(item, change) for item in value]
    return changed


class SavedPaths:
    """Replaces absolute paths in what a run saves.

    Parameters
    ----------
    project : Path
        The scenario's folder, from which relative names start.
    names : mapping
        The name of each file that the scenario reads, by its absolute path.
    settings : iterable of str
        The texts in the scenario, of which some may be paths that only a plugin reads.
    """

    def __init__(
        self, project: Path, names: Mapping[Path, str], settings: Iterable[str] = ()
    ) -> None:
        self.project, self.names = project, dict(names)
        own = {project: ".", Path(os.path.realpath(project)): "."}
        for path, name in names.items():
            # A plugin's folder holds the modules that it imports.
            own.setdefault(path.parent, os.path.dirname(name) or ".")
            if (real := Path(os.path.realpath(path))) != _with_real_parent(path):
                own.setdefault(real.parent, fixed_name(real.parent))
        for folder in {Path(text).parent for text in settings if _is_path(text)}:
            if not any(folder.is_relative_to(known) for known in own if known.parents):
                own[folder] = fixed_name(folder)
        others = dict.fromkeys([Path(os.path.expanduser("~")), _home()], "~")
        others = dict.fromkeys([Path.cwd(), *_library_folders()], ".") | others
        ranked = [*_longest_first(own | self.names), *_longest_first(others)]
        self._replacements = [name for _, name in ranked]
        choices = "|".join(f"({_pattern_of(path)})" for path, _ in ranked) or "(?!)"
        self._pattern = re.compile(
            rf"(?<![\w.~/\\-])(?:{choices})(?:(?P<separator>{_SEPARATOR})|(?![\w-]|\.\w))",
            re.IGNORECASE if os.name == "nt" else 0,
        )

    def in_text(self, text: str) -> str:
        return self._pattern.sub(self._replacement, text) if "/" in text or "\\" in text else text

    def _replacement(self, found: re.Match[str]) -> str:
        name = next(n for n, part in zip(self._replacements, found.groups(), strict=False) if part)
        return name if not found["separator"] else "" if name == "." else f"{name}/"

    def in_record(self, record: "MatchRecord") -> "MatchRecord":
        """A match's record as it is saved: the same object, if nothing in it changes."""
        saved = record | {
            "learner": self.in_text(record["learner"]),
            "adversary": self.in_text(record["adversary"]),
            "error": self._in(record["error"]),
            "sweep": self._in(record["sweep"]),
            "details": self._in(record["details"]),
        }
        return record if saved == record else saved

    def in_manifest(self, info: "Manifest", run: Path) -> "Manifest":
        """The manifest as it is saved in the folder `run`. A second pass changes nothing."""
        info = info.copy()
        if os.path.isabs(info.get("folder", "")):
            info["folder"] = name_from(run, Path(os.path.realpath(self.project)))
            if self.names:  # For a run that is moved without its project.
                info["folder_alias"] = alias_of(self.project)
        info["scenario"] = with_texts(info["scenario"], self.in_setting)
        info["pairings"] = [
            p | {"learner": self._player(p["learner"]), "adversary": self._player(p["adversary"])}
            for p in info["pairings"]
        ]
        info["inputs"] = [e | {"source": self._source(e["source"])} for e in info.get("inputs", ())]
        info["command"] = shlex.join(map(self._argument, shlex.split(info.get("command") or "")))
        return self._in(info)

    def _in(self, value: T) -> T:
        return with_texts(value, self.in_text)

    def _player(self, player: "PlayerInfo") -> "PlayerInfo":
        return player | {"settings": with_texts(player["settings"], self.in_setting)}

    def in_setting(self, text: str) -> str:
        """A path that olsim does not read itself gets an alias, as a plugin must get it back."""
        if not os.path.isabs(text):
            return text
        if (path := Path(text)) in self.names:
            return self.names[path]
        private = _is_path(text) or self.in_text(text) != text
        return f"{alias_of(path.parent)}/{path.name}" if private else text

    def _source(self, source: str) -> str:
        return Path(self.in_text(source)).as_posix() if os.path.isabs(source) else source

    def _argument(self, word: str) -> str:
        word = self.in_text(word)
        return name_from(self.project, Path(word)) if os.path.isabs(word) else word


def _is_path(text: str) -> bool:
    """Whether it is within a folder of this machine, unlike a column called /api/users."""
    folder = Path(text).parent
    return os.path.isabs(text) and bool(folder.parents) and os.path.isdir(folder)


def _longest_first(names: dict[Path, str]) -> list[tuple[Path, str]]:
    """Less any root, which every path starts with."""
    paths = sorted((path for path in names if path.parents), key=lambda path: -len(path.parts))
    return [(path, names[path]) for path in paths]


def _pattern_of(path: Path) -> str:
    return _SEPARATOR.join(map(re.escape, re.split(_SEPARATOR, str(path))))


def _library_folders() -> Iterator[Path]:
    """Where the imported packages are. An editable install need not be on `sys.path`."""
    for name, module in list(sys.modules.items()):
        file = None if "." in name else getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and (path := Path(file)).is_absolute():
            yield path.parent.parent if path.stem == "__init__" else path.parent
