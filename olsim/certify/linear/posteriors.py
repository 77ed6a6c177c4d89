"""The Gaussian posteriors N(mean, sigma^2 I) that are tried around a linear learner's output."""

from dataclasses import dataclass

import numpy as np

from olsim import bounds
from olsim.certify.linear.logistic import minimisers
from olsim.certify.matches.inputs import CertificationInput
from olsim.certify.matches.options import Prior
from olsim.certify.passes import kernels

# For means of norm 1 under the 0-1 loss, and for means as they are under any other.
_RELATIVE_SIGMAS = 2.0 ** -np.arange(0, 10.5, 0.5)
_ABSOLUTE_SIGMAS = 2.0 ** np.arange(-11.0, 5)


@dataclass(frozen=True)
class Gaussians:
    """Every pair of a mean and a sigma, against the prior N(`prior_mean`, sigma^2 I).

    The prior has seen the first `first` rows. `priors` is how many priors that makes, each of
    which is paid for. `centres` says in words what each mean is.
    """

    means: np.ndarray
    centres: list[str]
    sigmas: np.ndarray
    prior_mean: np.ndarray
    priors: int
    first: int
    size: int

    @property
    def n(self) -> int:
        return self.size - self.first

    @property
    def rough_kls(self) -> np.ndarray:
        squares = ((self.means - self.prior_mean) ** 2).sum(axis=1)
        return squares[:, None] / (2 * self.sigmas**2)

    def kl(self, mean: np.ndarray, sigma: float) -> float:
        return bounds.gaussian_kl(mean, sigma, self.prior_mean, sigma)


def gaussians(given: CertificationInput, prior: Prior, *, any_scale: bool) -> list[Gaussians]:
    """One set for each size. `any_scale` says that the loss ignores the length of the weights."""
    options, sizes = given.problem.options, given.problem.sizes
    firsts = [options.prior_rows(size, prior) for size in sizes]
    if options.centre == "minimiser":
        points = [solution.point for solution in minimisers(given, [*sizes, *firsts])]
        outputs, earlier = [[point] for point in points[: len(sizes)]], points[len(sizes) :]
    else:
        sums, iterates = given.trajectory.sums, given.trajectory.iterates
        outputs = [[sums[size] / size, iterates[size]] for size in sizes]
        earlier = [sums[first] / max(first, 1) for first in firsts]
    found = []
    for size, first, output, prior_mean in zip(sizes, firsts, outputs, earlier, strict=True):
        means = np.array(output)
        sigmas = _ABSOLUTE_SIGMAS if options.sigma is None else np.unique(options.sigma)
        priors, scaled = len(sigmas), options.sigma is None and any_scale
        if scaled:
            means, prior_mean, sigmas = _unit(means), _unit(prior_mean), _RELATIVE_SIGMAS
            # Around 0, each sigma is the one prior N(0, I) with the posterior's mean rescaled.
            priors = len(sigmas) if first else 1
        if first and options.centre == "learner":
            means = np.vstack([means, (means + prior_mean) / 2, prior_mean])
        centres = _centres(given, first, size, scaled)
        found.append(Gaussians(means, centres, sigmas, prior_mean, priors, first, size))
    return found


def _centres(given: CertificationInput, first: int, size: int, scaled: bool) -> list[str]:
    """Words for a set's means, in their order."""
    one, each = (" (scaled to norm 1)", " (each scaled to norm 1)") if scaled else ("", "")
    if given.problem.options.centre == "minimiser":
        return [given.minimiser(size) + one]
    outputs, early = [given.mean_iterate(size), given.iterate(size)], given.mean_iterate(first)
    midpoints = [f"the midpoint of {output} and {early}{each}" for output in outputs]
    return [output + one for output in outputs] + ([*midpoints, early + one] if first else [])


def risks_of(
    given: CertificationInput, sets: list[Gaussians], measure: kernels.Measure, grid: int
) -> list[np.ndarray]:
    """Each set's risks, of shape (means, grid), on the rows that its prior has not seen."""
    counts = [len(each.means) for each in sets]
    windows = np.repeat([(each.first, each.size) for each in sets], counts, axis=0)
    means = np.vstack([each.means for each in sets])
    risks = kernels.mean_losses(given.arrays, given.sample, means, windows, measure, grid)
    return np.split(risks, np.cumsum(counts)[:-1])


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-300)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
