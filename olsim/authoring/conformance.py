"""`olsim.check`: finds the plugins that are meant, and runs the checks on each."""

import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from olsim.authoring import claims, conduct, speed
from olsim.authoring.findings import Finding, PluginReport, Report
from olsim.authoring.trial import Trial
from olsim.core.parameters import parameters_of
from olsim.core.players import Adversary, Learner
from olsim.errors import InputError, suggestion
from olsim.registry.catalogue import Catalogue
from olsim.scenario.document import TypedText

CHECKS: dict[str, Callable[[Trial], Finding]] = {
    "plays": conduct.plays,
    "inputs": conduct.inputs,
    "seed": conduct.seed,
    "restart": conduct.restart,
    "predict": conduct.predict,
    "sparse": conduct.sparse,
    "behaviour": claims.behaviour,
    "extremes": conduct.extremes,
    "compiles": conduct.compiles,
    "agrees": conduct.agrees,
    "guarantees": claims.guarantees,
}
# These compare two matches, which means nothing unless a seed reproduces one.
_COMPARISONS = ("restart", "predict", "sparse", "behaviour", "agrees")


def check(plugin: Any, /, **settings: Any) -> Report:
    """Run the conformance checks, and raise AssertionError with the report if one fails.

    Args:
        plugin: A learner or an adversary: its class, an instance, its kind, or a file of them.
        settings: Its parameters, and as `game` a dict of keys to fix in every game that is tried.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    report = examine(plugin, settings)
    if not report.passed:
        raise AssertionError(f"A check failed.\n\n{report}")
    for item in report.plugins:
        if all(finding.status == "skipped" for finding in item.checks.values()):
            warnings.warn(item.checks["plays"].detail, stacklevel=2)
    return report


def examine(target: Any, settings: Mapping[str, Any]) -> Report:
    """The report, whatever it says. If nothing at all can be checked, that is bad input."""
    catalogue = Catalogue()
    game = settings.get("game", {})
    if not isinstance(game, Mapping):
        game = {"kind": game}
    pairs = [
        (subject, kind)
        for subject in _subjects(target, catalogue)
        for kind in catalogue.games_of(subject if isinstance(subject, type) else type(subject))
    ]
    if "kind" in game:
        played = sorted({kind for _, kind in pairs})
        if not (pairs := [pair for pair in pairs if pair[1] == game["kind"]]):
            raise InputError(f"It plays the {' or '.join(played)} game, not '{game['kind']}'.")
    shares = _shared_out(settings, [subject for subject, _ in pairs])
    trials = [
        Trial(subject, kind, given | {"game": game}, catalogue)
        for (subject, kind), given in zip(pairs, shares, strict=True)
    ]
    if not any(trial.ordinary for trial in trials):
        raise InputError("\n".join(dict.fromkeys(map(_why_unplayed, trials))))
    return Report([_report_on(trial) for trial in trials])


def _is_player(thing: Any) -> bool:
    cls = thing if isinstance(thing, type) else type(thing)
    return issubclass(cls, Learner | Adversary) and hasattr(cls, "plays")


def _subjects(target: Any, catalogue: Catalogue) -> list[Any]:
    if not isinstance(target, str | os.PathLike):
        if not _is_player(target):
            raise InputError(f"Only a learner or an adversary can be checked, not {target!r}.")
        return [target]
    path = Path(os.path.expanduser(target))
    if isinstance(target, str) and path.name == target and path.suffix not in (".py", ".toml"):
        found, way_out = _named(target, catalogue), "Only those have checks."
    elif path.suffix != ".py" or not os.path.isfile(path):
        problem = "is not a Python file" if os.path.exists(path) else "does not exist"
        raise InputError(f"{path} {problem}. Name a plugin's .py file, or an installed kind.")
    else:
        found, way_out = catalogue.add_file(path), "Each needs one of olsim's bases, and a 'kind'."
    if not (players := list(filter(_is_player, found))):
        raise InputError(f"'{target}' gives no learner or adversary. {way_out}")
    return players


def _named(kind: str, catalogue: Catalogue) -> list[Any]:
    try:
        return catalogue.named(kind)
    except InputError as error:
        if os.path.isfile(file := f"{kind.replace('-', '_')}.py"):
            raise InputError(f"{error} To check the file here, name it: {file}") from None
        raise


def _shared_out(settings: Mapping[str, Any], subjects: list[Any]) -> list[dict[str, Any]]:
    """Each plugin's share of the settings: the parameters that it has."""
    given = {
        key.removesuffix("_"): TypedText(value) if isinstance(value, str) else value
        for key, value in settings.items()
        if key != "game"
    }
    known = [
        {p.key for p in parameters_of(s if isinstance(s, type) else type(s)).values()}
        for s in subjects
    ]
    anyones = set[str]().union(*known)
    for key in sorted(given.keys() - anyones):
        raise InputError(f"There is no parameter '{key}'. {suggestion(key, anyones | {'game'})}")
    return [{key: value for key, value in given.items() if key in own} for own in known]


def _why_unplayed(trial: Trial) -> str:
    return "\n".join(
        [
            f"'{trial.name}' cannot play any standard {trial.plays} game.",
            *(f"  {reason}" for reason in list(dict.fromkeys(trial.refusals))[:4]),
            "Give its parameters, or the game's keys, with --set KEY=VALUE or --set "
            "game.KEY=VALUE; or declare them in the class, as check_with = {...}.",
        ]
    )


def _applies(name: str, trial: Trial) -> bool:
    learner = trial.role == "learner"
    only = {"predict": learner, "sparse": learner and trial.plays == "convex"}
    return (only | {"behaviour": not learner}).get(name, True)


def _exemptions(trial: Trial) -> Mapping[str, str]:
    skips, owner = getattr(trial.cls, "check_skips", {}), f"'check_skips' of {trial.cls.__name__}"
    if not isinstance(skips, Mapping) or not all(
        why and isinstance(why, str) for why in skips.values()
    ):
        raise InputError(f'{owner} should be a dict such as {{"compiles": "the reason"}}.')
    optional = list(CHECKS)[1:]
    for name in skips.keys() - optional:
        raise InputError(f"{owner} cannot skip '{name}'. {suggestion(str(name), optional)}")
    return skips


def _report_on(trial: Trial) -> PluginReport:
    exemptions, found = _exemptions(trial), dict[str, Finding]()

    def passed(name: str) -> bool:
        return name in found and found[name].status == "passed"

    for name in (name for name in CHECKS if _applies(name, trial)):
        if not trial.ordinary:
            why = _why_unplayed(trial) if name == "plays" else "It played no game."
        elif name in exemptions:
            why = f"The plugin asks to skip it: {exemptions[name].rstrip('.')}."
        elif name not in ("plays", "inputs") and not passed("plays"):
            why = "It does not finish an ordinary match."
        elif name == "agrees" and not passed("compiles"):
            why = "It was not compiled, so there is nothing to compare."
        elif name in _COMPARISONS and not passed("seed"):
            why = "A seed is not known to reproduce its matches, so two cannot be compared."
        else:
            why = None
        found[name] = Finding("skipped", why) if why else CHECKS[name](trial)
    timing = speed.measure(trial, compiled=passed("compiles")) if passed("plays") else None
    return PluginReport(trial.name, trial.role, trial.plays, found, timing)
