"""Risk certificates. Importing this package does not import torch."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from olsim.certify.certifier import Certifier
    from olsim.scenario import Scenario


def prepare(scenario: "Scenario", device: str = "auto") -> "Certifier":
    """Check a scenario's `[certify]` table, and refuse what cannot be certified, before play.

    Parameters
    ----------
    scenario : Scenario
        With a `[certify]` table.
    device : str
        "auto", "cpu" or "cuda".

    Examples
    --------
    >>> from olsim.certify import prepare
    >>> from olsim.scenario import Document, Scenario
    >>> keys = {"game": {"kind": "experts", "experts": 2}, "rounds": 10, "certify": {}}
    >>> prepare(Scenario(Document(keys | {"learner": "hedge", "adversary": "greedy"})))
    Traceback (most recent call last):
    olsim.errors.InputError: ...'greedy' is an adaptive adversary...
    """
    from olsim.certify.certifier import Certifier

    return Certifier(scenario, device)
