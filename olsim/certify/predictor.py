"""What every certified predictor offers, whether it comes from a match or is a network."""

import os
from typing import Protocol

import numpy as np

from olsim.certify.columns import Table
from olsim.errors import InputError, path_of
from olsim.storage.atomic import atomic_write

Seed = np.random.Generator | int | None


class Predictor(Protocol):
    """A predictor as it was certified. If it is random, each prediction makes a fresh draw.

    Attributes
    ----------
    description : str
        The certificate's `predictor`.
    columns : tuple of str
        The names of its features, if its rows had names.
    """

    description: str
    columns: tuple[str, ...]

    def predict(self, rows: Table, rng: Seed = None) -> np.ndarray:
        """Return one prediction for each row.

        A frame's columns are matched by name, and an array's by position. The certified risk is a
        mean over the draws, so `rng` is only for repeating a result.
        """

    def as_bytes(self) -> bytes:
        """Return the content of its file. Nothing in it is pickled."""

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the file that `olsim.load_predictor` reads."""
        path = path_of(file, "file")
        try:
            atomic_write(path, self.as_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot write {file}: {getattr(error, 'strerror', error)}.") from None
