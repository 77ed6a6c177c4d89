"""Labelled images from IDX files, .npz archives, scikit-learn and OpenML."""

import hashlib
import io
import math
import os
import re
import struct
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from olsim.data import read_data
from olsim.data.files import decompressed, status_of
from olsim.data.limits import check_bytes
from olsim.errors import InputError

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_TRAIN_ARRAYS = (
    ("x_train", "y_train"),
    ("x", "y"),
    ("images", "labels"),
    ("data", "target"),
    ("train_images", "train_labels"),
)
_TEST_ARRAYS = (("x_test", "y_test"), ("test_images", "test_labels"))
_OWN_LABELS = "has labels of its own. Leave out data.labels, which is for IDX files."
_LOCAL = "give a local copy with --set data.file=PATH (an .npz file, or IDX files or their folder)"


Labelled = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Images:
    """`train` and `test` each pair pixels with labels. `hashes` has the SHA-256 of each source."""

    train: Labelled
    test: Labelled | None
    hashes: dict[str, str]
    columns: tuple[str, ...] = ()


def read_images(source: str | Path, labels: Path | None = None) -> Images:
    """Text names a packaged set. A file's format is told by its content."""
    if isinstance(source, str):
        if labels is not None:
            raise InputError(f"{source} {_OWN_LABELS}")
        if source.startswith("openml:"):
            return _openml(source)
        dataset = read_data(source)
        rows = dataset.features, np.asarray(dataset.targets)
        return Images(rows, None, {source: dataset.sha256}, dataset.names)
    path, hashes = _idx_in(source) if os.path.isdir(source) else source, dict[str, str]()
    content = _content(path, hashes)
    if content.startswith(b"PK\x03\x04"):
        if labels is not None:
            raise InputError(f"{path.name} {_OWN_LABELS}")
        return Images(*_archive(content, path.name), hashes)

    def idx(file: Path) -> np.ndarray:
        return _idx(_content(file, hashes), file.name)

    pixels = _idx(content, path.name)
    if pixels.ndim == 1:
        raise InputError(f"{path.name} holds labels, not images. Name the IDX file of images.")
    labels = labels or _labels_beside(path)
    if labels is None:
        message = f"{path.name} holds no labels. Name their IDX file with --set data.labels=PATH."
        raise InputError(message)
    train, test = (pixels, idx(labels)), None
    test_path = path.with_name(path.name.replace("train", "t10k"))
    if test_path != path and test_path.is_file() and (test_labels := _labels_beside(test_path)):
        test = idx(test_path), idx(test_labels)
    return Images(train, test, hashes)


def image_shape(shape: tuple[int, ...]) -> tuple[int, int, int]:
    """One example's channels, height and width. A flat row is a square image if it can be."""
    if len(shape) == 1:
        side = math.isqrt(shape[0])
        return (1, side, side) if side * side == shape[0] else (1, 1, shape[0])
    if len(shape) == 2:
        return 1, shape[0], shape[1]
    if len(shape) == 3:
        return (shape[2], shape[0], shape[1]) if shape[2] <= 4 < shape[0] else (*shape,)
    raise InputError(f"An example has the shape {shape}, but an image has at most three axes.")


def _content(path: Path, hashes: dict[str, str]) -> bytes:
    status_of(path)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    hashes[str(path)] = hashlib.sha256(content).hexdigest()
    return decompressed(content, path.name)


def _idx_in(folder: Path) -> Path:
    found = sorted(path for path in folder.glob("*train-images*") if path.is_file())
    if len({path.name.removesuffix(".gz") for path in found}) != 1:
        raise InputError(
            f"{folder} should hold one file like train-images-idx3-ubyte. Name a file."
        )
    return found[0]


def _labels_beside(images: Path) -> Path | None:
    name = re.sub(r"idx\d", "idx1", images.name.replace("images", "labels")).removesuffix(".gz")
    near = (images.with_name(name), images.with_name(f"{name}.gz"))
    return next((path for path in near if path != images and path.is_file()), None)


def _idx(content: bytes, name: str) -> np.ndarray:
    if len(content) < 4 or content[:2] != b"\0\0" or content[2] not in _IDX_TYPES:
        raise InputError(
            f"{name} is neither IDX nor .npz. Save the images with "
            "numpy.savez(file, x_train=images, y_train=labels)."
        )
    dtype, axes = np.dtype(_IDX_TYPES[content[2]]), content[3]
    try:
        shape = struct.unpack_from(f">{axes}I", content, 4)
        return np.frombuffer(content, dtype, offset=4 + 4 * axes).reshape(shape)
    except (struct.error, ValueError):
        raise InputError(f"{name} is damaged or cut short. Fetch it again.") from None


def _archive(content: bytes, name: str) -> tuple[Labelled, Labelled | None]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as members:
            check_bytes(sum(member.file_size for member in members.infolist()), name)
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = {key.lower(): key for key in archive.files}
            train, test = (
                next(
                    (
                        (archive[arrays[x]], archive[arrays[y]])
                        for x, y in pairs
                        if x in arrays and y in arrays
                    ),
                    None,
                )
                for pairs in (_TRAIN_ARRAYS, _TEST_ARRAYS)
            )
    except InputError:
        raise
    except Exception as error:  # NumPy and zipfile raise errors of every kind on a damaged file
        if "allow_pickle" in str(error):
            message = "holds pickled objects, which could run code. Save arrays of numbers."
            raise InputError(f"{name} {message}") from None
        raise InputError(f"{name} is damaged or cut short ({error}). Save it again.") from None
    if train is None:
        held = ", ".join(list(arrays.values())[:8])
        raise InputError(
            f"{name} needs the arrays x_train and y_train, or x and y. It has: {held}."
        )
    return train, test


def _openml(source: str) -> Images:
    try:
        import sklearn.datasets
    except ImportError:
        message = f"{source} needs scikit-learn. Install olsim's datasets extra, or {_LOCAL}."
        raise InputError(message) from None
    name = source.removeprefix("openml:").strip()
    # The first version, so that a later upload under the name cannot change a result.
    which = {"data_id": int(name)} if name.isdecimal() else {"name": name, "version": 1}
    try:
        pixels, labels = sklearn.datasets.fetch_openml(
            **which, return_X_y=True, as_frame=False, n_retries=1
        )
    except Exception as error:  # the network, the server and the parser each have their own
        raise InputError(
            f"{source} cannot be fetched ({error}). Check the name. If you are offline, {_LOCAL}."
        ) from None
    try:
        pixels, labels = np.asarray(pixels, np.float32), np.asarray(labels).astype(float)
    except (TypeError, ValueError):
        message = f"{source} is not dense numbers with numbered classes. Convert it, and {_LOCAL}."
        raise InputError(message) from None
    sha256 = hashlib.sha256(pixels.tobytes() + labels.tobytes()).hexdigest()
    return Images((pixels, labels), None, {source: sha256})
