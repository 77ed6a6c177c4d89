"""The array library and device that do the heavy work, always in float64."""

from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np

from olsim.certify.devices import torch_device
from olsim.certify.passes.sample import MOST_HELD, Sample
from olsim.core.hooks.batch import Rows

if TYPE_CHECKING:
    import torch

# On the device. `PlainArrays` lets NumPy's arrays stand in, as the kernels use only what both have.
Array: TypeAlias = "torch.Tensor"
Shape: TypeAlias = tuple[int, ...]
_TINY, _STRETCH = 1e-140, 1e200  # A norm under the first is found again from a stretched row.


def norms_of(rows: Rows) -> np.ndarray:
    """Each row's norm. It is 0 only for a row of zeros, though its square may underflow."""

    def plain(part: Rows) -> np.ndarray:
        if isinstance(part, np.ndarray):
            return np.sqrt(np.einsum("ij,ij->i", part, part))
        return np.sqrt(part.power(2).sum(axis=1))

    norms = plain(rows)
    if len(tiny := np.flatnonzero(norms < _TINY)):
        norms[tiny] = plain(rows[tiny] * _STRETCH) / _STRETCH
    return norms


def torch_arrays(name: str) -> "Arrays":
    device = torch_device(name)
    return Arrays(device) if device.type == "cpu" else GpuArrays(device)


class Arrays:
    """torch on the CPU. The kernels use only what `xp` shares with NumPy."""

    cells = 2**18  # the most numbers in a temporary: a CPU is fastest within its cache

    def __init__(self, device: "torch.device") -> None:
        import torch

        self.xp: ModuleType = torch
        self._device, self.device = device, device.type

    def put(self, values: Rows) -> Array:
        if hasattr(values, "tocoo"):
            entries = values.tocoo()
            places = self.xp.from_numpy(np.stack([entries.row, entries.col]).astype(np.int64))
            with self.xp.sparse.check_sparse_tensor_invariants(False):
                matrix = self.xp.sparse_coo_tensor(places, entries.data.copy(), entries.shape)
            return matrix.to(self._device).coalesce()
        return self.xp.from_numpy(np.require(values, np.float64, ["C", "W"])).to(self._device)

    def get(self, values: Array) -> np.ndarray:
        return values.detach().cpu().numpy()

    def zeros(self, shape: Shape) -> Array:
        return self.xp.zeros(shape, dtype=self.xp.float64, device=self._device)

    def normals(self, rng: np.random.Generator) -> Callable[[Shape], Array]:
        """A source of standard normal numbers, fixed by `rng`."""
        return lambda shape: self.put(rng.standard_normal(shape))

    def block_length(self, sample: Sample) -> int:
        return max(1, min(self.cells // 8, 8 * self.cells // sample.row_cells))

    def can_hold(self, sample: Sample) -> bool:
        return sample.size * sample.row_cells <= MOST_HELD

    def columns(self, rows: np.ndarray) -> Array:
        """Dense rows on the device, transposed."""
        return self.put(rows.T)

    def norms(self, rows: np.ndarray, columns: Array) -> Array:
        """Of dense rows, which are on the device as `columns`."""
        return self.put(norms_of(rows))

    def sparse_part(self, rows: Array, span: slice) -> Array:
        return rows.narrow_copy(0, span.start, span.stop - span.start).coalesce()

    def erfc(self, values: Array) -> Array:
        return self.xp.special.erfc(values)

    def sigmoid(self, values: Array) -> Array:
        return self.xp.sigmoid(values)


class GpuArrays(Arrays):
    """torch on a GPU, which keeps the rows, and makes its own norms and random numbers."""

    cells = 2**24

    def normals(self, rng: np.random.Generator) -> Callable[[Shape], Array]:
        generator = self.xp.Generator(self._device).manual_seed(int(rng.integers(2**63)))
        return lambda shape: self.xp.randn(
            shape, generator=generator, dtype=self.xp.float64, device=self._device
        )

    def block_length(self, sample: Sample) -> int:
        """It ignores the free memory, which must not change a seed's numbers."""
        return max(1, min(self.cells // 32, 2 * self.cells // sample.row_cells))

    def can_hold(self, sample: Sample) -> bool:
        """In half of the free memory, of which torch's own cache is a part."""
        cuda = self.xp.cuda
        free = cuda.mem_get_info()[0] + cuda.memory_reserved() - cuda.memory_allocated()
        # A sparse entry has two indices. A row has a target, a norm and two terms of its margin.
        per_row = sample.row_cells * (3 if sample.sparse else 1) + 4
        return bool(8 * sample.size * per_row <= free / 2)

    def columns(self, rows: np.ndarray) -> Array:
        return self.put(rows).T.contiguous()

    def norms(self, rows: np.ndarray, columns: Array) -> Array:
        norm = self.xp.linalg.vector_norm
        plain, stretched = norm(columns, dim=0), norm(columns * _STRETCH, dim=0)
        return self.xp.where(plain < _TINY, stretched / _STRETCH, plain)


class PlainArrays(Arrays):
    """The same kernels on NumPy, for work that is over before torch could be imported."""

    def __init__(self) -> None:
        self.xp, self.device = np, "cpu"

    def put(self, values: Rows) -> Array:
        return cast(Array, values if hasattr(values, "tocoo") else np.asarray(values, np.float64))

    def get(self, values: Array) -> np.ndarray:
        return np.asarray(values)

    def zeros(self, shape: Shape) -> Array:
        return self.put(np.zeros(shape))

    def sparse_part(self, rows: Array, span: slice) -> Array:
        return rows[span]

    def erfc(self, values: Array) -> Array:
        from scipy.special import erfc

        return erfc(values)

    def sigmoid(self, values: Array) -> Array:
        from scipy.special import expit

        return expit(values)
