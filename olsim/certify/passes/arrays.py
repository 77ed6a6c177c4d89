"""The array library and device that do the heavy work, always in float64."""

from types import ModuleType
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np

from olsim.certify.devices import torch_device
from olsim.core.hooks.batch import Rows

if TYPE_CHECKING:
    from torch import Tensor

# On the device. `PlainArrays` lets NumPy's arrays stand in, as the kernels use only what both have.
Array: TypeAlias = "Tensor"


class Arrays:
    """torch on a device. The kernels use only what `xp` shares with NumPy."""

    def __init__(self, device: str) -> None:
        self._device = torch_device(device)
        import torch

        self.xp: ModuleType = torch
        self.device = self._device.type
        # The most numbers in a temporary: a CPU is fastest within its cache.
        self.cells = 2**22 if self.device == "cuda" else 2**18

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

    def erfc(self, values: Array) -> Array:
        return self.xp.special.erfc(values)

    def sigmoid(self, values: Array) -> Array:
        return self.xp.sigmoid(values)


class PlainArrays(Arrays):
    """The same kernels on NumPy, for work that is over before torch could be imported."""

    def __init__(self) -> None:
        self.xp, self.device, self.cells = np, "cpu", 2**18

    def put(self, values: Rows) -> Array:
        return cast(Array, values if hasattr(values, "tocoo") else np.asarray(values, np.float64))

    def get(self, values: Array) -> np.ndarray:
        return np.asarray(values)

    def erfc(self, values: Array) -> Array:
        from scipy.special import erfc

        return erfc(values)

    def sigmoid(self, values: Array) -> Array:
        from scipy.special import expit

        return expit(values)
