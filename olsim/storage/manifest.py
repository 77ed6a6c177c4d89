"""Reads `run.json`, and the files that it lists."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from olsim.errors import InputError
from olsim.storage.schema import Manifest

FORMAT = 1
MANIFEST = "run.json"
# Within a run's folder: a run that is to replace it, and the same once complete and moving in.
PENDING, INCOMING = "pending-run", ".incoming"


def place_of(folder: Path, name: str) -> Path:
    """Where a run's file is, even if a replacement stopped with only some of its files moved."""
    incoming = folder / INCOMING / name
    return incoming if os.path.exists(incoming) else folder / name


def checksum_of(info: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps(info).encode()).hexdigest()


def read_manifest(path: Path) -> Manifest:
    return manifest_in(place_of(path, MANIFEST))


def manifest_in(file: Path) -> Manifest:
    try:
        info = json.loads(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{file.parent} is not a saved run: it has no {MANIFEST}.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{file} is damaged: {error}.") from None
    if not isinstance(info, dict) or type(info.get("format")) is not int or info["format"] < 1:
        raise InputError(f"{file} is damaged: it has no format number.")
    if info["format"] > FORMAT:
        raise InputError(
            f"{file} has format {info['format']}, but this olsim reads up to {FORMAT}. "
            "Upgrade olsim."
        )
    shapes = {
        "status": str,
        "title": str,
        "scenario": dict,
        "pairings": list,
        "files": dict,
        "certificates": list,
    }
    for key, shape in shapes.items():
        if not isinstance(info.get(key), shape):
            raise InputError(f"{file} is damaged: '{key}' is missing or wrong.")
    if "checksum" in info and info.pop("checksum") != checksum_of(info):
        raise InputError(f"{file} is damaged: it has changed since it was saved.")
    return cast(Manifest, info)


def read_listed(path: Path, info: Manifest, name: str) -> bytes:
    """A file of the run, as it was written."""
    try:
        content = place_of(path, name).read_bytes()
    except OSError as error:
        raise InputError(
            f"The run is damaged: cannot read {path / name} ({error.strerror})."
        ) from None
    if hashlib.sha256(content).hexdigest() != info["files"].get(name):
        raise InputError(f"The run is damaged: {path / name} has changed since it was saved.")
    return content
