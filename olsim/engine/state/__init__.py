"""Copies of a match's objects: saved for a checkpoint, or `frozen` in memory for an attack."""

from olsim.engine.state.saved import load_state, save_state
from olsim.engine.state.walker import Unsavable

__all__ = ["Unsavable", "load_state", "save_state"]
