"""A certified network, and its file. Nothing in the file is pickled."""

import dataclasses
import io
import json
import os
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from olsim.certify.columns import Table, in_order
from olsim.certify.devices import out_of_memory
from olsim.certify.neural.compression import code
from olsim.certify.neural.data.sample import as_inputs, stream
from olsim.certify.neural.files import CODE, CODE_MARK, POSTERIOR
from olsim.certify.neural.networks.gaussian import Gaussian
from olsim.certify.neural.networks.models import Architecture
from olsim.certify.neural.networks.modes import plain_modes
from olsim.certify.neural.networks.network import Network
from olsim.certify.neural.networks.probes import Probe
from olsim.certify.neural.networks.scoring import predictions
from olsim.certify.neural.settings import Model, table
from olsim.certify.predictor import Predictor, Seed
from olsim.errors import InputError
from olsim.storage.manifest import MANIFEST, read_listed, read_manifest

_FORMAT = 1
_ACROSS_DEVICES = 0.01  # far above what rounding does to a score


@dataclasses.dataclass(frozen=True)
class Metadata:
    """A network's description, and its inputs' names. The first release saved neither."""

    description: str = "a certified network"
    columns: Sequence[str] = ()


Restored = tuple[Network, Gaussian, Architecture | None, Probe | None, Metadata]


class NetworkPredictor(Predictor):
    """A certified network. A Gaussian posterior draws new weights for each example."""

    def __init__(
        self,
        network: Network,
        law: Gaussian,
        architecture: Architecture | None,
        metadata: Metadata,
        content: bytes,
    ) -> None:
        self._network, self._law, self._content = network, law, content
        self._architecture = architecture
        self.description, self.columns = metadata.description, tuple(metadata.columns)

    def predict(self, rows: Table, rng: Seed = None) -> np.ndarray:
        """Return the class of each example, or -1 if its scores are not finite."""
        device, architecture = self._network.device, self._architecture
        generator = stream(int(np.random.default_rng(rng).integers(2**63)), "predict", device)
        rows = in_order(rows, self.columns)
        with plain_modes(device):
            inputs = as_inputs(rows, "the batch").to(device)
            if architecture is not None:
                inputs = architecture.front(inputs)
            return predictions(self._network, self._law, inputs, generator).cpu().numpy()

    def as_bytes(self) -> bytes:
        return self._content


def from_code(
    encoded: bytes,
    fingerprint: str,
    network: Network,
    architecture: Architecture | None,
    probe: Probe | None,
    metadata: Metadata,
) -> NetworkPredictor:
    # Nearly any bytes decode to some network, so only a checksum can show damage.
    checks = [zlib.crc32(encoded), fingerprint, probe and dataclasses.asdict(probe)]
    checks.append(dataclasses.asdict(metadata))
    content = CODE_MARK + f"{json.dumps(checks)}\n".encode() + encoded
    return NetworkPredictor(network, Gaussian.point(network), architecture, metadata, content)


def from_law(
    network: Network,
    law: Gaussian,
    architecture: Architecture | None,
    probe: Probe | None,
    metadata: Metadata,
) -> NetworkPredictor:
    state = network.module.state_dict()
    tensors = {f"state/{k}": v for k, v in state.items() if isinstance(v, torch.Tensor)}
    tensors |= {f"mean/{name}": tensor for name, tensor in law.mean.items()}
    tensors |= {f"std/{name}": tensor for name, tensor in law.std.items()}
    about = {
        "format": _FORMAT,
        "probe": probe and dataclasses.asdict(probe),
        "blueprint": architecture and dataclasses.asdict(architecture),
        "label": dataclasses.asdict(metadata),
    }
    arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    file = io.BytesIO()
    np.savez_compressed(file, about=np.array(json.dumps(about)), **arrays)  # type: ignore[arg-type]
    return NetworkPredictor(network, law, architecture, metadata, file.getvalue())


def load_network(path: Path, module: nn.Module | None, device: torch.device) -> NetworkPredictor:
    """`path` is a run's folder, a network's file in one, or a file from `Predictor.save`."""
    content = _read(path)
    restore = _restored_code if content.startswith(CODE_MARK) else _restored_law
    with plain_modes(device):
        network, law, architecture, probe, metadata = restore(path, content, module, device)
        if architecture is None:
            if probe is None:
                raise _damaged(path)
            if not probe.repeats(network, law, _ACROSS_DEVICES):
                raise InputError(
                    f"With the weights in {path}, this module gives other scores than the one "
                    "certified. Give one with the same activations, forward method and tensor "
                    "attributes."
                )
    return NetworkPredictor(network, law, architecture, metadata, content)


def _restored_code(
    path: Path, content: bytes, module: nn.Module | None, device: torch.device
) -> Restored:
    line, _, encoded = content.removeprefix(CODE_MARK).partition(b"\n")
    try:
        checksum, fingerprint, saved, *more = json.loads(line)
        if checksum != zlib.crc32(encoded):
            raise ValueError
        probe, metadata = (
            Probe(**saved) if saved else None,
            Metadata(**more[0]) if more else Metadata(),
        )
    except (ValueError, TypeError):
        raise _damaged(path) from None
    network, architecture = code.decode(encoded, module, device, fingerprint)
    return network, Gaussian.point(network), architecture, probe, metadata


def _restored_law(
    path: Path, content: bytes, module: nn.Module | None, device: torch.device
) -> Restored:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            about = json.loads(str(archive["about"]))
            state, mean, std = (
                {
                    name.removeprefix(prefix): torch.from_numpy(archive[name]).to(device)
                    for name in archive.files
                    if name.startswith(prefix)
                }
                for prefix in ("state/", "mean/", "std/")
            )
        if about["format"] != _FORMAT:
            raise ValueError
        saved, probe = about["blueprint"], Probe(**about["probe"]) if about.get("probe") else None
        metadata = Metadata(**about.get("label", {}))
        architecture = saved and Architecture(
            table(Model, "model", saved["model"]), (*saved["shape"],)
        )
    except Exception as error:  # NumPy and zipfile raise errors of every kind on a damaged file
        if out_of_memory(error):
            raise
        raise _damaged(path) from None
    # The file holds every parameter, so the module's own do not matter.
    network = Network(code.body_of(architecture, module), device, pretrained=False)
    own = {k: v for k, v in network.module.state_dict().items() if isinstance(v, torch.Tensor)}
    if {k: v.shape for k, v in own.items()} != {k: v.shape for k, v in state.items()}:
        raise InputError(f"{path} belongs to a module with other layers. Give the one certified.")
    network.module.load_state_dict(state, strict=False)
    return network, Gaussian(mean, std), architecture, probe, metadata


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or is not a network that olsim saved.")


def _read(path: Path) -> bytes:
    """A file that a run lists is checked against its hash."""
    folder = path if os.path.isdir(path) else path.parent
    if folder == path or os.path.exists(folder / MANIFEST):
        info = read_manifest(folder)
        for name in (POSTERIOR, CODE) if folder == path else (path.name,):
            if name in info["files"]:
                return read_listed(folder, info, name)
        if folder == path:
            raise InputError(f"The run in {path} holds no network.")
    try:
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None
