"""What the training loops share."""

import contextlib
import math
from collections.abc import Iterator, Sequence

import torch
from torch.nn import functional

from olsim import bounds
from olsim.certify.devices import out_of_memory
from olsim.certify.neural.data.sample import Sample
from olsim.certify.neural.progress import Progress
from olsim.errors import InputError


def batches(
    sample: Sample,
    epochs: int,
    size: int,
    generator: torch.Generator,
    progress: Progress,
    name: str,
) -> Iterator[tuple[float, Sample]]:
    """Shuffled batches of nearly equal size, each with the share of the training that is done."""
    count = math.ceil(len(sample) / size)
    with progress.task(name, epochs * count) as advance:
        for epoch in range(epochs):
            order = torch.randperm(len(sample), generator=generator, device=generator.device)
            for step, rows in enumerate(order.tensor_split(count)):
                yield (epoch * count + step) / (epochs * count), sample[rows]
                advance(1)


class Descent:
    """Adam over groups of tensors, each with its peak rate. The rates rise, and then fall to 0."""

    def __init__(
        self, groups: Sequence[tuple[Sequence[torch.Tensor], float]], decay: float = 0.0
    ) -> None:
        self.peaks = [rate for _, rate in groups]
        self.adam = torch.optim.AdamW(
            [{"params": list(tensors)} for tensors, _ in groups],
            betas=(0.9, 0.99),
            weight_decay=decay,
            fused=True,
        )

    def step(self, loss: torch.Tensor, done: float) -> None:
        for group, peak in zip(self.adam.param_groups, self.peaks, strict=True):
            group["lr"] = peak * min(0.05 + done / 0.05, 1.0, (1 - done) / 0.7)
        self.adam.zero_grad()
        loss.backward()
        self.adam.step()


class BoundObjective:
    """The kl bound, made linear at the present 0-1 error and KL, with a surrogate for the error.

    The surrogate is (1 - p^a)/a, where p is the softmax of the right class. It lies in [0, 1/a].
    As a grows, it turns from nearly the cross-entropy into nearly the 0-1 loss. It still moves
    more than the error does, by about the factor `overstated`.
    """

    def __init__(self, n: int, delta: float, device: torch.device, overstated: float) -> None:
        self.overstated = overstated
        self.n, self.confidence = n, math.log(2 * math.sqrt(n) / delta)
        self.log_sharpness = torch.ones((), device=device, requires_grad=True)
        self.errors = self.seen = 0.0

    def __call__(
        self, scores: torch.Tensor, labels: torch.Tensor, kl: torch.Tensor, done: float
    ) -> torch.Tensor:
        # The 0-1 loss ignores the scale of the scores, so the surrogate must not pay KL for it.
        scores = scores.reshape(len(labels), -1)
        scores = scores - scores.mean(1, keepdim=True)
        scores = scores * self.log_sharpness.exp() * (scores.square().mean() + 1e-20).rsqrt()
        power = min(0.7, 0.1 + 1.2 * done)
        log_loss = functional.cross_entropy(scores, labels, reduction="none")
        surrogate = -torch.expm1(-power * log_loss).mean() / power
        self.errors = 0.95 * self.errors + int((scores.argmax(1) != labels).sum())
        self.seen = 0.95 * self.seen + len(labels)
        return surrogate + self.overstated * kl * self._price(float(kl.detach()))

    def _price(self, kl: float) -> float:
        """The error that is worth one nat: the ratio of the bound's two partial derivatives."""
        if not math.isfinite(kl):
            raise diverged("posterior")
        q = min(0.5, (self.errors + 0.5) / (self.seen + 1))
        p = min(0.999, bounds.kl_inverse(q, (max(kl, 0.0) + self.confidence) / self.n))
        return 1 / (self.n * math.log(p * (1 - q) / (q * (1 - p))))


def diverged(table: str) -> InputError:
    return InputError(
        f"The {table}'s training reached numbers that are not finite. "
        "Lower its rate, or scale the inputs down by a fixed number. "
        "On the same rows that is a second try, which 'tries' or 'tuned' must pay for.",
        key=(table, "rate"),
    )


@contextlib.contextmanager
def training() -> Iterator[None]:
    """Gradients are on, and a module that fails on a batch is bad input."""
    try:
        with torch.enable_grad():
            yield
    except InputError:
        raise
    except (RuntimeError, ValueError) as error:
        if out_of_memory(error):
            raise
        cause = str(error).strip().partition("\n")[0][:300]
        raise InputError(
            f"The network cannot be trained ({cause}). It must take a batch of any size, and "
            "return scores that can be differentiated."
        ) from None
