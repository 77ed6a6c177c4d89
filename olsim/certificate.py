"""A statement about a predictor's risk, with all that a reader needs to judge it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from olsim.bounds import arguments as check
from olsim.errors import InputError

if TYPE_CHECKING:
    from olsim.core.records import Json


@dataclass(frozen=True, kw_only=True)
class Certificate:
    """With probability at least 1 - `delta`, `predictor` has a risk of at most `bound` in `loss`.

    Parameters
    ----------
    family, theorem : str
        The kind of bound, such as "pac-bayes", and its method.
    predictor, loss : str
        What is certified, and in which loss.
    n : int
        The number of examples that the bound is evaluated on.
    delta : float
        The chance that the statement is false.
    empirical, bound : float
        The mean loss on those examples, and the bound on the risk.
    assumptions : list of str
        What olsim cannot check.
    ledger : dict
        What each share of delta paid for. The shares sum to at most `delta`.
    test_risk : float, optional
        The mean loss on held-out examples, which is no part of the statement.
    device : str
        Where the passes over the examples ran.
    terms : dict
        Named parts that sum to the bound, if there are any.
    details : dict
        Other numbers, such as KL or beta.
    worst_loss : float
        The largest value that the loss can take.

    Examples
    --------
    >>> from olsim.certificate import Certificate
    >>> Certificate(
    ...     family="test-set", theorem="test-set", predictor="my model", loss="0-1", n=1000,
    ...     delta=0.05, empirical=0.01, bound=olsim.bounds.clopper_pearson(10, 1000, 0.05),
    ...     assumptions=["The examples are i.i.d."], ledger={"the bound": 0.05},
    ... ).vacuous
    False
    """

    family: str
    theorem: str
    predictor: str
    loss: str
    n: int
    delta: float
    empirical: float
    bound: float
    assumptions: Sequence[str]
    ledger: Mapping[str, float]
    test_risk: float | None = None
    device: str = "cpu"
    terms: Mapping[str, float] = field(default_factory=dict)
    details: Mapping[str, float] = field(default_factory=dict)
    worst_loss: float = 1.0

    def __post_init__(self) -> None:
        if isinstance(self.assumptions, str):
            raise check.refusal("assumptions", "a list of sentences", self.assumptions)
        # Copies, as plain Python numbers: the caller keeps no handle on them, and JSON takes them.
        checked = {
            "n": check.count("n", self.n),
            "delta": check.open_unit("delta", self.delta),
            "empirical": check.finite("empirical", self.empirical),
            "bound": check.between("bound", self.bound, -1e300, math.inf, "a number"),
            "worst_loss": check.finite("worst_loss", self.worst_loss),
            "assumptions": tuple(self.assumptions),
            "ledger": {
                name: check.open_unit(f"The share of delta for '{name}'", share)
                for name, share in self.ledger.items()
            },
            "terms": _numbers("term", self.terms),
            "details": _numbers("detail", self.details),
        }
        if self.test_risk is not None:
            checked["test_risk"] = check.finite("test_risk", self.test_risk)
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        self._check_sums()

    def _check_sums(self) -> None:
        if not self.ledger:
            raise InputError("The ledger is empty. Say what delta paid for.", key="ledger")
        spent = math.fsum(self.ledger.values())
        # Shares such as delta/3 may each be rounded up in the last place.
        if spent > self.delta + 4 * math.ulp(self.delta):
            raise InputError(
                f"The ledger spends {spent!r}, more than delta = {self.delta!r}. "
                "Split delta among its entries.",
                key="ledger",
            )
        total = sum(self.terms.values())
        if self.terms and not math.isclose(total, self.bound, rel_tol=1e-9, abs_tol=1e-12):
            message = f"The terms sum to {total!r}, but must sum to the bound, {self.bound!r}."
            raise InputError(message, key="terms")

    @property
    def vacuous(self) -> bool:
        """Whether the bound says no more than the range of the loss does."""
        return self.bound >= self.worst_loss

    def as_json(self) -> "dict[str, Json]":
        """Return every field, and `vacuous`, as plain data. An infinity becomes None, for JSON."""
        return {
            "family": self.family,
            "theorem": self.theorem,
            "predictor": self.predictor,
            "loss": self.loss,
            "n": self.n,
            "delta": self.delta,
            "empirical": self.empirical,
            "bound": _finite_or_none(self.bound),
            "test_risk": self.test_risk,
            "assumptions": list(self.assumptions),
            "device": self.device,
            "vacuous": self.vacuous,
            "worst_loss": self.worst_loss,
            "terms": {name: _finite_or_none(value) for name, value in self.terms.items()},
            "ledger": dict(self.ledger),
            "details": {name: _finite_or_none(value) for name, value in self.details.items()},
        }


def _numbers(kind: str, named: Mapping[str, float]) -> dict[str, float]:
    numbers = {}
    for name, value in named.items():
        number = check.between(f"The {kind} '{name}'", value, -math.inf, math.inf, "a number")
        numbers[name] = value if isinstance(value, int) else number
    return numbers


def _finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None
