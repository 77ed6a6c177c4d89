"""Attacks every learner of a scenario, and replays what it finds as an ordinary run."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from olsim.attacks.arena import Arena, Options
from olsim.attacks.files import csv_text, scenario_text
from olsim.attacks.finding import Finding, find
from olsim.attacks.shrinking import Shrinker
from olsim.engine.match import Events
from olsim.engine.run import Run
from olsim.scenario import Scenario
from olsim.storage.folder import RunFolder
from olsim.storage.run import RunData, batch_of, is_whole

_SHORT = 10_000  # rounds: a shorter replay is over before it could be compiled


@dataclass
class Case:
    """One learner's attack. `records` are its matches, and `broken` its shrunken counterexample."""

    arena: Arena
    finding: Finding
    records: list[dict[str, Any]]
    broken: Shrinker | None = None


class Campaign:
    """Making one checks the scenario. After Ctrl-C in `search`, `conclude` keeps what is done."""

    def __init__(
        self, scenario: Scenario, options: Options, observers: Iterable[Any] = (), command: str = ""
    ) -> None:
        scenario.require("learner")
        self.scenario, self.options = scenario, options
        self.observers, self.command = list(observers), command
        self.events = Events(scenario.catalogue.manager(self.observers).hook)
        self.arenas: list[Arena] = []
        for sweep_point in scenario.sweep_points:
            with scenario.document.locating(sweep_point.swept):
                self.arenas += [
                    Arena(scenario, sweep_point, e, options) for e in sweep_point.learners
                ]
        self.cases: list[Case] = []

    def search(self, folder: RunFolder | None) -> None:
        """If it is stopped with nothing to keep, the folder is given up."""
        try:
            for arena in self.arenas:
                self.cases.append(Case(arena, find(arena, self.events), []))
        finally:
            if folder is not None and not self.cases:
                folder.abandon()

    def conclude(self, folder: RunFolder | None) -> RunData:
        """Replay each sequence, shrink those that break a guarantee, and write their files."""
        # The game tree is searched in Python, so its short sequences are replayed in Python.
        compiled = self.options.compiled and any(
            case.finding.method == "rollouts" or case.arena.rounds > _SHORT for case in self.cases
        )
        run = Run(
            self.scenario,
            specs=[case.arena.replayed(case.finding.rows) for case in self.cases],
            compiled=compiled,
            observers=self.observers,
            command=self.command,
        )
        run.events.notices += self.events.notices
        run.play()
        results = run.results()
        if len(self.cases) < len(self.arenas):
            results.info["status"] = "interrupted"
        results.info["attack"] = vars(self.options)
        for record in batch_of(results).records:
            self.cases[record["pairing"] - 1].records.append(record)
        for number, case in enumerate(self.cases, start=1):
            case.broken = _shrunk(case, compiled)
            fields = _fields(case) | _saved(case, number, folder, is_whole(results))
            for record in case.records:
                record.update(fields)
        return results


def _shrunk(case: Case, compiled: bool) -> Shrinker | None:
    for record in case.records:
        for claim in record["guarantees"]:
            if claim["verdict"] == "violated":
                compiled = compiled and record["mode"] == "compiled"
                shrinker = Shrinker(
                    case.arena, case.finding.rows, claim, record["repeat"], compiled
                )
                shrinker.shrink()
                return shrinker
    return None


def _fields(case: Case) -> dict[str, Any]:
    finding, note = case.finding, case.finding.note
    exact = finding.proven is not None
    if finding.proven is not None and not all(
        record["loss"] is not None and math.isclose(record["loss"], finding.proven, abs_tol=1e-9)
        for record in case.records
    ):
        exact, note = False, "This is no proof: the replay differs from the game tree's play."
    nearest = max(finding.shares, key=lambda name: finding.shares[name], default=None)
    return {
        "exact": exact,
        "attack_method": finding.method,
        "attack_work": finding.work,
        "attack_note": note,
        "nearest_guarantee": nearest,
        "nearest_share": None if nearest is None else finding.shares[nearest],
        "counterexample_rounds": len(case.broken.rows) if case.broken else None,
    }


def _saved(case: Case, number: int, folder: RunFolder | None, whole: bool) -> dict[str, str | None]:
    """The names of the files, within the run's folder."""
    name = case.arena.sweep_point.learners[0].name
    sequences: dict[str, tuple[np.ndarray, str]] = {
        "worst": (case.finding.rows, f"The worst sequence found for {name}")
    }
    if case.broken:
        claim = case.broken.claim["id"]
        sequences["counterexample"] = case.broken.rows, f"A counterexample to '{claim}' of {name}"
    files = dict.fromkeys(
        f"{a}_{b}" for a in ("worst", "counterexample") for b in ("file", "scenario")
    )
    for stem, (rows, title) in sequences.items() if folder else ():
        assert folder is not None
        file, scenario = f"{stem}-{number}.csv", f"{stem}-{number}.toml"
        folder.write(file, csv_text(case.arena, rows).encode())
        text = scenario_text(case.arena, rows, file, title, folder.home if whole else folder.path)
        folder.write(scenario, text.encode(errors="replace"))
        files |= {f"{stem}_file": file, f"{stem}_scenario": scenario}
    return files
