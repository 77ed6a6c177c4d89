"""A private copy of a module: which of its weights may move, and which layers are refused."""

import copy
import hashlib
import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from olsim.certify.devices import out_of_memory
from olsim.errors import InputError

Weights = dict[str, torch.Tensor]

_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
_TRANSPOSED = (nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)
_WEIGHTED = (nn.Linear, *_CONVOLUTIONS, *_TRANSPOSED)
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)
_INSTANCE_NORMS = (nn.InstanceNorm1d, nn.InstanceNorm2d, nn.InstanceNorm3d)
# These are part of the prior: they learn from its rows alone, and the posterior keeps them.
_FIXED = (*_BATCH_NORMS, *_INSTANCE_NORMS, nn.LayerNorm, nn.GroupNorm, nn.RMSNorm, nn.PReLU)


class Network:
    """`scales` has 1/sqrt(fan-in) for each tensor that a posterior or a code may change.

    Unless it is `pretrained`, every parameter is wiped, so none can carry a trace of the sample.
    Certified rows only ever meet a `scratch` copy, so no state of `module` can learn from them.
    """

    def __init__(self, module: nn.Module, device: torch.device, *, pretrained: bool) -> None:
        if not isinstance(module, nn.Module):
            raise InputError(f"The network should be a torch.nn.Module, not {module!r:.60}.")
        for name, layer in module.named_modules():
            _check_layer(name, layer)
        self.module, self.device, self.pretrained = module, device, pretrained
        self.module = self.scratch().to(device, torch.float32).eval()
        for attributes in map(vars, self.module.modules()):
            # `to` moves only parameters and buffers.
            attributes |= {k: v.to(device) for k, v in attributes.items() if torch.is_tensor(v)}
        if not pretrained:
            self._wipe()
        self.scales: dict[str, float] = {}
        self.matrices: set[str] = set()
        for name, tensor in self.module.named_parameters():
            layer = self.module.get_submodule(name.rpartition(".")[0])
            if isinstance(layer, _WEIGHTED) and tensor.requires_grad:
                self.scales[name] = 1 / math.sqrt(max(1, math.prod(layer.weight.shape[1:])))
                if isinstance(layer, nn.Linear) and tensor is layer.weight:
                    self.matrices.add(name)
            if not tensor.isfinite().all():
                raise InputError(f"The module's '{name}' is not finite. Train it again.")
        if not self.scales:
            raise InputError(
                "The module has no linear or convolutional layer with requires_grad set, "
                "so there is nothing to put a posterior on."
            )

    def _wipe(self) -> None:
        self.module.requires_grad_(True)
        for layer in self.module.modules():
            if isinstance(layer, _FIXED):
                layer.reset_parameters()
            elif isinstance(layer, _WEIGHTED):
                for tensor in layer.parameters(recurse=False):
                    nn.init.zeros_(tensor)

    def scratch(self) -> nn.Module:
        try:
            return copy.deepcopy(self.module)
        except Exception as error:  # a module's attributes can fail in any way
            if out_of_memory(error):
                raise
            raise InputError(f"copy.deepcopy must work on the module, but: {error}") from None

    def weights(self) -> Weights:
        return {name: self.module.get_parameter(name).detach().clone() for name in self.scales}

    def assign(self, weights: Mapping[str, torch.Tensor]) -> None:
        with torch.no_grad():
            for name in self.scales:
                self.module.get_parameter(name).copy_(weights[name])

    def random_weights(self, generator: torch.Generator) -> Weights:
        """Uniform within each tensor's scale, as torch starts them."""
        return {
            name: tensor.uniform_(-self.scales[name], self.scales[name], generator=generator)
            for name, tensor in self.weights().items()
        }

    def foreign_tensors(self) -> list[str]:
        """Buffers and attributes whose origin only the module's author knows."""
        return [
            f"{path}.{name}".removeprefix(".")
            for path, layer in self.module.named_modules()
            if not isinstance(layer, _FIXED)
            for name, value in (*layer.named_buffers(recurse=False), *vars(layer).items())
            if isinstance(value, torch.Tensor | np.ndarray)
        ]

    def fingerprint(self) -> str:
        """Tells apart modules that differ in their layers, or in the values that they keep."""
        digest = hashlib.sha256(repr(list(self.scales)).encode())
        for name, tensor in (*self.module.named_parameters(), *self.module.named_buffers()):
            digest.update(f"{name}{list(tensor.shape)}".encode())
            digest.update(tensor.detach().cpu().numpy().tobytes())
        return digest.hexdigest()[:16]


def _check_layer(name: str, layer: nn.Module) -> None:
    kind = type(layer).__name__
    called = f"The layer '{name}' ({kind})" if name else f"The module ({kind})"
    own = dict(layer.named_parameters(recurse=False))
    if isinstance(layer, torch.jit.ScriptModule):
        raise InputError(f"{called} is TorchScript. Give the module that it was made from.")
    if any(map(nn.parameter.is_lazy, [*own.values(), *layer.buffers(recurse=False)])):
        raise InputError(f"{called} is lazy. Call the module once on zeros, to give it a shape.")
    if isinstance(layer, _BATCH_NORMS) and not layer.track_running_stats:
        raise InputError(
            f"{called} makes a prediction depend on the rest of its batch. "
            "Set track_running_stats=True, or use GroupNorm."
        )
    known = {"weight", "bias"} if isinstance(layer, (*_WEIGHTED, *_FIXED)) else set()
    if unknown := sorted(own.keys() - known):
        raise InputError(
            f"{called} has the parameter '{unknown[0]}', which olsim cannot certify. Parameters "
            "must be the weights and biases of linear, convolutional, normalising or PReLU layers."
        )
