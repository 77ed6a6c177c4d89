"""Labelled examples, their split into parts, and the random streams."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike

from olsim.certify.columns import Table
from olsim.certify.duplicates import row_hashes
from olsim.errors import InputError

# A guard only ever refuses, so its level is no part of delta.
_SUSPICIOUS = 1e-6


@dataclass(frozen=True)
class Sample:
    """Indexing copies the rows, so code that is handed a part cannot reach the rest."""

    inputs: torch.Tensor
    labels: torch.Tensor

    @classmethod
    def of(cls, inputs: Table, labels: ArrayLike, name: str) -> "Sample":
        rows, values = as_inputs(inputs, name), _numbers(labels, f"The labels of {name}")
        values = values[:, 0] if values.shape[1:] == (1,) else values
        if values.shape != (len(rows),):
            raise InputError(
                f"There are {len(rows):,} examples in {name}, but its labels have the shape "
                f"{values.shape}. Give one class number for each example."
            )
        wrong = ~((values >= 0) & (values == np.floor(values)) & (values.astype(float) < 2**31))
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"Example {row + 1} of {name} has the label {values[row]}. "
                "Number the classes 0, 1, 2 and so on."
            )
        return cls(rows, torch.from_numpy(values.astype(np.int64)))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray | torch.Tensor) -> "Sample":
        index = torch.as_tensor(rows, device=self.labels.device)
        return Sample(self.inputs[index], self.labels[index])

    def to(self, device: torch.device) -> "Sample":
        return Sample(self.inputs.to(device), self.labels.to(device))

    def check_classes(self, classes: int, name: str, way_out: str) -> None:
        if (largest := int(self.labels.max())) >= classes:
            raise InputError(
                f"There is a label {largest} in {name}, but the network's classes are 0 to "
                f"{classes - 1}. {way_out}"
            )

    def hashes(self) -> np.ndarray:
        """One for each input. An image that recurs under another label is a duplicate too."""
        return row_hashes(self.inputs.flatten(1).cpu().numpy())


def as_inputs(inputs: Table, name: str) -> torch.Tensor:
    """Finite float32 numbers on the CPU, with an example along the first axis."""
    values = _numbers(inputs, f"The inputs of {name}")
    if values.ndim < 2 or values.size == 0:
        raise InputError(
            f"The inputs of {name} have the shape {values.shape}. "
            "Give a row or an image for each example, and at least one example."
        )
    with np.errstate(over="ignore"):
        values = np.array(values, np.float32, order="C")
    finite = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    if not finite.all():
        raise InputError(
            f"Example {finite.argmin() + 1} of {name} has a value that is missing, infinite or "
            "too large for float32. Fill it in by a fixed rule."
        )
    return torch.from_numpy(values)


def _numbers(values: Table, name: str) -> np.ndarray:
    try:
        array = np.asarray(values.detach().cpu() if isinstance(values, torch.Tensor) else values)
    except (TypeError, ValueError, RuntimeError):
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} should be an array or a tensor of numbers.")
    return array


def differ_in_labels(first: Sample, second: Sample) -> bool:
    """Whether a chi-squared test shows that two parts do not come from one distribution."""
    from scipy.special import chdtrc

    classes = int(max(first.labels.max(), second.labels.max())) + 1
    counts = np.array([np.bincount(p.labels.cpu(), minlength=classes) for p in (first, second)])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    common = expected.min(axis=0) >= 2  # the test is wrong about rare classes
    statistic = ((counts - expected)[:, common] ** 2 / expected[:, common]).sum()
    return bool(chdtrc(max(1, common.sum() - 1), statistic) < _SUSPICIOUS)


def seed_for(seed: int, purpose: str) -> int:
    return int(np.random.SeedSequence([zlib.crc32(purpose.encode()), seed]).generate_state(1)[0])


def stream(seed: int, purpose: str, device: torch.device | str = "cpu") -> torch.Generator:
    """A generator for one purpose, so that no draw is shared by training and by scoring."""
    return torch.Generator(device).manual_seed(seed_for(seed, purpose))


def shuffled(rows: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    return np.random.default_rng(seed_for(seed, purpose)).permutation(rows)
