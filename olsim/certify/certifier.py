"""Plans a run's certificates before it is played, and makes them afterwards."""

import dataclasses
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from olsim import bounds
from olsim.certify import samples
from olsim.certify.arrays import Arrays, PlainArrays
from olsim.certify.case import Case, Finding
from olsim.certify.descriptions import Descriptions
from olsim.certify.devices import has_torch, within_gpu_memory
from olsim.certify.held_out import held_out_risks
from olsim.certify.methods import Task, tasks_for
from olsim.certify.options import Options
from olsim.certify.predictor import Predictor
from olsim.certify.problem import Problem
from olsim.certify.replay import weighs_hypotheses
from olsim.certify.statements import doubt, duplicate_warnings, mark_best, statement
from olsim.certify.trajectory import refuse_tuning
from olsim.data.account import Account
from olsim.data.dataset import headings_of
from olsim.errors import InputError
from olsim.scenario import MatchSpec, Scenario
from olsim.scenario.builder import described, under
from olsim.storage.folder import RunFolder
from olsim.storage.run import RunData, batch_of, hide_paths

Notice = Callable[[str], None]
_PACKAGED = ("sklearn:", "openml:")
# Below these, compiling a loop or importing torch would take longer than the work that it speeds.
_PYTHON_ROUNDS, _PYTHON_DRAWS, _NUMPY_CELLS = 30_000, 100_000, 30_000_000


@dataclass(frozen=True)
class _Plan:
    """`test` is the held-out file's rows, if there is one."""

    problem: Problem
    tasks: list[Task]
    test: samples.Sample | None


