"""What a GPU is for: olsim there, against olsim on the host's CPU and plain torch on the GPU.

`python benchmarks/gpu.py` takes 1,000,000 rows of 1,000 features, which are 8 GB, and the host
needs room for a few copies. To try it with no GPU:

    python benchmarks/gpu.py --device cpu --rows 20000 --features 50 --images 1000

Times are by the clock, after a small run that warms the caches, and the CPU uses all its cores.
All three get the same rows, and upload them within their time. A certificate's time is that of its
methods; all of `olsim.play` also reads the rows, plays the match and looks for duplicates, on the
CPU. Plain torch works in olsim's precision, with L-BFGS and 100 posterior draws in one product.
For a network it draws all the weights afresh for each image, as the certificate requires.
"""

import argparse
import functools
import time
from collections.abc import Callable
from typing import TypeVar
from unittest import mock

import numpy as np
import torch
from torch import nn
from torch.func import functional_call, vmap

import olsim
from olsim.certify import certifier
from olsim.certify.neural.networks.gaussian import Gaussian
from olsim.certify.neural.networks.modes import plain_modes
from olsim.certify.neural.networks.network import Network
from olsim.certify.neural.networks.scoring import predictions

T = TypeVar("T")
Rows = tuple[np.ndarray, np.ndarray]
LAMBDA, SIGMA, DRAWS, PASSES, BATCH = 0.1, 0.003, 100, 5, 500  # lambda as in the tutorial
METHODS = {"PAC-Bayes": "gibbs-linear", "stability": "stability"}


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """Each work ends by fetching its answer, and so waits for the device."""
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def noisy_rows(count: int, width: int) -> Rows:
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((count, width))
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows, np.sign(rows.sum(axis=1)) * np.where(rng.random(count) < 0.1, -1.0, 1.0)


