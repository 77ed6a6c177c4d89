"""Turns a played match into its record and its curves."""

import dataclasses
from typing import Any

import numpy as np

from olsim.engine.runner import Runner
from olsim.engine.verdicts import SIDES, finite, judge
from olsim.games.extras import with_extras
from olsim.games.referee import WIDEST_DECISION, Settlement
from olsim.registry.hooks import MatchLabel
from olsim.storage.batch import MatchResult


def blank_record(label: MatchLabel, spec: int, runner: Runner | None = None) -> dict[str, Any]:
    """Every field of a match's JSON, as it stands for a match that failed."""
    return {
        "match": label.number,
        "pairing": spec,
        "learner": label.learner,
        "adversary": label.adversary,
        "repeat": label.repeat,
        "sweep": label.sweep,
        "status": "failed",
        "error": None,
        "rounds": runner.played if runner else 0,
        "mode": "compiled" if runner and runner.compiled else "python",
        **dict.fromkeys(("loss", "mistakes", "updates", "comparator", "comparator_loss")),
        **dict.fromkeys(("comparator_gap", "comparator_note", "comparator_point", "regret")),
        "curve_comparator": None,
        "measures": {},
        "details": {},
        "play_seconds": runner.seconds if runner else 0.0,
        **{side: [] for side in SIDES},
    }


def conclude(record: dict[str, Any], runner: Runner, *, thorough: bool = True) -> MatchResult:
    """Settle a finished match, and judge both players' guarantees. See `judge` for `thorough`."""
    referee = runner.referee
    settlement = with_extras(referee.settle(), referee)
    facts, comparator, marks = _with_parts(settlement, runner), settlement.comparator, referee.marks
    curves = {"round": marks, **settlement.curves}
    record = record | {
        "status": "done",
        "loss": facts.loss,
        "mistakes": facts.mistakes,
        "updates": facts.updates,
        "comparator_note": comparator.note or None,
        "measures": {name: finite(value) for name, value in settlement.measures.items()},
        "details": settlement.details,
    }
    if "pseudo_regret" in curves:
        record["measures"]["pseudo_regret"] = float(curves["pseudo_regret"][-1])
    if comparator.totals is not None:
        curves |= {
            "comparator_loss": comparator.totals,
            "regret": curves["loss"] - comparator.totals,
        }
        point = comparator.point
        record |= {
            "comparator": comparator.name,
            "comparator_loss": comparator.loss,
            "comparator_gap": finite(comparator.gap),
            "comparator_point": None
            if point is None or len(point) > WIDEST_DECISION
            else point.tolist(),
            "regret": float(curves["regret"][-1]),
            "curve_comparator": "final" if comparator.prefixes else "prefix",
        }
    bounds = {}
    for side, player in zip(SIDES, (referee.learner, referee.adversary), strict=True):
        record[side] = []
        for guarantee in player.guarantees(facts) or ():
            verdict, curve = judge(guarantee, settlement, marks, SIDES[side], thorough=thorough)
            record[side].append(verdict)
            if curve is not None:
                bounds[side, verdict["id"]] = curve
    decisions = {"round": marks, **settlement.decisions} if settlement.decisions else {}
    return MatchResult(record, curves, bounds, decisions)


def _with_parts(settlement: Settlement, runner: Runner) -> Any:
    facts: Any = settlement.facts
    parts, before = [], dict[str, Any]()
    for after in [*runner.snapshots, runner.referee.tallies()] if runner.snapshots else ():
        changes = {
            name: value if value is None or before.get(name) is None else value - before[name]
            for name, value in after.items()
        }
        if getattr(facts, "targets", None) is not None:
            rows = slice(before.get("rounds", 0), after["rounds"])
            changes |= {"features": facts.features[rows], "targets": facts.targets[rows]}
        best = float(np.min(changes["totals"])) if "totals" in changes else None
        parts.append(dataclasses.replace(facts, comparator_loss=best, **changes))
        before = after
    return dataclasses.replace(facts, parts=tuple(parts)) if parts else facts