class Certifier:
    """Every certificate is counted before play, so that its share of delta is preset."""

    def __init__(self, scenario: Scenario, device: str = "auto") -> None:
        self.scenario, self.inputs = scenario, list[dict[str, str]]()
        self._plans: dict[int, _Plan] = {}
        self._warnings: list[str] = []
        self.accounts: list[Account] = []
        first_plans: dict[Any, _Plan] = {}
        for number, spec in enumerate(scenario.specs, start=1):
            if spec.sweep_point.certify is not None:
                with scenario.document.locating(spec.sweep_point.swept):
                    plan = self._plan(spec, first_plans.get(spec.adversary))
                self._plans[number] = plan
                first_plans.setdefault(spec.adversary, plan)
        self._count = sum(
            len(plan.tasks) * len(plan.problem.sizes) * plan.problem.spec.sweep_point.repeats
            for plan in self._plans.values()
        )
        self._check_promise()
        self._arrays = self._arrays_on(device)

    def _plan(self, spec: MatchSpec, sibling: _Plan | None) -> _Plan:
        with under("certify"):
            options = Options(spec.sweep_point.certify)
        problem = Problem(spec, options)
        with under("certify"):
            # What needs only the rows is certified once, with the first learner that meets them.
            done = {task.label for task in sibling.tasks if not task.of_learner} if sibling else ()
            tasks = [t for t in tasks_for(problem) if t.of_learner or t.label not in done]
        if any(task.of_learner for task in tasks):
            refuse_tuning(problem)
        return _Plan(problem, tasks, sibling.test if sibling else self._test_file(problem))

    def _test_file(self, problem: Problem) -> samples.Sample | None:
        source = problem.options.test
        if source is None:
            return None
        if isinstance(source, str | os.PathLike) and not str(source).startswith(_PACKAGED):
            source = str(self.scenario.document.resolve(source))
        try:
            sample, dataset = samples.held_out(problem.spec, source)
        except InputError as error:
            raise InputError(str(error), key=("certify", "test")) from None
        names = headings_of(dataset)
        if names and problem.columns and not set(problem.columns) <= set(names):
            self._warnings.append(
                f"The columns of {dataset.origin} have other names than those played, so they are "
                "matched by position. If their order differs too, the test risks are wrong."
            )
        self._warnings += dataset.warnings
        self.accounts += [dataset.account] * (dataset.account not in self.accounts)
        entry = {"kind": "data", "source": dataset.origin, "sha256": dataset.sha256}
        self.inputs += [entry] * (entry not in self.inputs)
        return sample

    def _check_promise(self) -> None:
        promises = {
            (p.problem.options.together, p.problem.options.delta) for p in self._plans.values()
        }
        if len(promises) > 1 and any(together for together, _ in promises):
            with self.scenario.document.locating():
                raise InputError(
                    "Certificates that hold together share one delta, so 'delta' and 'together' "
                    "cannot be swept. Set together = false in [certify] to sweep 'delta'.",
                    key="sweep",
                )

    def _work(self, per_round: Callable[[Problem], float]) -> float:
        problems = (plan.problem for plan in self._plans.values())
        return sum(p.game.rounds * p.spec.sweep_point.repeats * per_round(p) for p in problems)

    def _arrays_on(self, device: str) -> Arrays:
        needed = any(task.method.torch for plan in self._plans.values() for task in plan.tasks)
        cells = self._work(lambda p: 16 if p.finite else 100 + samples.width_of(p.game) / 10)
        if needed or device not in ("auto", "cpu") or (cells > _NUMPY_CELLS and has_torch()):
            return Arrays(device)
        return PlainArrays()

    def run(
        self, results: RunData, folder: RunFolder | None, notice: Notice
    ) -> list[dict[str, Any]]:
        """The certificates as JSON, in the order of the matches. Saves their predictors."""
        if folder is not None:
            hide_paths(results, folder)
        certificates, saved, latest = [], 0, dict[Predictor, str]()
        for case, found in self.cases(results, notice):
            latest.clear()
            for certificate, predictor in found:
                if folder is not None and predictor not in latest:
                    saved += 1
                    latest[predictor] = f"predictors/{saved}.npz"
                    folder.write(latest[predictor], predictor.as_bytes())
                certificates.append((case, certificate | {"file": latest.get(predictor)}))
        certificates.sort(key=lambda each: each[0][0])
        mark_best([(rivals, certificate) for (_, rivals), certificate in certificates])
        return [certificate for _, certificate in certificates]

    def cases(
        self, results: RunData, notice: Notice
    ) -> Iterator[tuple[tuple[int, Any], list[tuple[dict[str, Any], Predictor]]]]:
        """For each match: its number and its distribution, and its certificates with predictors."""
        for text in self._warnings:
            notice(text)
        sharing_rows = defaultdict(list)
        for record in batch_of(results).records:
            plan = self._plans.get(record["pairing"])
            if plan is not None and plan.tasks and record["status"] == "done":
                sharing_rows[plan.problem.spec.adversary, record["repeat"]].append((plan, record))
        descriptions = Descriptions([r for each in sharing_rows.values() for _, r in each])
        warned = set()
        needed = ("scenario", "folder", "folder_alias", "inputs")
        recipe = {key: results.info[key] for key in needed if key in results.info}
        fast = bool(results.info["compiled"])
        long_draws = self._work(lambda p: 1 + p.test_size / p.game.rounds) > _PYTHON_DRAWS
        long_replays = self._work(_round_cost) > _PYTHON_ROUNDS
        for (adversary, repeat), matches in sharing_rows.items():
            for text in matches[0][0].problem.suspicions() if repeat == 1 else ():
                notice(text)
            try:
                with np.errstate(all="ignore"):
                    sample, test = _samples(matches[0][0], repeat, fast and long_draws)
            except MemoryError:
                raise
            except Exception as error:
                notice(
                    f"Nothing is certified against '{adversary.name}', which fails when its rows "
                    f"are drawn with no learner. {type(error).__name__}: {error}"
                )
                continue
            for plan, record in matches:
                case = Case(
                    problem=plan.problem,
                    record=record,
                    sample=sample,
                    test=test,
                    arrays=self._arrays,
                    recipe=recipe,
                    compiled=fast and long_replays,
                )
                # Each repeat of part of a file has its own count, and one warning is enough.
                for text in () if adversary in warned else duplicate_warnings(case):
                    warned.add(adversary)
                    notice(text)
                with np.errstate(all="ignore"), within_gpu_memory():
                    found = self._certify(case, plan, descriptions, notice)
                yield (record["match"], _distribution(plan.problem.spec)), found

    def _certify(
        self, case: Case, plan: _Plan, descriptions: Descriptions, notice: Notice
    ) -> list[tuple[dict[str, Any], Predictor]]:
        options, record, test = plan.problem.options, case.record, case.test
        together = self._count if options.together else 1
        share = bounds.split_delta(options.delta, together)
        found: list[tuple[Task, Finding]] = []
        try:
            if any(task.of_learner for task in plan.tasks):
                _ = case.trajectory
        except InputError as error:
            notice(
                f"'{record['learner']}' against '{record['adversary']}' is not certified. {error}"
            )
            return []
        for task in plan.tasks:
            try:
                found += [(task, finding) for finding in task.find(case, share)]
            except InputError as error:
                if options.methods != "default" or task.name != "o2b-convex":
                    notice(f"'{task.name}' gives no certificate for {case.learner}: {error}")
        findings = [finding for _, finding in found]
        tested = held_out_risks(case, findings, test) if test else [(math.nan, 0)] * len(found)
        predictors = dict.fromkeys(finding.predictor for finding in findings)
        named = {predictor: descriptions.completed(predictor, record) for predictor in predictors}
        certificates = []
        for (task, unnamed), (risk, rows) in zip(found, tested, strict=True):
            finding = dataclasses.replace(unnamed, predictor=named[unnamed.predictor])
            if text := doubt(case, finding, risk, rows):
                notice(text)
            certificate = statement(case, task, finding, share, together, risk)
            certificates.append((certificate | {"contradicted": bool(text)}, finding.predictor))
        return certificates


def _round_cost(problem: Problem) -> float:
    """A replayed round in Python, in units of the cheapest."""
    width = samples.width_of(problem.game)
    if problem.shape != "classification":
        return 1 + width / 100
    return 1 + (problem.game.hypotheses / 100 if weighs_hypotheses(problem.spec) else width / 4)


def _samples(plan: _Plan, repeat: int, compiled: bool) -> tuple[samples.Sample, Any]:
    spec, size = plan.problem.spec, plan.problem.test_size
    sample = samples.played_sample(spec, repeat, compiled)
    if plan.test is None and size and spec.supply.rounds is None:
        return sample, samples.fresh_sample(spec, repeat, size, sample, compiled)
    return sample, plan.test


def _distribution(spec: MatchSpec) -> str:
    """The same for matches whose risks can be compared."""
    game = spec.sweep_point.rules.describe(spec.game)
    return repr((spec.adversary.name, described(spec.adversary.plugin), game))
