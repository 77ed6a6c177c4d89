"""The checks of how a plugin behaves in a match."""

from collections.abc import Iterable

from olsim.authoring import meddling
from olsim.authoring.findings import Finding
from olsim.authoring.transcripts import ROUNDING, parting
from olsim.authoring.trial import Played, Trial
from olsim.compiler.refusals import Disagreement
from olsim.engine import diagnostics
from olsim.engine.runner import disagreement


def failed(match: Played, problem: str | None, mend: str) -> Finding:
    return Finding("failed", f"{problem}\nThat was {match.bout.words}.", mend)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def wrote(match: Played) -> bool:
    """The referee lends its arrays read-only, so a plain write ends the match."""
    return "read-only" in (match.error or "")


def plays(trial: Trial) -> Finding:
    matches = [*trial.ordinary_matches, *trial.chief_matches]
    for match in matches:
        if match.error and not wrote(match):
            return failed(
                match,
                match.error,
                "Correct that line; `olsim play --no-compile` runs it under a debugger. If the "
                "plugin is not meant for this game, raise olsim.InputError in start().",
            )
    if any(match.error for match in matches):
        return Finding("skipped", "It writes to its inputs, which ends the match.")
    return Finding("passed", f"Its moves are valid in {counted(len(trial.ordinary), 'game')}.")


def inputs(trial: Trial) -> Finding:
    mend = "Work on a copy: write `x = x - 1` for `x -= 1`, and `self.x = x.copy()` to keep one."
    matches = [*trial.ordinary_matches, *trial.chief_matches, *trial.extreme_matches]
    for match in filter(wrote, matches):
        return failed(match, match.error, mend)
    for bout in trial.ordinary:
        written: list[str] = []
        match = Played(meddling.watched(bout, trial.role, [], written))
        if written:
            return failed(match, f"{written[0]}() changed an array that it was given.", mend)
        if match.error:
            return Finding("skipped", "It does not finish an ordinary match.")
    return Finding("passed", "It leaves the arrays that it is given as they are.")


def _unchanged(
    pairs: Iterable[tuple[Played, Played]], *, ok: str, bad: str, mend: str, tolerance: float = 0.0
) -> Finding:
    for plain, disturbed in pairs:
        if difference := parting(plain, disturbed, tolerance):
            return failed(plain, f"{bad} {difference}", mend)
    return Finding("passed", ok)


def seed(trial: Trial) -> Finding:
    return _unchanged(
        ((match, Played(match.bout)) for match in trial.ordinary_matches),
        ok="The same seed gives the same match.",
        bad="The same seed gave another match.",
        mend="Draw from self.rng, not from np.random or random. Keep state on self, set in "
        "start(), and none in the class or the module.",
    )


def restart(trial: Trial) -> Finding:
    def again(match: Played) -> Played:
        used = getattr(Played(match.bout, repeat=2).runner.loop, trial.role)
        return Played(meddling.second_hand(match.bout, trial.role, used))

    return _unchanged(
        ((match, again(match)) for match in trial.ordinary_matches),
        ok="After start(), it plays as a new one does.",
        bad="Started again after a match, it plays unlike a new one.",
        mend="Set in start() every attribute that the rounds change, and not in __init__ or the "
        "class. Leave parameters as they are: copy one that changes to another attribute.",
    )


def predict(trial: Trial) -> Finding:
    return _unchanged(
        ((match, Played(meddling.questioned(match.bout))) for match in trial.ordinary_matches),
        ok="Extra predictions between the rounds change nothing.",
        bad="Extra predictions between the rounds changed the match.",
        mend="Let predict() only read the state. Move counters, running statistics and random "
        "draws to update(), and those for round 1 to start().",
    )


def sparse(trial: Trial) -> Finding:
    if not getattr(trial.ordinary_matches[0].runner.loop.learner, "sparse", False):
        return Finding("skipped", "It does not declare sparse = True, so it is given arrays.")
    return _unchanged(
        ((match, Played(meddling.sparsened(match.bout))) for match in trial.ordinary_matches),
        ok="Sparse rows give the same match as arrays.",
        bad="It declares sparse = True, but sparse rows gave another match than arrays.",
        mend="Use x only as in `w @ x`, `x @ x`, `c * x`, `w += x` and `w -= x`, or remove "
        "`sparse = True`.",
        tolerance=ROUNDING,
    )


def extremes(trial: Trial) -> Finding:
    for match in trial.extreme_matches:
        if trial.at_fault(match) and not wrote(match):
            return failed(
                match,
                match.error,
                "Subtract the largest exponent before exp(), and guard each division and "
                "logarithm against 0. To refuse such a game, raise olsim.InputError in start().",
            )
    finished = sum(match.error is None for match in trial.extreme_matches)
    if not finished:
        return Finding("skipped", "It refuses every extreme game.")
    stopped = len(trial.extreme_matches) - finished
    note = f" {counted(stopped, 'other')} stopped early." if stopped else ""
    count = counted(finished, "match")
    return Finding("passed", f"Its moves are valid in {count} of ties, zeros and the like.{note}")


def compiles(trial: Trial) -> Finding:
    for match in trial.compiled_matches:
        if isinstance(match.runner.fallback_reason, Disagreement):
            continue
        if match.runner.fallback_reason:
            return failed(
                match,
                diagnostics.fallback(match.runner.fallback_reason, match.factory),
                "Rewrite that line with numbers and NumPy arrays, or move it to start(); see "
                "docs/what-compiles.md. If it has to run in Python, say why in the class: "
                'check_skips = {"compiles": "the reason"}.',
            )
        if not match.runner.compiled:
            return Finding("skipped", "This game is never compiled.")
    return Finding("passed", "Its rounds run as machine code.")


def agrees(trial: Trial) -> Finding:
    for match in trial.compiled_matches:
        refusal = match.runner.fallback_reason
        if refusal is None and (blocker := disagreement(match.factory, match.runner.rounds)):
            refusal = Disagreement(blocker)
        if isinstance(refusal, Disagreement):
            return failed(
                match,
                f"Compiled, it plays another match than in Python: {refusal.blockers[0].reason}.",
                "Python's result is the right one, and `--no-compile` gives it. Find the line "
                "that sets that attribute, and write it another way; see docs/what-compiles.md.",
            )
    rounds = counted(sum(bout.spec.game.rounds for bout in trial.chief), "round")
    return Finding("passed", f"Its whole state is the same compiled and in Python, over {rounds}.")
