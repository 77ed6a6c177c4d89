"""From a TOML file, or the same in Python objects, to validated matches."""

from olsim.scenario.document import Document
from olsim.scenario.match_spec import MatchSpec, pair
from olsim.scenario.scenario import Scenario
from olsim.scenario.sweep_point import PlayerSpec, SweepPoint

__all__ = ["Document", "MatchSpec", "PlayerSpec", "Scenario", "SweepPoint", "pair"]
