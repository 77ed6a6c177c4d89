"""From a path to a table: decompression, encodings, and the choice of reader by content."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from olsim.data.formats.binary import read_binary
from olsim.data.formats.delimited import read_delimited
from olsim.data.formats.libsvm import is_libsvm, read_libsvm
from olsim.data.limits import check_bytes
from olsim.data.table import Dialect, Table, bad_file, listed, quoted
from olsim.data.text import decoded
from olsim.errors import InputError, suggestion

_COMPRESSIONS: dict[bytes, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_FORMATS = "Tables are read from CSV, LIBSVM, .npy, .npz, Parquet and .xlsx."
# Folders, what macOS and Windows add to an archive, and the documents that come with data.
_NO_TABLE = re.compile(
    r"/$|(^|/)(\.|__MACOSX/|thumbs\.db|desktop\.ini|read_?me|licen[sc]e|index$)"
    r"|\.(md|pdf|html?|names|docx?|png|jpe?g)$",
    re.IGNORECASE,
)
_OTHER_TEXT = {
    "a web page or XML": re.compile(rb"\s*<(!doctype|html|\?xml)", re.IGNORECASE),
    "JSON or a printed list": re.compile(rb'\s*(\{\s*"|\[\s*[\[{])'),
    "a Git LFS pointer": re.compile(rb"version https://git-lfs"),
}


def status_of(path: Path) -> os.stat_result:
    """The file's status, or an error that says why there is none."""
    try:
        status = path.stat()
    except FileNotFoundError:
        way_out = "Check the path."
        if os.access(path.parent, os.R_OK):
            near = suggestion(path.name, os.listdir(path.parent))
            way_out = near if near.startswith("Did") else way_out
        if re.search(r"(^|/)(https?|ftp|s3):/", path.as_posix()):
            way_out = "Download the data first, and give the path of the file."
        raise bad_file(f"There is no file {path}. {way_out}") from None
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None
    if stat.S_ISDIR(status.st_mode):
        raise bad_file(f"{path} is a folder. Name a data file in it.")
    if not stat.S_ISREG(status.st_mode):
        raise bad_file(f"{path} is not a regular file. Save its data to one, which can be reread.")
    check_bytes(status.st_size, path.name)
    return status


def _unreadable(path: Path, error: Exception) -> InputError:
    reason = getattr(error, "strerror", None) or error
    return bad_file(f"{path} cannot be read: {reason}. Check its path and permissions.")


def read_file(path: Path, dialect: Dialect) -> tuple[Table, str]:
    """The file's table, and the SHA-256 of its bytes."""
    origin = path.name
    try:
        data = path.read_bytes()
    except OSError as error:
        raise _unreadable(path, error) from None
    sha256 = hashlib.sha256(data).hexdigest()
    data, notes = _unzipped(data, origin)
    data = decompressed(data, origin)
    table = read_binary(data, origin, dialect)
    if table is None:
        try:
            text, warnings = decoded(data, origin, dialect.encoding)
        except InputError as error:
            raise InputError(f"{error} {_FORMATS}", key=error.key or "file") from None
        del data  # so that no more than two copies of a large file are held
        data = text.encode()
        del text
        for kind, pattern in _OTHER_TEXT.items():
            if pattern.match(data):
                raise bad_file(f"{origin} is {kind}, not a table. Save the data as CSV.")
        sparse = dialect.separator is None and is_libsvm(data)
        table = (read_libsvm if sparse else read_delimited)(data, origin, dialect)
        table.warnings[:0] = warnings
    table.notes[:0] = notes
    return table, sha256


def _unzipped(data: bytes, origin: str) -> tuple[bytes, list[str]]:
    """The one table in a zip archive, and a note of its name. Other data stays as it is."""
    if not data.startswith(b"PK\x03\x04"):
        return data, []
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()), origin)
            names = archive.namelist()
            if "xl/workbook.xml" in names or all(name.endswith(".npy") for name in names):
                return data, []
            if {"mimetype", "[Content_Types].xml"} & set(names):
                raise bad_file(f"{origin} is a document that olsim cannot read. {_FORMATS}")
            tables = [name for name in names if not _NO_TABLE.search(name)]
            if len(tables) != 1:
                raise bad_file(
                    f"{origin} is a zip archive of {listed(tables or names, 3)}, not of one table. "
                    "Unpack it, and name the file that you mean."
                )
            return archive.read(tables[0]), [f"Read {quoted(tables[0])} from the archive."]
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError) as error:
        raise bad_file(f"{origin} is damaged or cut short ({error}). Fetch it again.") from None
    except RuntimeError:  # which covers a method of compression that Python lacks
        message = "is encrypted, or packed in a way that olsim cannot read. Unpack it."
        raise bad_file(f"{origin} {message}") from None


def decompressed(data: bytes, origin: str) -> bytes:
    unpack = next((kind for magic, kind in _COMPRESSIONS.items() if re.match(magic, data)), None)
    if unpack is None:
        return data
    unpacked = io.BytesIO()
    try:
        with unpack(io.BytesIO(data)) as stream:
            while piece := stream.read(1 << 24):
                check_bytes(unpacked.tell() + len(piece), origin)
                unpacked.write(piece)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise bad_file(f"{origin} is damaged or cut short ({error}). Fetch it again.") from None
    return unpacked.getvalue()
