"""The built-in networks. Each is a fixed front, and a body with the weights."""

import math
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional

from olsim.certify.neural.settings import Model
from olsim.errors import InputError

_DIRECTIONS = 8
_MOST_WEIGHTS = 10**8


@dataclass(frozen=True)
class Architecture:
    """`shape` is an image's channels, height and width."""

    model: Model
    shape: tuple[int, int, int]

    def front(self, images: torch.Tensor) -> torch.Tensor:
        """A fixed function of each image alone: no statistic of the sample enters the prior."""
        channels, height, width = self.shape
        if channels > 1 and images.shape[1:] == (height, width, channels) != self.shape:
            images = images.permute(0, 3, 1, 2)
        flat, grey = (math.prod(self.shape),), (height, width)
        if images.shape[1:] not in (self.shape, flat, *([grey, (*grey, 1)] * (channels == 1))):
            raise InputError(
                f"The network takes images of {height} by {width} with {channels} channel(s), "
                f"but these have the shape {tuple(images.shape[1:])}."
            )
        images = images.reshape(-1, *self.shape)
        images = images / images.abs().amax((1, 2, 3), keepdim=True).clamp_min(1e-30)
        if self.model.kind != "edges":
            return images
        return torch.cat([_edges(part, self.model.grid) for part in images.split(200)])

    def body(self) -> nn.Module:
        with torch.device("meta"):
            weights = sum(tensor.numel() for tensor in self._layers().parameters())
        if weights > _MOST_WEIGHTS:
            message = f"The network has {weights:,} weights, over {_MOST_WEIGHTS:,}. Narrow it."
            raise InputError(message, key="model")
        with torch.random.fork_rng(devices=[]):
            return self._layers()

    def _layers(self) -> nn.Module:
        model, (channels, height, width) = self.model, self.shape
        layers: list[nn.Module] = []
        if model.kind == "edges":
            channels, height, width = channels * _DIRECTIONS, model.grid, model.grid
        elif model.kind == "cnn":
            if model.kernel > min(height, width):
                raise InputError(
                    f"A kernel of {model.kernel} does not fit in images of {height} by {width}. "
                    "Use a smaller kernel, or the kind 'mlp'.",
                    key=("model", "kernel"),
                )
            layers.append(_ChannelsLast())
            height, width = height - model.kernel + 1, width - model.kernel + 1
            kernel, padding = model.kernel, 0
            for wider in model.channels:
                layers.append(nn.Conv2d(channels, wider, kernel, padding=padding))
                layers.append(nn.MaxPool2d(2, ceil_mode=True))
                layers += [nn.BatchNorm2d(wider), nn.ReLU()] if model.batch_norm else [nn.ReLU()]
                channels, kernel, padding = wider, 3, 1
                height, width = math.ceil(height / 2), math.ceil(width / 2)
        layers.append(nn.Flatten())
        features = channels * height * width
        for units in model.hidden:
            layers.append(nn.Linear(features, units))
            layers += [nn.BatchNorm1d(units), nn.ReLU()] if model.batch_norm else [nn.ReLU()]
            features = units
        return nn.Sequential(*layers, nn.Linear(features, model.classes))

    def __str__(self) -> str:
        names = {"mlp": "MLP", "cnn": "CNN", "edges": "network on fixed edge filters"}
        return names[self.model.kind]


class _ChannelsLast(nn.Module):
    """The layout in which a CPU pools fastest. vmap lacks the direct way to ask for it."""

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        moved = images.permute(0, 2, 3, 1)
        return moved.flatten().view(moved.shape).permute(0, 3, 1, 2)


def _edges(images: torch.Tensor, grid: int) -> torch.Tensor:
    """How much edge of each direction lies near each point of a grid."""
    count, _, height, width = images.shape
    device = images.device
    sobel = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]], device=device)
    angles = torch.arange(_DIRECTIONS, device=device).view(-1, 1, 1, 1) * math.tau / _DIRECTIONS
    filters = angles.cos() * sobel + angles.sin() * sobel.T
    slopes = functional.conv2d(images.reshape(-1, 1, height, width), filters, padding=1)
    # Less the steepest slope's share, an edge answers only the directions nearest to its own.
    edges = (slopes - 0.7 * slopes.amax(1, keepdim=True)).relu()
    pooled = (_windows(grid, height, device) @ edges @ _windows(grid, width, device).T).sqrt()
    # What all directions share tells little of the class, but would multiply the weights' noise.
    features = (pooled - pooled.mean(1, keepdim=True)).reshape(count, -1)
    return functional.normalize(features) * math.sqrt(features.shape[1])


def _windows(grid: int, size: int, device: torch.device) -> torch.Tensor:
    """A Gaussian window in each row. Together they cover the middle four fifths of a side."""
    spacing = 0.8 / grid
    centres = 0.1 + spacing * (torch.arange(grid, device=device) + 0.5)
    places = (torch.arange(size, device=device) + 0.5) / size
    return torch.exp(-0.5 * ((places - centres[:, None]) / (0.45 * spacing)) ** 2)
