"""LIBSVM files: a label, then `index:value` pairs, on each line.

Index i is always column i. Index 0, which some programs write, is put last, so that it moves no
other feature: a row is the same vector whichever other rows share its file.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from olsim.data.cells import is_date, is_number
from olsim.data.dataset import Places
from olsim.data.limits import MAX_FEATURES, check_width
from olsim.data.parsing.numbers import table_of
from olsim.data.table import Dialect, Table, bad_file, quoted
from olsim.errors import InputError

LARGE = 1 << 18  # bytes from which importing pyarrow pays
BLOCK = 1 << 19  # small enough for the working arrays to stay in cache
_PAIR = re.compile(r"(qid|[+-]?\d+):[^:;]*")
_IGNORED = re.compile(rb"#[^\n]*|[ \t]qid:\d+(?!\S)|```[a-z]*")


class Block(NamedTuple):
    labels: np.ndarray | list[str]
    lines: np.ndarray
    counts: np.ndarray
    indices: np.ndarray
    values: np.ndarray


def is_libsvm(data: bytes) -> bool:
    """Whether most of what follows the first word of a line is pairs, and not times of day."""
    pairs = others = 0
    for line in data[: 1 << 16].decode(errors="ignore").split("\n"):
        label, *tokens = line.partition("#")[0].split() or [""]
        numeric = bool(tokens) and is_number(label)
        for token in tokens[:20]:
            if _PAIR.fullmatch(token) and not is_date(label) and (numeric or "," not in token):
                pairs += 1
            else:
                others += 1
        if not tokens and re.search("[,;|]", label):
            others += 1
    return pairs > others


def read_libsvm(data: bytes, origin: str, dialect: Dialect) -> Table:
    """Read UTF-8 text whose lines end in LF."""
    import scipy.sparse

    blocks = [
        (_read_quickly(text, line) if len(data) >= LARGE else None) or _read(text, line, origin)
        for text, line in _blocks(data)
    ]
    lines = np.concatenate([block.lines for block in blocks])
    starts = np.cumsum(np.concatenate([[0], *(block.counts for block in blocks)]))
    indices = np.concatenate([block.indices for block in blocks])
    values = np.concatenate([block.values for block in blocks])
    labels = [block.labels for block in blocks]
    del blocks

    def line_of(entry: np.integer | int) -> str:
        return f"{origin}, line {lines[np.searchsorted(starts, entry, side='right') - 1]}"

    has_zero = not indices.all()
    if has_zero and dialect.index_zero is False:
        message = "index 0 has no column, since index_zero is false. Number the features from 1."
        raise bad_file(f"{line_of(indices.argmin())}: {message}")
    zero = has_zero or bool(dialect.index_zero)
    top = int(indices.max(initial=0))
    width = top + zero if dialect.width is None else dialect.width
    if top + zero > width:
        raise InputError(
            f"{line_of(indices.argmax())}: index {top} does not fit in {width} features"
            f"{', one of which is index 0' * zero}. Allow at least {top + zero}, or remove it.",
            key="file",
        )
    indices -= 1
    if has_zero:
        indices[indices < 0] = width - 1
    if len(values) < 2**31:
        starts = starts.astype(np.int32)
    matrix = scipy.sparse.csr_array((values, indices, starts), shape=(len(lines), width))
    places = Places(origin, "line", lines, (), "index", width - 1 if zero else None)
    matrix.sort_indices()
    if not matrix.has_canonical_format:
        repeats = np.flatnonzero(matrix.indices[1:] == matrix.indices[:-1]) + 1
        entry = repeats[~np.isin(repeats, starts)][0]
        name = places.name(int(matrix.indices[entry]))
        raise bad_file(f"{line_of(entry)}: {name} is given twice. Keep one of its values.")
    label = table_of([_joined(labels)], Places(origin, "line", lines, ("label",)), ".")
    notes = ["Index 0 is the last feature, so that index i is feature i in every file."] * zero
    notes += ["The qid of each row is ignored."] * (b"qid:" in data[: 1 << 16])
    return Table(matrix, places, label=label, notes=notes)


def _joined(labels: list[np.ndarray | list[str]]) -> np.ndarray | list[str]:
    if all(isinstance(part, np.ndarray) for part in labels):
        return np.concatenate(labels)
    return [str(label) for part in labels for label in part]


def _blocks(data: bytes) -> Iterator[tuple[bytes, int]]:
    """Runs of whole lines without their comments, and the number of each one's first line."""
    start, line = 0, 1
    while start < len(data):
        end = data.find(b"\n", start + BLOCK) + 1 or len(data)
        text = data[start:end]
        if b"#" in text or b"q" in text or b"`" in text:
            text = _IGNORED.sub(b"", text)
        yield text, line
        start, line = end, line + text.count(b"\n")


