import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from olsim.certify.neural.compression import code
from olsim.certify.neural.compression.coder import LARGEST, Decoder, Encoder
from olsim.certify.neural.networks.models import Architecture
from olsim.certify.neural.settings import Model


def encoded(pairs):
    encoder = Encoder()
    for context, value in pairs:
        encoder.number(context, value)
    return encoder.finish()


numbers = st.one_of(st.just(0), st.integers(-10, 10), st.integers(-LARGEST, LARGEST))


@given(st.lists(st.tuples(st.integers(0, 2), numbers), max_size=200))
def test_numbers_come_back(pairs):
    decoder = Decoder(encoded(pairs))
    assert [(context, decoder.number(context)) for context, _ in pairs] == pairs


@pytest.mark.parametrize("zeros", [0.3, 0.99])
def test_the_length_is_close_to_the_entropy(zeros):
    odds = [zeros, *[(1 - zeros) / 4] * 4]
    values = np.random.default_rng(0).choice([0, 1, -1, 2, -2], 20_000, p=odds)
    entropy = len(values) * stats.entropy(np.unique(values, return_counts=True)[1], base=2)
    assert entropy - 8 <= 8 * len(encoded((0, int(v)) for v in values)) <= entropy + 50


def test_the_prior_on_lengths_sums_to_at_most_one():
    assert 0.999 < math.fsum(code.length_mass(bytes(size)) for size in range(2000)) <= 1


@pytest.mark.parametrize("kind", ["mlp", "cnn", "edges"])
def test_the_bytes_alone_give_the_architecture_and_the_weights(kind):
    model = Model(kind=kind, classes=3, hidden=(4,), channels=(2, 3), kernel=2, grid=2)
    architecture, rng = Architecture(model, (2, 5, 6)), np.random.default_rng(0)
    sizes = [tensor.numel() for tensor in architecture.body().parameters()]
    quantised = code.Quantised([16] * len(sizes), [rng.integers(-9, 9, n).tolist() for n in sizes])
    content = code.encode(quantised, architecture, pretrained=False)
    network, found = code.decode(content, None, torch.device("cpu"), "")
    assert found == architecture
    # The last layer has 4 inputs, so its step is 2/sqrt(4).
    assert network.module[-1].weight.flatten().tolist() == quantised.numbers[-2]


@pytest.mark.parametrize("kind", ["mlp", "edges"])
def test_the_fixed_front_sees_each_image_alone_and_ignores_its_scale(kind):
    architecture, images = Architecture(Model(kind=kind), (3, 8, 9)), torch.rand(5, 3, 8, 9)
    images[0] = 0
    alone = torch.cat(
        [architecture.front(255 * image[None].permute(0, 2, 3, 1)) for image in images]
    )
    torch.testing.assert_close(architecture.front(images), alone, atol=1e-3, rtol=0)
