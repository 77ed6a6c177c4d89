"""A network as bytes: its architecture if it is built in, then each tensor's step and numbers.

`decode` is a fixed function of the bytes, and of the user's module if there is one. That is all
that the compression bound needs of it.
"""

from dataclasses import dataclass

import torch
from torch import nn

from olsim.certify.neural.compression.coder import Decoder, Encoder
from olsim.certify.neural.networks.models import Architecture
from olsim.certify.neural.networks.network import Network
from olsim.certify.neural.settings import Model, table
from olsim.errors import InputError

STEPS_PER_OCTAVE = 16
STEP_LEVELS = range(-40 * STEPS_PER_OCTAVE, 40 * STEPS_PER_OCTAVE + 1)
_KINDS = ("mlp", "cnn", "edges", "module", "pretrained module")
_MOST_LAYERS = 1000


@dataclass(frozen=True)
class Quantised:
    """For each tensor, its change is numbers * 2^(level / STEPS_PER_OCTAVE) / sqrt(fan-in)."""

    levels: list[int]
    numbers: list[list[int]]


def length_mass(code: bytes) -> float:
    """The prior on the number of bytes. Over 0, 1, 2, ... it sums to 1."""
    return 1 / ((len(code) + 1) * (len(code) + 2))


def encode(quantised: Quantised, architecture: Architecture | None, *, pretrained: bool) -> bytes:
    encoder = Encoder()
    if architecture is None:
        header = [_KINDS.index("pretrained module" if pretrained else "module")]
    else:
        model = architecture.model
        header = [_KINDS.index(model.kind), *architecture.shape]
        header += [model.classes, model.kernel, model.grid, int(model.batch_norm)]
        header += [len(model.hidden), *model.hidden, len(model.channels), *model.channels]
    for value in header:
        encoder.number("header", value)
    for place, (level, numbers) in enumerate(zip(quantised.levels, quantised.numbers, strict=True)):
        encoder.number("header", level)
        for value in numbers:
            encoder.number(place, value)
    return encoder.finish()


def decode(
    code: bytes, module: nn.Module | None, device: torch.device, fingerprint: str
) -> tuple[Network, Architecture | None]:
    """`fingerprint` is of the network before any training. It only checks the user's module."""
    decoder = Decoder(code)
    kind = _KINDS[_within(decoder, range(len(_KINDS)))]
    architecture = None if kind.endswith("module") else _blueprint(kind, decoder)
    network = Network(body_of(architecture, module), device, pretrained=kind == "pretrained module")
    if architecture is None and network.fingerprint() != fingerprint:
        raise InputError(
            "The code belongs to a module with other layers or weights. Give the one certified."
        )
    weights = network.weights()
    for place, (name, tensor) in enumerate(weights.items()):
        step = network.scales[name] * 2 ** (_within(decoder, STEP_LEVELS) / STEPS_PER_OCTAVE)
        numbers = [decoder.number(place) for _ in range(tensor.numel())]
        tensor += step * tensor.new_tensor(numbers).view(tensor.shape)
    network.assign(weights)
    return network, architecture


def body_of(architecture: Architecture | None, module: nn.Module | None) -> nn.Module:
    if architecture is not None and module is not None:
        raise InputError("This is a built-in network, which needs no module. Leave it out.")
    if architecture is not None:
        return architecture.body()
    if module is None:
        raise InputError("This network is not built in. Give the module that was certified.")
    return module


def _blueprint(kind: str, decoder: Decoder) -> Architecture:
    channels, height, width = (_within(decoder, range(1, 2**31)) for _ in range(3))
    keys: dict[str, object] = {"kind": kind}
    keys |= {key: decoder.number("header") for key in ("classes", "kernel", "grid")}
    keys["batch_norm"] = bool(decoder.number("header"))
    for key in ("hidden", "channels"):
        keys[key] = [decoder.number("header") for _ in range(_within(decoder, range(_MOST_LAYERS)))]
    return Architecture(table(Model, "model", keys), (channels, height, width))


def _within(decoder: Decoder, allowed: range) -> int:
    if (value := decoder.number("header")) not in allowed:
        raise InputError("The code is damaged. Copy the file again.")
    return value
