"""Whether a saved run may be continued: nothing that decides its numbers may have changed."""

import json
from collections.abc import Iterator
from pathlib import Path

from olsim.errors import InputError
from olsim.paths import SavedPaths, base_name, with_texts
from olsim.storage.schema import Manifest

_ABSENT = "not set"


def check_unchanged(saved: Manifest, now: Manifest, folder: Path, paths: SavedPaths) -> None:
    if "attack" in saved:
        raise InputError(f"{folder} holds an attack, not a play. Choose another --out.")
    saved, now = (_comparable(info, paths) for info in (saved, now))
    changes = list(_changes(saved, now)) or list(_changed_settings(saved, now))
    if changes:
        listed = "; ".join(changes[:5]) + (
            f"; and {len(changes) - 5} more" if len(changes) > 5 else ""
        )
        raise InputError(
            f"The run in {folder} cannot be resumed: {listed}. Undo that, or start a new run."
        )


def same_matches(saved: Manifest, now: Manifest, paths: SavedPaths) -> bool:
    """Whether two manifests describe the same pairings, wherever their files lie."""
    before, after = (_comparable(info, paths)["pairings"] for info in (saved, now))
    return len(before) == len(after) and all(map(_agrees, before, after))


def _agrees(old: object, new: object) -> bool:
    """Whether they are equal, but for the keys that a later release has added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(_agrees(old[key], new.get(key)) for key in old)
    return old == new


def _comparable(info: Manifest, paths: SavedPaths) -> Manifest:
    """With the last part of each file's path, as its place may change while its content stays."""
    info, read = paths.in_manifest(info, paths.project), {path.name for path in paths.names}

    def shortened(text: str) -> str:
        return name if (name := base_name(text)) in read else text

    settings = json.loads(json.dumps([info["scenario"], info["pairings"]]))
    scenario, pairings = with_texts(settings, shortened)
    return info | {"scenario": scenario, "pairings": pairings}


def _changes(saved: Manifest, now: Manifest) -> Iterator[str]:
    for key, old, new in _differences(saved["scenario"], now["scenario"], ""):
        yield f"the scenario's '{key}' was {old} and is now {new}"
    known = {item["sha256"] for item in saved.get("inputs", ())}
    changed = [item for item in now["inputs"] if item["sha256"] not in known]
    for item in changed:
        yield f"the {item['kind']} file {item['source']} has changed"
    before, after = ([item["sha256"] for item in run.get("inputs", ())] for run in (saved, now))
    gone = [item for item in saved.get("inputs", ()) if item["sha256"] not in after]
    for item in () if changed else gone:
        yield f"the {item['kind']} file {item['source']} has changed, or is no longer read"
    if not changed and not gone and before != after:
        yield f"the files {', '.join(item['source'] for item in now['inputs'])} have changed places"
    for name, digest in now["code"].items():
        if not changed and saved.get("code", {}).get(name, digest) != digest:
            yield f"the code of the plugin {name} has changed"
    for name, old, new in _differences(saved.get("versions", {}), now["versions"], ""):
        if name != "python":
            yield f"{name} was version {old} and is now {new}"
    if saved.get("compiled") != now["compiled"]:
        yield f"it was played with{'out' * now['compiled']} compiling"


def _changed_settings(saved: Manifest, now: Manifest) -> Iterator[str]:
    """What the scenario's tables only name, such as an array given from Python."""
    if len(saved["pairings"]) != len(now["pairings"]):
        yield "it has other matches than this scenario"
        return
    for before, after in zip(saved["pairings"], now["pairings"], strict=True):
        for role in ("game", "learner", "adversary"):
            for key, old, new in _differences(_settled(before[role]), _settled(after[role]), role):
                yield f"'{key}' was {old} and is now {new}"
                return
        if before.get("rows_sha256", after["rows_sha256"]) != after["rows_sha256"]:
            yield f"'{after['adversary']['name']}' plays other rows"
            return


def _settled(value: object) -> object:
    if isinstance(value, dict):
        return {key: _settled(item) for key, item in value.get("settings", value).items()}
    if isinstance(value, list | tuple):
        return [_settled(item) for item in value]
    return value


def _differences(old: object, new: object, key: str) -> Iterator[tuple[str, str, str]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            if key == "sweep" and list(old) != list(new):
                yield key, repr(list(old)), repr(list(new))
                return
            yield from _differences(
                old.get(name, _ABSENT), new.get(name, _ABSENT), f"{key}.{name}".lstrip(".")
            )
    elif (
        key in ("learner", "adversary")
        and isinstance(old, list)
        and isinstance(new, list)
        and len(old) == len(new)
    ):
        for before, after in zip(old, new, strict=True):
            name = after.get("name", after.get("kind")) if isinstance(after, dict) else after
            yield from _differences(before, after, f"{key}.{name}")
    elif old != new:
        yield key, _shown(old), _shown(new)


def _shown(value: object) -> str:
    return _ABSENT if value is _ABSENT else repr(value)[:80]
