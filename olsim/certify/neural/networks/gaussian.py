"""Gaussian laws over a network's weights."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch.nn import functional

from olsim import bounds
from olsim.certify.neural.networks.network import Network, Weights

Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Gaussian:
    """Independent coordinates. With no `std`, it is the single network `mean`."""

    mean: Weights
    std: Weights

    @classmethod
    def around(cls, network: Network, std: float) -> "Gaussian":
        mean = network.weights()
        return cls(mean, {k: torch.full_like(v, std * network.scales[k]) for k, v in mean.items()})

    @classmethod
    def point(cls, network: Network) -> "Gaussian":
        return cls(network.weights(), {})

    def kl(self, prior: "Gaussian") -> float:
        """In float64 and rounded up, from the very numbers that the draws use."""
        return bounds.gaussian_kl(
            *(
                torch.cat([part[name].flatten() for name in self.mean]).cpu().double().numpy()
                for part in (self.mean, self.std, prior.mean, prior.std)
            )
        )


class UndrawnMatrix(torch.Tensor):
    """Stands for a Gaussian matrix W, whose product with one vector is drawn in its place.

    Wx has independent coordinates N(mean x, std^2 x^2). So drawing them is exact if W meets one
    vector, once, and nothing else. Any other use calls `misused`, which must raise. The values
    underneath are NaN, so that a use which slipped past would score as an error.
    """

    apply: Callable[[torch.Tensor], torch.Tensor]
    misused: Callable[[], None]

    @classmethod
    def like(
        cls,
        mean: torch.Tensor,
        apply: Callable[[torch.Tensor], torch.Tensor],
        misused: Callable[[], None],
    ) -> "UndrawnMatrix":
        matrix = mean.new_full((), torch.nan).expand(mean.shape).as_subclass(cls)
        matrix.apply, matrix.misused = apply, misused
        return matrix

    @classmethod
    def __torch_function__(
        cls,
        func: Callable[..., object],
        types: Iterable[type],
        args: Sequence[torch.Tensor] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> torch.Tensor:
        found = instances_in([args, kwargs], UndrawnMatrix)
        if func is functional.linear and len(args) == 3 and len(found) == 1 and found[0] is args[1]:
            product = found[0].apply(args[0])
            return product if args[2] is None else product + args[2]
        for matrix in found:
            matrix.misused()
        raise NotImplementedError(f"{func} was given a weight in a way that olsim cannot follow")


def instances_in(value: object, kind: type[Kind]) -> list[Kind]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [found for item in value for found in instances_in(item, kind)]
    return [value] if isinstance(value, kind) else []


def noisy_product(
    inputs: torch.Tensor, mean: torch.Tensor, std: torch.Tensor, noise: torch.Tensor
) -> torch.Tensor:
    variance = functional.linear(inputs.square(), std.square())
    if std.requires_grad:
        variance = variance.clamp_min(1e-30)  # the root has no gradient at an input of zeros
    return functional.linear(inputs, mean) + variance.sqrt() * noise
