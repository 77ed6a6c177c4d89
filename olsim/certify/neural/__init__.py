"""Risk certificates for neural networks."""

import importlib
from typing import TYPE_CHECKING

from olsim.certify.devices import torch_device
from olsim.certify.neural.api import certify_network as certify_network

if TYPE_CHECKING:
    from olsim.certify.neural.document import certify_document as certify_document


def __getattr__(name: str) -> object:
    """The scenario's code imports torch, which `from olsim import *` must not need."""
    if name != "certify_document":
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    torch_device("cpu")  # says how to install torch, before the import can fail
    return importlib.import_module(f"{__name__}.document").certify_document
