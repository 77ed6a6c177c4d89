"""Writes that leave the old file or the new one, whenever the process or the machine stops."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_RETRIES = 20 if os.name == "nt" else 0


def rename(source: Path, target: Path) -> None:
    """Windows renames no file that is open, and a virus scanner opens each new one for a moment."""
    for _ in range(_RETRIES):
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.05)
    return os.replace(source, target)


@contextlib.contextmanager
def writing_together() -> Iterator[Callable[[Path, "ReadableBuffer"], None]]:
    """Gives a function that writes a file. None is replaced until all have been written."""
    partials: dict[Path, Path] = {}

    def write(path: Path, content: "ReadableBuffer") -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partials[path] = path.with_name(f".{path.name}.{os.getpid()}.partial")
        with partials[path].open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    try:
        yield write
        for path, partial in partials.items():
            rename(partial, path)
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)


def atomic_write(path: Path, content: "ReadableBuffer") -> None:
    with writing_together() as write:
        write(path, content)
