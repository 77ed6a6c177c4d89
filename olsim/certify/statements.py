"""Findings as the certificates that users see."""

import math
from collections import defaultdict
from typing import Any

from olsim import bounds
from olsim.certificate import Certificate
from olsim.certify.case import Case, Finding
from olsim.certify.methods import Task


def statement(
    case: Case, task: Task, finding: Finding, share: float, together: int, test_risk: float
) -> dict[str, Any]:
    """`share` is its part of delta, as one of `together` certificates that hold jointly."""
    problem, record, criterion = case.problem, case.record, finding.criterion
    delta, ledger = problem.options.delta, dict(finding.ledger or {"the bound": share})
    if together > 1:
        others = "certificate" if together == 2 else f"{together - 1:,} certificates"
        ledger[f"the run's other {others}"] = delta - share
    assumptions = [*problem.assumptions, *finding.assumptions]
    details = {**finding.details, "sample_size": finding.size}
    if duplicates := case.duplicates(finding.size):
        assumptions[1:1] = duplicates.assumptions()
        details |= duplicates.details()
    if criterion is problem.bounded and problem.shape != "classification":
        limits = f"[{criterion.low:.6g}, {criterion.high:.6g}]"
        assumptions.append(f"On every possible row the loss lies in {limits}, as known beforehand.")
    certificate = Certificate(
        family=task.method.family,
        theorem=task.name,
        predictor=finding.predictor.description,
        loss=criterion.name,
        n=finding.n,
        delta=delta,
        empirical=finding.empirical,
        bound=finding.bound,
        assumptions=assumptions,
        ledger=ledger,
        test_risk=test_risk if math.isfinite(test_risk) else None,
        device=finding.device,
        terms=finding.terms,
        details=details,
        worst_loss=criterion.high,
    )
    return certificate.as_json() | {
        "label": task.label,
        "source": task.method.source,
        "match": record["match"] if task.of_learner else None,
        "learner": record["learner"] if task.of_learner else None,
        "adversary": record["adversary"],
        "repeat": record["repeat"],
        "sweep": record["sweep"],
        "together": problem.options.together,
        "best": False,
    }


def mark_best(certificates: list[tuple[Any, dict[str, Any]]]) -> None:
    """Among those that hold together, the least bound for each distribution and loss."""
    rivals = defaultdict(list)
    doubted = {distribution for distribution, c in certificates if c["contradicted"]}
    for distribution, certificate in certificates:
        if certificate["together"] and not certificate["vacuous"] and distribution not in doubted:
            rivals[distribution, certificate["loss"]].append(certificate)
    for group in rivals.values():
        min(group, key=lambda certificate: certificate["bound"])["best"] = True


def duplicate_warnings(case: Case) -> list[str]:
    duplicates = case.duplicates(case.problem.sizes[-1])
    dataset = case.problem.spec.supply.dataset
    if duplicates is None or dataset is None:
        return []
    can_drop = hasattr(case.problem.spec.adversary.plugin, "distinct")
    drop = "set distinct = true in [[adversary]] to play each once" if can_drop else "remove them"
    declare = 'set duplicates = "independent" in [certify]'
    return duplicates.warnings(f" from {dataset.origin}", drop, declare)


def doubt(case: Case, finding: Finding, test_risk: float, rows: int) -> str | None:
    """A warning, if the held-out rows contradict a bound beyond any reasonable chance."""
    criterion = finding.criterion
    if not finding.bound < test_risk < math.inf:
        return None
    least = bounds.kl_inverse_lower(float(criterion.unit(test_risk)), math.log(1e6) / rows)
    if least <= criterion.unit(finding.bound):
        return None
    return (
        f"The held-out rows contradict a certificate against '{case.record['adversary']}': their "
        "risk is far above its bound. Most likely the rows played are not i.i.d., or the held-out "
        "ones come from another distribution. Do not rely on these certificates."
    )
