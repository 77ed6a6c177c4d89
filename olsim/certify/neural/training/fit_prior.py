"""Ordinary training of the network at the centre of a learnt prior."""

import torch
from torch.nn import functional

from olsim.certify.neural.data.sample import Sample, seed_for, stream
from olsim.certify.neural.networks.network import Network
from olsim.certify.neural.progress import Progress
from olsim.certify.neural.settings import Plan, enough_epochs
from olsim.certify.neural.training.descent import Descent, batches, diverged, training

_BATCH = 100


@training()
def fit_prior(network: Network, part: Sample, plan: Plan, progress: Progress) -> None:
    """Changes the module, running statistics included. It is given the prior's rows alone."""
    module, settings = network.module.train(), plan.prior
    generator = stream(plan.seed, "prior", network.device)
    tensors = [tensor for tensor in module.parameters() if tensor.requires_grad]
    descent = Descent([(tensors, settings.rate)], decay=0.05)
    epochs = settings.epochs or enough_epochs(20, 1000, len(part), _BATCH)
    steps = batches(part, epochs, _BATCH, generator, progress, "Training the prior")
    gpus = [network.device] if network.device.type == "cuda" else []
    # Dropout draws from the global generator.
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed_for(plan.seed, "dropout"))
        if gpus:
            torch.cuda.manual_seed(seed_for(plan.seed, "dropout"))
        for done, batch in steps:
            inputs = batch.inputs
            if settings.augment:
                inputs = _warped(
                    inputs, settings.augment * min(1.0, 0.3 + 3 * (1 - done)), generator
                )
            scores = module(inputs).reshape(len(batch), -1)
            descent.step(functional.cross_entropy(scores, batch.labels, label_smoothing=0.1), done)
    module.eval().zero_grad()
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise diverged("prior")


def _warped(images: torch.Tensor, strength: float, generator: torch.Generator) -> torch.Tensor:
    """Each image, moved, turned, stretched and bent by a random field of its own."""
    count, _, height, width = images.shape
    axes = [(2 * torch.arange(n, device=images.device) + 1) / n - 1 for n in (height, width)]
    y, x = (axis.flatten() for axis in torch.meshgrid(*axes, indexing="ij"))
    waves = [wave(4 * t) for wave in (torch.sin, torch.cos) for t in (x, y, x + y, x - y)]
    fields = torch.stack([torch.full_like(x, 0.06), 0.1 * x, 0.1 * y, *(0.02 * w for w in waves)])
    amounts = torch.randn((count, 2, len(fields)), generator=generator, device=images.device)
    grid = (torch.stack([x, y]) + strength * amounts @ fields).view(count, 2, height, width)
    return functional.grid_sample(images, grid.permute(0, 2, 3, 1), align_corners=False)
