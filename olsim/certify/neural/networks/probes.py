"""Checks that a user's module is a fixed function of the weights that olsim can see."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from olsim.certify.neural.networks.gaussian import Gaussian, instances_in
from olsim.certify.neural.networks.network import Network
from olsim.certify.neural.networks.scoring import scores
from olsim.errors import InputError

_ROWS = 4


@dataclass(frozen=True)
class Probe:
    """The scores of a law's mean weights on a few fixed inputs, which owe nothing to the data."""

    shape: list[int]
    scores: list[list[float]]

    @classmethod
    def of(cls, network: Network, law: Gaussian, shape: list[int]) -> "Probe":
        # NumPy promises never to change this generator, and saved files depend on it.
        inputs = torch.from_numpy(np.random.RandomState(0).rand(_ROWS, *shape))
        batch, unused = inputs.to(network.device, torch.float32), torch.Generator(network.device)
        return cls(shape, scores(network, Gaussian(law.mean, {}), batch, unused).tolist())

    def repeats(self, network: Network, law: Gaussian, tolerance: float) -> bool:
        """Whether this network gives the same scores, to within a share of the largest."""
        then, now = np.array(self.scores), np.array(self.of(network, law, self.shape).scores)
        slack = tolerance * np.abs(then[np.isfinite(then)]).max(initial=0)
        return then.shape == now.shape and np.allclose(then, now, 0, slack, equal_nan=True)


def refuse_stray_parameters(network: Network, shape: torch.Size) -> None:
    """A parameter that the copy does not own would be neither wiped, nor trained, nor saved."""
    module = network.scratch()
    own = {id(tensor) for tensor in module.parameters()}

    class Watch(TorchFunctionMode):
        def __torch_function__(
            self,
            func: Callable[..., object],
            types: Iterable[type],
            args: Sequence[object] = (),
            kwargs: Mapping[str, object] | None = None,
        ) -> object:
            for tensor in instances_in([args, kwargs], nn.Parameter):
                if id(tensor) not in own:
                    raise InputError(
                        f"The module uses a parameter of the shape {tuple(tensor.shape)} that a "
                        "copy of it does not own, so olsim cannot certify it. Keep layers in "
                        "attributes or an nn.ModuleList, and not in a plain list, a lambda or a "
                        "global."
                    )
            return func(*args, **kwargs or {})

    try:
        with torch.no_grad(), Watch():
            module(torch.zeros((1, *shape), dtype=torch.float32, device=network.device))
    except InputError:
        raise
    except Exception:  # scoring fails in the same way, and explains it
        return