def sizes_of(count: int) -> list[int]:
    return [count // 100, count // 30, count // 10, count // 3, count]


def with_olsim(method: str, data: Rows, device: str) -> tuple[float, float, list[float]]:
    """The seconds of the methods and of the whole run, and each certificate's empirical risk."""
    spent, certify_match = [], certifier.certify_match

    def watched(*arguments: object) -> object:
        seconds, found = timed(functools.partial(certify_match, *arguments))
        spent.append(seconds)
        return found

    table = {"lambda": LAMBDA, "feature_norm": 1, "centre": "minimiser", "sigma": SIGMA}
    play = functools.partial(
        olsim.play,
        game={"kind": "convex", "loss": "logistic", "comparator": "none"},
        learners=["perceptron"],
        adversaries=[{"kind": "replay", "file": data, "iid": True}],
        certify=table | {"methods": method, "sizes": sizes_of(len(data[1]))},
        device=device,
    )
    with mock.patch.object(certifier, "certify_match", watched):
        whole, results = timed(play)
    return sum(spent), whole, [c["empirical"] for c in results.info["certificates"]]


def fit(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    w = x.new_zeros(x.shape[1], requires_grad=True)
    solver = torch.optim.LBFGS([w], max_iter=100, line_search_fn="strong_wolfe")

    def objective() -> torch.Tensor:
        solver.zero_grad()
        value = nn.functional.softplus(-y * (x @ w)).mean() + LAMBDA / 2 * (w @ w)
        value.backward()
        return value

    solver.step(objective)
    return w.detach()


def with_torch(method: str, data: Rows, device: str) -> list[float]:
    """The same risks in the same order. The bounds are a few scalar operations more."""
    (x, y), sizes = (torch.from_numpy(part).to(device) for part in data), sizes_of(len(data[1]))
    fits, risks = {n: fit(x[:n], y[:n]) for n in sizes}, []
    if method == "stability":
        return [nn.functional.softplus(-y[:n] * (x[:n] @ w)).mean().item() for n, w in fits.items()]
    for informed in (False, True):
        for n, w in fits.items():
            first = n // 4 * informed
            if informed:
                fit(x[:first], y[:first])  # the prior, which only the KL needs
            draws = w[:, None] + SIGMA * torch.randn(len(w), DRAWS, dtype=w.dtype, device=device)
            risks.append((y[first:n, None] * (x[first:n] @ draws) < 0).double().mean().item())
    return risks


def linear(method: str, data: Rows, device: str) -> list[float]:
    (ours, whole, risks), (host, host_whole, host_risks) = (
        with_olsim(method, data, place) for place in (device, "cpu")
    )
    plain, plain_risks = timed(functools.partial(with_torch, method, data, device))
    np.testing.assert_allclose(risks, host_risks, atol=1e-6)
    np.testing.assert_allclose(risks, plain_risks, atol=1e-3 if method == "stability" else 0.03)
    return [ours, host, plain, whole, host_whole]


def cnn() -> nn.Module:
    torch.manual_seed(0)
    layers = [nn.Conv2d(1, 16, 5, 2), nn.ReLU(), nn.Conv2d(16, 32, 3, 2), nn.ReLU(), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(800, 64), nn.ReLU(), nn.Linear(64, 10))


def whole_draws(
    network: Network, law: Gaussian, images: torch.Tensor, generator: torch.Generator
) -> torch.Tensor:
    score = vmap(lambda weights, image: functional_call(network.module, weights, image[None])[0])
    found = []
    for batch in images.split(BATCH):
        weights = {
            name: mean.new_empty(len(batch), *mean.shape)
            .normal_(generator=generator)
            .mul_(law.std[name])
            .add_(mean)
            for name, mean in law.mean.items()
        }
        found.append(score(weights, batch).argmax(1))
    return torch.cat(found)


@torch.no_grad()
def monte_carlo(count: int, device: str) -> list[float]:
    """The labels are those of the posterior's mean, so the noise makes all the errors."""
    module, images = cnn(), torch.randn(count, 1, 28, 28)
    labels = torch.cat([module(batch).argmax(1) for batch in images.split(BATCH)])

    def error_rate(predict: Callable[..., torch.Tensor], place: torch.device) -> float:
        network, generator = Network(module, place, pretrained=True), torch.Generator(place)
        law, x, y = Gaussian.around(network, 0.2), images.to(place), labels.to(place)
        with plain_modes(place):
            wrong = [predict(network, law, x, generator) != y for _ in range(PASSES)]
        return torch.stack(wrong).double().mean().item()

    ways = (predictions, device), (predictions, "cpu"), (whole_draws, device)
    found = [timed(functools.partial(error_rate, how, torch.device(where))) for how, where in ways]
    seconds, rates = zip(*found, strict=True)
    assert max(rates) - min(rates) < 4 / (PASSES * count) ** 0.5, rates
    return list(seconds)


def show(name: str, ours: float, host: float, plain: float, *wholes: float) -> None:
    ratios = f"{host / ours:12.1f}{plain / ours:12.1f}"
    print(f"{name:24}{ours:10.3f}{host:10.3f}{plain:10.3f}{ratios}", flush=True)
    if wholes:
        name, (ours, host) = "  all of olsim.play", wholes
        print(f"{name:24}{ours:10.3f}{host:10.3f}{host / ours:22.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--features", type=int, default=1000)
    parser.add_argument("--images", type=int, default=60_000)
    arguments = parser.parse_args()
    device = arguments.device
    if device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no GPU. --help shows how to try this without one.")
    print(torch.cuda.get_device_name() if device == "cuda" else "No GPU: all three use the CPU.")
    print(f"{'Seconds':24}{'olsim':>10}{'on CPU':>10}{'torch':>10}{'CPU/olsim':>12} torch/olsim")
    data = noisy_rows(arguments.rows, arguments.features)
    for name, method in METHODS.items():
        linear(method, (data[0][:20_000], data[1][:20_000]), device)
        show(name, *linear(method, data, device))
    monte_carlo(BATCH, device)
    show("networks' Monte Carlo", *monte_carlo(arguments.images, device))


if __name__ == "__main__":
    main()
