"""The checks of what a plugin declares: its guarantees, and an adversary's behaviour."""

import numpy as np

from olsim.authoring import meddling
from olsim.authoring.conduct import counted, failed
from olsim.authoring.findings import Finding
from olsim.authoring.scripts import PATTERNS
from olsim.authoring.transcripts import FEWEST_DRAWS, dependence
from olsim.authoring.trial import Bout, Played, Trial
from olsim.core.sparse import SparseRow
from olsim.engine.means import repeats_needed
from olsim.engine.verdicts import Claim, judge_means

_REPEATS = 30
_MOST_REPEATS, _MOST_ROUNDS = 2000, 200_000
_SIDES = {"learner": "guarantees", "adversary": "lower_bounds"}


def guarantees(trial: Trial) -> Finding:
    if trial.cls.guarantees.__module__.startswith("olsim.core"):
        return Finding("skipped", "It states none.")
    matches = [*trial.ordinary_matches, *trial.chief_matches, *trial.rival_matches]
    for match in filter(trial.at_fault, matches):
        return failed(match, match.error, "Correct that line, so that the match can be judged.")
    side = _SIDES[trial.role]
    judged = []
    for match in [*matches, *trial.extreme_matches]:
        claims = match.result.record[side]
        if any(c["in_expectation"] and c["verdict"] in ("undecided", "violated") for c in claims):
            claims = _over(match, side, range(1, _REPEATS + 1))
        if refuted := _refuted(match, claims):
            return refuted
        judged += [(match, claim) for claim in claims]
    # The mean that is nearest to being refuted gets new repeats, enough to settle it.
    doubts = [(m, c) for m, c in judged if c["verdict"] == "undecided" and c["p_value"]]
    if doubts:
        match, claim = min(doubts, key=lambda doubt: doubt[1]["p_value"])
        more = min(2 * repeats_needed(claim["p_value"], _REPEATS), _MOST_REPEATS)
        more = min(more, _MOST_ROUNDS // match.bout.spec.game.rounds)
        claims = _over(match, side, range(_REPEATS + 1, _REPEATS + 1 + int(more)))
        if refuted := _refuted(match, claims):
            return refuted
        judged = [case for case in judged if case[0] is not match] + [(match, c) for c in claims]
    return _tally([claim for _, claim in judged])


def _over(match: Played, side: str, repeats: range) -> list[Claim]:
    """The claims of a match, with those in expectation judged over these repeats."""
    records = [Played(match.bout, repeat).result.record for repeat in repeats]
    judge_means(records)
    return records[0][side]


def _refuted(match: Played, claims: list[Claim]) -> Finding | None:
    for claim in claims:
        if claim["verdict"] == "violated":
            return failed(
                match,
                f"'{claim['id']}' is violated: {claim['reason']}.",
                "The code or the bound is wrong. If the theorem has a precondition that this "
                "match breaks, yield olsim.Guarantee(id, not_applicable='the reason') there.",
            )
    return None


def _tally(claims: list[Claim]) -> Finding:
    """It passes only if some match could have broken a bound, and did not."""
    said = []
    for name in dict.fromkeys(claim["id"] for claim in claims):
        own = [claim for claim in claims if claim["id"] == name]
        held, undecided = ([c for c in own if c["verdict"] == v] for v in ("held", "undecided"))
        if held:
            vacuous = sum(claim["vacuous"] for claim in held)
            but = f", but was vacuous in {'all' if vacuous == len(held) else vacuous}"
            said.append(f"'{name}' held in {counted(len(held), 'match')}{but * bool(vacuous)}.")
        if undecided:
            where = counted(len(undecided), "match")
            said.append(f"'{name}' was undecided in {where}: {undecided[0]['reason']}.")
        if not held and not undecided:
            said.append(f"'{name}' never applied: {own[0]['reason']}.")
    tested = any(claim["verdict"] == "held" and not claim["vacuous"] for claim in claims)
    return Finding("passed" if tested else "skipped", " ".join(said) or "It states none here.")


def behaviour(trial: Trial) -> Finding:
    declared = trial.ordinary[0].spec.adversary.plugin.behaviour
    if declared == "adaptive":
        return Finding("skipped", "It declares itself adaptive, which promises nothing.")
    if declared not in ("oblivious", "iid"):
        mend = 'Set behaviour to "iid", "oblivious" or "adaptive".'
        return Finding("failed", f"There is no behaviour {declared!r}.", mend)
    for table in (bout.table for bout in trial.ordinary):
        bouts = filter(None, (trial.bout(table, pattern) for pattern in PATTERNS))
        watched = [pair for pair in map(_watched, bouts) if pair[0].error is None]
        if reaction := _reaction(watched):
            return failed(
                reaction[0],
                f"It declares itself {declared}, but {reaction[1]}.",
                'Ignore the learner\'s decision, or declare behaviour = "adaptive".',
            )
    said = "Its moves are the same against different learners"
    if declared == "oblivious" or trial.plays == "guessing":
        return Finding("passed", f"{said}.")
    for match, calls in map(_watched, trial.chief):
        moves = _moves(calls)
        if len(moves) < FEWEST_DRAWS:
            return Finding("skipped", f"{said}, but too few to test for independence.")
        if sign := dependence(moves):
            mend = 'Draw each round afresh from one distribution, or declare it "oblivious".'
            return failed(match, f"It declares itself iid, but {sign}.", mend)
    return Finding("passed", f"{said}, and show no drift or correlation.")


def _watched(bout: Bout) -> tuple[Played, list[meddling.Call]]:
    calls: list[meddling.Call] = []
    return Played(meddling.watched(bout, "adversary", calls, [])), calls


def _moves(calls: list[meddling.Call]) -> np.ndarray:
    """A row for each round: what was shown, and the response."""
    rounds: dict[int, dict[str, np.ndarray]] = {}
    for method, (t, *_), answer in calls:
        if isinstance(answer, SparseRow):
            row, answer = answer, np.zeros(answer.size)
            answer[row.indices] = row.scale * row.values
        rounds.setdefault(t, {})[method] = np.ravel(answer)
    return np.array([np.concatenate(list(parts.values())) for parts in rounds.values()], float)


def _reaction(watched: list[tuple[Played, list[meddling.Call]]]) -> tuple[Played, str] | None:
    game = watched[0][0].bout.spec.game
    if game.kind == "guessing":
        # Marks depend on the guess by the rules. What is fixed in advance is the secret.
        secrets = game.candidates()
        for match, calls in watched:
            for _, (_, guess), reply in calls:
                if not secrets.allows(guess, reply):
                    return match, "no one secret fits its replies to different learners"
                secrets.restrict(guess, reply)
        return None
    first = _moves(watched[0][1])
    for match, calls in watched[1:]:
        same = np.isclose(first, _moves(calls), rtol=0, atol=0, equal_nan=True).all(axis=1)
        if not same.all():
            return match, f"its move in round {same.argmin() + 1} depends on the learner"
    return None
