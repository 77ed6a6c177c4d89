"""Plain values and arrays as bytes, with a checksum and without pickle."""

import hashlib
import json
from sys import intern
from typing import Any

import numpy as np

_ARRAY = "\0array"


class Damaged(ValueError):
    """The bytes are not what was packed."""


def pack(value: object) -> bytes:
    """JSON in which each array is replaced by its place among the raw bytes that follow."""
    buffers: list[bytes] = []
    size = 0

    def plain(thing: object) -> object:
        nonlocal size
        if isinstance(thing, np.generic):
            return thing.item()
        if not isinstance(thing, np.ndarray):
            raise TypeError(f"a {type(thing).__name__} cannot be packed")
        if thing.dtype.hasobject:
            return {_ARRAY: ["O", thing.shape, thing.ravel().tolist()]}
        buffers.append(thing.tobytes())
        size += thing.nbytes
        return {_ARRAY: [thing.dtype.str, thing.shape, size - thing.nbytes]}

    header = json.dumps(value, default=plain, separators=(",", ":")).encode()
    body = b"".join([len(header).to_bytes(8, "little"), header, *buffers])
    return hashlib.sha256(body).digest() + body


def unpack(content: bytes) -> Any:
    """What was packed, as untyped as from `json.loads`. Arrays are read-only views of `content`."""
    if hashlib.sha256(memoryview(content)[32:]).digest() != content[:32]:
        raise Damaged
    end = 40 + int.from_bytes(content[32:40], "little")

    def restored(table: dict[str, tuple[str, list[int], int]]) -> object:
        if _ARRAY not in table:
            # A run may hold 100,000 records, whose keys and words are mostly the same.
            return {intern(key): intern(v) if isinstance(v, str) else v for key, v in table.items()}
        dtype, shape, place = table[_ARRAY]
        if dtype == "O":
            return np.array(place, object).reshape(shape)
        return np.ndarray(shape, dtype, content, end + place)

    return json.loads(content[40:end], object_hook=restored)
