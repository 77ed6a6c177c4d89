"""What `olsim attack` prints about each learner."""

import os
import shlex
import subprocess
from collections.abc import Iterator

import numpy as np

from olsim.attacks.campaign import Case
from olsim.errors import printable
from olsim.report.transcript import table_lines, transcript_rows
from olsim.storage.run import RunData

_MOST_ROWS, _MOST_COLUMNS = 24, 8


def summary_of(cases: list[Case], results: RunData) -> str:
    parts = ["\n".join(_lines(case, results)) for case in cases]
    saved = f"Saved in {results.folder}, with its report.html."
    return printable("\n\n".join([*parts, saved]))


def _lines(case: Case, results: RunData) -> Iterator[str]:
    record, rows = case.records[0], case.finding.rows
    swept = "".join(f", {key} = {value}" for key, value in record["sweep"].items())
    yield f"{record['learner']}{swept}: {_headline(case)}"
    yield f"  {record['attack_note']}"
    for claim in record["guarantees"]:
        share = case.finding.shares.get(claim["id"])
        if claim["value"] is None or claim["verdict"] == "not-applicable":
            near = "" if share is None else f" Where it applies, the search reached {share:.1%}."
            yield f"  Guarantee '{claim['id']}' is not applicable: {claim['reason']}.{near}"
        elif claim["verdict"] == "violated":
            yield f"  Guarantee '{claim['id']}' is VIOLATED: {claim['reason']}."
        elif claim["verdict"] == "undecided":
            yield f"  Guarantee '{claim['id']}' is undecided: {claim['reason']}."
        elif claim["vacuous"]:
            yield f"  Guarantee '{claim['id']}' held, but is {claim['reason']}."
        else:
            near = "" if share is None else f" The search reached {share:.1%} of it at most."
            if share is not None and share >= 1 - 1e-9:
                near = " The search met it, so it is tight."
            values = f"{claim['quantity']} {claim['value']:.6g}, bound {claim['bound']:.6g}"
            yield f"  Guarantee '{claim['id']}' held: {values}.{near}"
    if not record["guarantees"] and not record["error"]:
        yield "  It states no bound. To test one, give it a method guarantees(self, match)."
    shown = len(rows) if case.finding.shown is None else case.finding.shown
    transcript = transcript_rows(results, record["match"])
    if case.finding.method == "game-tree" and len(transcript) == len(rows) and shown:
        wanted = ("round", "point", "prediction", "outcome", "littlestone", "survivors", "mistakes")
        table = [{k: v for k, v in row.items() if k in wanted} for row in transcript[:shown]]
        yield from _cut(table_lines(table))
    elif shown and not case.broken:
        yield from _moves(case, rows[:shown])
    yield _replay(results, record["worst_scenario"])
    if case.broken:
        count = len(case.broken.rows)
        yield f"  Shrunk to {count:,} round{'s' * (count != 1)}: {case.broken.claim['reason']}."
        yield from _moves(case, case.broken.rows)
        yield _replay(results, record["counterexample_scenario"])


def _headline(case: Case) -> str:
    record, records = case.records[0], case.records
    if any(each["error"] for each in records):
        return "failed"
    within = f"in {record['rounds']:,} round{'s' * (record['rounds'] != 1)}"
    standing = "exact" if record["exact"] else "not exact"
    if case.arena.game.kind == "classification" and all(
        each["mistakes"] == each["loss"] == record["loss"] == each["regret"] for each in records
    ):
        count = record["mistakes"]
        return f"{count:,} mistake{'s' * (count != 1)} {within} ({standing})"
    quantity = "loss" if any(each["regret"] is None for each in records) else "regret"
    mean = np.mean([each[quantity] for each in records])
    return f"{'mean ' * (len(records) > 1)}{quantity} {mean:.6g} {within} ({standing})"


def _moves(case: Case, rows: np.ndarray) -> list[str]:
    names = case.arena.moves.names[:_MOST_COLUMNS]
    ends = sorted({*range(min(len(rows), _MOST_ROWS)), *range(len(rows))[-_MOST_ROWS:]})
    table = [{"round": t + 1, **dict(zip(names, rows[t].tolist(), strict=False))} for t in ends]
    hidden = rows.shape[1] - len(names)
    return _cut(table_lines(table)) + [f"  and {hidden:,} more columns"] * (hidden > 0)


def _cut(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _MOST_ROWS + 1 else [*lines[:7], "    ...", *lines[-6:]]


def _replay(results: RunData, name: str) -> str:
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return f"  Replay it: {join(['olsim', 'play', f'{results.folder}{os.sep}{name}'])}"
