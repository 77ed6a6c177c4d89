"""A fresh draw for each example, against whole draws of the weights in plain torch."""

import copy

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn
from torch.nn import functional

from olsim.certify.neural.networks.gaussian import Gaussian
from olsim.certify.neural.networks.network import Network
from olsim.certify.neural.networks.scoring import predictions, scores

CPU = torch.device("cpu")


class Custom(nn.Module):
    def __init__(self, forward, **layers):
        super().__init__()
        self.rule = forward
        for name, layer in layers.items():
            self.add_module(name, layer)

    def forward(self, x):
        return self.rule(self, x)


def tied():
    first, second = nn.Linear(16, 2), nn.Linear(16, 2)
    second.weight = first.weight
    return Custom(lambda m, x: m.a(x) + m.b(x), a=first, b=second)


def swallowing(m, x):
    try:
        return m.a(x) + m.a(x)
    except Exception:
        return x[:, :2]


# Each module, and the matrices whose products may be drawn in their place.
MODULES = {
    "mlp": (
        lambda: nn.Sequential(nn.Linear(16, 8), nn.ReLU(), nn.Linear(8, 2)),
        {"0.weight", "2.weight"},
    ),
    "convolution": (
        lambda: Custom(
            lambda m, x: m.out(m.conv(x.view(-1, 1, 4, 4)).mean((2, 3))),
            conv=nn.Conv2d(1, 3, 2, bias=False),
            out=nn.Linear(3, 2, bias=False),
        ),
        {"out.weight"},
    ),
    "used twice": (lambda: Custom(lambda m, x: m.a(x) + m.a(x), a=nn.Linear(16, 2)), set()),
    "tied": (tied, set()),
    "over tokens": (
        lambda: Custom(lambda m, x: m.a(x.view(-1, 8, 2)).mean(1), a=nn.Linear(2, 2, bias=False)),
        set(),
    ),
    "read directly": (
        lambda: Custom(lambda m, x: m.a(x) + x @ m.a.weight.T, a=nn.Linear(16, 2)),
        set(),
    ),
    "catches errors": (lambda: Custom(swallowing, a=nn.Linear(16, 2)), set()),
}


def whole_draws(module, law, inputs, count):
    module = copy.deepcopy(module)
    with torch.no_grad():
        for _ in range(count):
            for name, tensor in module.named_parameters():
                tensor.copy_(torch.normal(law.mean[name], law.std[name]))
            yield module(inputs)


@pytest.mark.parametrize("name", MODULES)
def test_scores_have_the_law_of_whole_draws(name):
    build, undrawn = MODULES[name]
    module, row = build(), torch.rand(1, 16) + 0.5
    network = Network(module, CPU, pretrained=True)
    law = Gaussian.around(network, 1.0)
    law.std.update({k: v * (0.5 + torch.rand_like(v)) for k, v in law.std.items()})
    fast = scores(network, law, row.expand(20_000, 16), torch.Generator().manual_seed(1))
    slow = torch.cat(list(whole_draws(module, law, row, 3000)))
    assert network.matrices == undrawn
    assert stats.ks_2samp(fast[:, 0] - fast[:, 1], slow[:, 0] - slow[:, 1]).pvalue > 1e-3
    # Drawing the activations of a shared weight would shrink this by 29% or more.
    assert fast.std(0) / slow.std(0) == pytest.approx([1, 1], abs=0.08)
    assert abs(np.corrcoef(fast[::2, 0], fast[1::2, 0])[0, 1]) < 0.04


def test_gibbs_error_of_a_trained_cnn_agrees_with_whole_draws(digits):
    images, labels = torch.tensor(digits[0][:300]).view(-1, 1, 8, 8), torch.tensor(digits[1][:300])
    module = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 10))
    adam = torch.optim.Adam(module.parameters(), 0.02)
    for _ in range(40):
        adam.zero_grad()
        functional.cross_entropy(module(images), labels).backward()
        adam.step()
    network, generator = Network(module, CPU, pretrained=True), torch.Generator().manual_seed(1)
    law = Gaussian.around(network, 1.0)
    found = predictions(network, law, images.repeat(60, 1, 1, 1), generator)
    fast = (found != labels.repeat(60)).double().mean()
    slow = [(s.argmax(1) != labels).double().mean() for s in whole_draws(module, law, images, 600)]
    assert np.mean(slow) > 0.05 + (module(images).argmax(1) != labels).double().mean()
    assert fast == pytest.approx(np.mean(slow), abs=4 * np.hypot(stats.sem(slow), 0.0035))


def test_linear_gibbs_error_has_its_closed_form():
    module, row = nn.Linear(3, 2, bias=False), torch.tensor([[1.0, -2.0, 0.5]])
    network = Network(module, CPU, pretrained=True)
    mean = torch.tensor([[0.5, -0.2, 0.0], [0.0, 0.0, 0.2]])
    law = Gaussian({"weight": mean}, {"weight": torch.full((2, 3), 0.3)})
    found = predictions(network, law, row.expand(40_000, 3), torch.Generator().manual_seed(1))
    exact = stats.norm.cdf(-0.8 / (0.3 * np.sqrt(2 * 5.25)))
    assert found.double().mean() == pytest.approx(exact, abs=0.008)
    # Every draw gives a tie at zero, and a tie goes to the first class.
    assert not predictions(network, law, torch.zeros(100, 3), torch.Generator()).any()


def test_an_example_is_scored_alone_whatever_the_module_does():
    def gossip(m, x):
        m.memory = getattr(m, "memory", 0) + x.mean(0)
        return m.a(x + m.memory)

    network, rows = (
        Network(Custom(gossip, a=nn.Linear(4, 3)), CPU, pretrained=True),
        torch.rand(5, 4),
    )
    law = Gaussian.point(network)
    for _ in range(2):
        found = scores(network, law, rows, torch.Generator())
        torch.testing.assert_close(found, network.module.a(2 * rows).detach())


def test_scores_that_are_not_finite_predict_no_class():
    network = Network(Custom(lambda m, x: m.a(x.log()), a=nn.Linear(2, 2)), CPU, pretrained=True)
    rows = torch.tensor([[-1.0, 1.0], [1.0, 1.0]])
    found = predictions(network, Gaussian.point(network), rows, torch.Generator())
    assert found[0] == -1
    assert found[1] >= 0


def test_scoring_never_waits_for_its_device():
    """A tensor on `meta` has no values to read, and refuses operands from the CPU."""
    module = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 10))
    network = Network(module, CPU, pretrained=True)
    network.module.to("meta")
    images, law = torch.empty(1200, 1, 8, 8, device="meta"), Gaussian.around(network, 1.0)
    found = predictions(network, law, images, torch.Generator())
    assert (found.shape, found.device.type) == ((1200,), "meta")