def _read(text: bytes, first_line: int, origin: str) -> Block:
    """The plain reader, which defines the format and explains what is wrong."""
    labels, lines, counts, indices, values = [], [], [], [], []
    for number, line in enumerate(text.decode().replace("\u2212", "-").split("\n"), first_line):
        if not (tokens := line.split()):
            continue
        place = f"{origin}, line {number}"
        if ":" in tokens[0] or "," in tokens[0]:
            raise bad_file(f"{place}: {quoted(tokens[0])} is not one label. Start with one.")
        for token in tokens[1:]:
            index, colon, value = token.partition(":")
            if not (colon and index.isdecimal() and len(index) < 100):
                raise bad_file(
                    f"{place}: {quoted(token)} is not a pair such as 3:0.5. "
                    "Write a whole index of 0 or more, a colon and a number, without spaces."
                )
            if int(index) > MAX_FEATURES:
                check_width(int(index), place)
            indices.append(int(index))
            values.append(_finite(value))
            if math.isnan(values[-1]):
                raise bad_file(
                    f"{place}, index {index}: {quoted(value)} is not a finite number. "
                    "Correct it, or remove the pair if the value is 0."
                )
        labels.append(tokens[0])
        lines.append(number)
        counts.append(len(tokens) - 1)
    return Block(
        labels,
        np.array(lines, np.int64),
        np.array(counts, np.int64),
        np.array(indices, np.int32),
        np.array(values, np.float64),
    )


def _finite(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in text else math.nan


def _read_quickly(text: bytes, first_line: int) -> Block | None:
    """What `_read` gives, without a Python loop; or None if anything is out of the ordinary."""
    import pyarrow as pa
    import pyarrow.compute as pc

    raw = np.frombuffer(b"\n" + text + b"\n", np.uint8)
    colon = raw == ord(":")
    inside = ~(colon | (raw == ord(" ")) | (raw == ord("\n")) | (raw == ord("\t")))
    edges = np.flatnonzero(inside[1:] != inside[:-1]) + 1
    starts, ends = edges[::2], edges[1::2]
    breaks = np.flatnonzero(raw == ord("\n"))
    first_words = np.searchsorted(starts, breaks)
    words = np.diff(first_words)
    filled = np.flatnonzero(words)
    is_label = np.zeros(len(starts), bool)
    is_label[first_words[filled]] = True
    # The words that are no labels must pair up, with one colon and nothing else between the two.
    rest = np.flatnonzero(~is_label)
    at_index, at_value = rest[::2], rest[1::2]
    if not len(filled) or (words[filled] % 2 == 0).any():
        return None
    joints = ends[at_index]
    if np.count_nonzero(colon) != len(joints) or not colon[joints].all():
        return None
    if (starts[at_value] != joints + 1).any():
        return None
    # Arrow sees the text in place, as words that alternate with the gaps between them.
    pieces = pa.Array.from_buffers(
        pa.large_string(), len(edges) - 1, [None, pa.py_buffer(edges), pa.py_buffer(raw)]
    )

    def parsed(at: np.ndarray, kind: pa.DataType) -> np.ndarray:
        chosen = pa.Array.from_buffers(pa.int64(), len(at), [None, pa.py_buffer(2 * at)])
        return np.from_dlpack(pc.cast(pieces.take(chosen), kind))  # to_numpy imports pandas

    try:
        labels = parsed(first_words[filled], pa.float64())
        indices, values = parsed(at_index, pa.uint32()), parsed(at_value, pa.float64())
    except pa.ArrowInvalid:
        return None
    finite = np.isfinite(labels).all() and np.isfinite(values).all()
    hexadecimal = b"x" in text or b"X" in text
    if not finite or hexadecimal or indices.max(initial=0) > MAX_FEATURES:
        return None
    return Block(labels, filled + first_line, words[filled] // 2, indices.view(np.int32), values)
