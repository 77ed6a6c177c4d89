"""What an unfinished run has done so far: its finished matches, and the others' checkpoints."""

import contextlib
import dataclasses
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from olsim.errors import InputError
from olsim.storage.batch import MatchResult
from olsim.storage.folder import WORK, RunFolder
from olsim.storage.packing import Damaged

# Quick matches are written together, since each write waits for the disk.
_GATHER_SECONDS = 0.25


class Journal:
    """The files of that. A part holds packed matches, each after its length."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._path = folder, folder.path / WORK
        self._waiting: list[bytes] = []
        self._written_at = time.monotonic()
        self._parts = max(self._files("part"), default=0)
        self._checkpointed = set(self._files("checkpoint"))
        self._obsolete: set[int] = set()

    def _files(self, suffix: str) -> dict[int, Path]:
        files = self._path.glob(f"*.{suffix}")
        return {int(file.stem): file for file in files if file.stem.isdecimal()}

    def finished(self) -> Iterator[MatchResult]:
        for file in self._files("part").values():
            try:
                content, start = file.read_bytes(), 0
                while start < len(content) or not start:
                    end = start + 8 + int.from_bytes(content[start : start + 8], "little")
                    yield MatchResult.from_packed(content[start + 8 : end])
                    start = end
            except (Damaged, OSError):
                message = f"{file} is damaged. Delete it, and its matches will be played again."
                raise InputError(message) from None

    def add(self, result: MatchResult, packed: bytes | None = None) -> None:
        """`packed` is the same as bytes, if those are at hand."""
        number = result.record["match"]
        if (saved := self._folder.paths.in_record(result.record)) is not result.record:
            result, packed = dataclasses.replace(result, record=saved), None
        packed = packed or result.packed()
        self._waiting += [len(packed).to_bytes(8, "little"), packed]
        self._obsolete |= {number} & self._checkpointed

    def flush(self, *, only_if_due: bool = False) -> None:
        if not self._waiting or (
            only_if_due and time.monotonic() < self._written_at + _GATHER_SECONDS
        ):
            return
        self._parts += 1
        self._folder.write(f"{WORK}/{self._parts}.part", b"".join(self._waiting), listed=False)
        self._waiting, self._written_at = [], time.monotonic()
        while self._obsolete:
            with contextlib.suppress(OSError):
                os.unlink(self._path / f"{self._obsolete.pop()}.checkpoint")

    def save_checkpoint(self, number: int, packed: bytes) -> None:
        self._folder.write(f"{WORK}/{number}.checkpoint", packed, listed=False)
        self._checkpointed.add(number)

    def checkpoints(self) -> dict[int, bytes]:
        found = {}
        for number, file in self._files("checkpoint").items():
            with contextlib.suppress(OSError):  # Its match starts again.
                found[number] = file.read_bytes()
        return found

    def discard(self) -> None:
        """Delete it, once the run is saved complete."""
        shutil.rmtree(self._path, ignore_errors=True)
        for pattern in (".*.partial", "*/.*.partial"):
            for leftover in self._folder.path.glob(pattern):
                leftover.unlink(missing_ok=True)
