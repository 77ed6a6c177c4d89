"""The methods that `[certify]` can name, and which of them a problem gets."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from olsim.bounds.pac_bayesian import BOUNDS
from olsim.certify import online
from olsim.certify.devices import INSTALL, has_torch
from olsim.certify.finite import pac_bayes as finite
from olsim.certify.finite.privacy import exponential_mechanism
from olsim.certify.linear import derandomised, gaussian, stability
from olsim.certify.linear.logistic import MOST_STEPS, steps_needed
from olsim.certify.linear.optimised import optimised
from olsim.certify.linear.privacy import output_perturbation
from olsim.certify.matches.inputs import CertificationInput, RiskBound
from olsim.certify.matches.problem import Problem
from olsim.core.hooks.batch import Shape
from olsim.errors import InputError, suggestion

Finder = Callable[..., Iterator[RiskBound]]
# Says what a problem lacks, as the end of a sentence; or nothing.
Need = Callable[[Problem], str | None]


def _shapes(wanted: str, *shapes: Shape) -> Need:
    return lambda problem: None if problem.shape in shapes else wanted


_SETS, _SCORES = (Shape.CHOICE, Shape.POINT_LABEL), (Shape.SIGN, Shape.SCORE)
_FINITE = _shapes("a finite set of hypotheses, such as experts", *_SETS)
_LABELS = _shapes("a linear score with a margin loss, such as 'hinge'", Shape.SIGN)
_TARGETS = _shapes("a linear score with a loss that has a target", *_SCORES)
_VOTES = _shapes("two labels to vote on", Shape.POINT_LABEL, Shape.SIGN)
_DRAWS = _shapes("a finite set of hypotheses or a margin loss", *_SETS, Shape.SIGN)
_PRIOR = _shapes("a finite set of hypotheses, or a linear score with a target", *_SETS, *_SCORES)


def _bounded(problem: Problem) -> str | None:
    if problem.bounded is not None:
        return None
    if problem.shape is Shape.PREDICTION:
        return "iterates that are vectors, which can be averaged"
    return (
        "the game's own loss to be bounded, but it is unbounded here. Give [game] a bounded "
        "'domain', and for a file give [certify] 'feature_norm' and any 'target_bound', as "
        "known beforehand: a limit that is read off the rows voids the bound"
    )


def _weights(problem: Problem) -> str | None:
    return (
        None if problem.weighs_hypotheses else "a learner that weighs hypotheses, as 'hedge' does"
    )


def _clipped(problem: Problem) -> str | None:
    if problem.clipped is not None:
        return None
    return "'clip' in [certify], set beforehand, as a Gaussian posterior's loss is unbounded"


def _solver(problem: Problem) -> str | None:
    if lack := _LABELS(problem):
        return lack
    if problem.options.lambda_ is None:
        return "'lambda' in [certify], the weight of the L2 penalty, chosen beforehand"
    if math.isinf(problem.feature_norm):
        return (
            "'feature_norm' in [certify]: a limit on a row's norm that was known before the rows "
            "were seen, since a radius read off them voids the bound"
        )
    return None


def _epsilon(problem: Problem) -> str | None:
    return None if problem.options.epsilon is not None else "'epsilon' in [certify]"


def _sure_solver(problem: Problem) -> str | None:
    lam = problem.options.lambda_ or 1.0
    if steps_needed(problem.feature_norm, lam, problem.sizes[-1]) < MOST_STEPS:
        return None
    return "a larger 'lambda', for which the solver is sure to reach its tolerance"


def _always(problem: Problem) -> bool:
    return True


@dataclass(frozen=True)
class Method:
    """`on_finite` stands in for `find` on a finite set of hypotheses, and is light work.

    `uses` says what the predictor comes from: the "learner", the "rows" alone, or the option
    "centre". `default` says whether it is used unasked, where its needs are met.
    """

    family: str
    label: str
    source: str
    find: Finder
    needs: tuple[Need, ...] = ()
    default: Callable[[Problem], bool] = lambda problem: False
    on_finite: Finder | None = None
    uses: str = "learner"
    takes_prior: bool = False
    torch: bool = False


_O2B = functools.partial(Method, "online-to-batch")
_PAC_BAYES = functools.partial(Method, "pac-bayes", uses="centre", takes_prior=True)
_STABILITY = functools.partial(Method, "stability", needs=(_solver,), uses="rows")
_PRIVACY = functools.partial(Method, "privacy", default=_always, uses="rows")
_CCG, _KL = "Cesa-Bianchi, Conconi & Gentile 2004", "Seeger 2002; Maurer 2004"
_MRT = "Mohri, Rostamizadeh & Talwalkar 2018"

METHODS = {
    "o2b": _O2B("mixture", _CCG, online.hoeffding, default=_always),
    "o2b-anytime": _O2B("mixture, anytime", "Howard et al. 2021", online.anytime, default=_always),
    "o2b-convex": _O2B(
        "average", f"{_MRT}, 8.15", online.averaged, (_bounded,), lambda p: not p.finite
    ),
    "o2b-select": _O2B("selected iterate", _CCG, online.selected, default=_always),
    "online-to-pac": _O2B(
        "online-to-PAC",
        "Lugosi & Neu 2023",
        gaussian.online_to_pac,
        (_PRIOR,),
        on_finite=finite.online_to_pac,
        uses="centre",
    ),
    "weights": Method(
        "pac-bayes", "final weights", _KL, finite.final_weights, (_weights,), _always
    ),
    "gibbs": _PAC_BAYES("Gibbs", _KL, finite.gibbs, (_FINITE,), _always, uses="rows"),
    "gibbs-linear": _PAC_BAYES(
        "Gaussian",
        f"{_KL}; Langford & Shawe-Taylor 2002",
        gaussian.gibbs_linear,
        (_LABELS,),
        _always,
    ),
    "optimised": _PAC_BAYES("optimised Gaussian", _KL, optimised, (_LABELS,), torch=True),
    "monte-carlo": _PAC_BAYES(
        "sampled Gaussian",
        f"{_KL}; Langford & Caruana 2001",
        gaussian.monte_carlo,
        (_TARGETS, _clipped),
        _always,
    ),
    "majority-vote": _PAC_BAYES(
        "vote",
        "Langford & Shawe-Taylor 2002",
        derandomised.majority_vote,
        (_VOTES,),
        on_finite=finite.majority_vote,
    ),
    "disintegrated": _PAC_BAYES(
        "one draw",
        "Blanchard & Fleuret 2007",
        derandomised.disintegrated,
        (_DRAWS,),
        on_finite=finite.disintegrated,
    ),
    "margin-derandomisation": _PAC_BAYES(
        "margin", "McAllester 2003", derandomised.by_margin, (_LABELS,)
    ),
    "stability": _STABILITY("stability", f"{_MRT}, 14.2", stability.logistic, default=_always),
    "stability-ramp": _STABILITY(
        "stability, ramp loss", f"{_MRT}, 14.2", stability.ramp, default=_always
    ),
    "stability-sgd": _STABILITY(
        "stability of descent", f"Hardt, Recht & Singer 2016; {_MRT}, 14.2", stability.descent
    ),
    "dp-output": _PRIVACY(
        "private minimiser",
        "Chaudhuri, Monteleoni & Sarwate 2011; Dwork et al. 2015",
        output_perturbation,
        (_solver, _epsilon, _sure_solver),
    ),
    "dp-gibbs": _PRIVACY(
        "private draw",
        "McSherry & Talwar 2007; Dwork et al. 2015",
        exponential_mechanism,
        (_FINITE, _epsilon),
    ),
}
# A key that is given must be used, so these methods then say what else they need.
_ASKED_BY = {"lambda_": ("stability",), "epsilon": ("dp-gibbs", "dp-output")}


@dataclass(frozen=True)
class Task:
    """One method with one prior. It gives a certificate for each size."""

    name: str
    method: Method
    label: str
    find: Callable[[CertificationInput, float], Iterator[RiskBound]]
    of_learner: bool


def tasks_for(problem: Problem) -> list[Task]:
    options, tasks = problem.options, []
    if options.centre == "minimiser" and (lack := _solver(problem)):
        raise InputError(f'centre = "minimiser" needs {lack}.', key="centre")
    for name in _names(problem):
        method = METHODS[name]
        find = method.on_finite if problem.finite and method.on_finite else method.find
        of_learner = method.uses == "learner"
        if method.uses == "centre" and problem.finite:
            of_learner = name == "online-to-pac" and problem.weighs_hypotheses
        elif method.uses == "centre":
            of_learner = options.centre == "learner"
        for prior in dict.fromkeys(options.priors if method.takes_prior else [None]):
            label = f"{method.label}, {prior} prior" if prior else method.label
            finder = functools.partial(find, prior=prior) if prior else find
            tasks.append(Task(name, method, label, finder, of_learner))
    return tasks


def _lack(name: str, problem: Problem) -> str | None:
    return next(filter(None, (need(problem) for need in METHODS[name].needs)), None)


def _names(problem: Problem) -> list[str]:
    wanted = problem.options.methods
    if isinstance(wanted, str):
        for key, users in _ASKED_BY.items():
            name = users[0] if problem.finite else users[-1]
            if getattr(problem.options, key) is not None and (lack := _lack(name, problem)):
                key = key.removesuffix("_")
                raise InputError(
                    f"'{key}' is for the method '{name}', which needs {lack}.", key=key
                )
        possible = [name for name in METHODS if not _lack(name, problem)]
        wanted = [name for name in possible if wanted == "all" or METHODS[name].default(problem)]
    for name in wanted:
        if name in (*BOUNDS, "informed", "pac-bayes"):
            raise InputError(
                "For PAC-Bayes, name a posterior such as 'gibbs', 'weights' or 'gibbs-linear', and "
                "choose its prior with 'priors'. Each uses the bound 'kl'; olsim.bounds.pac_bayes "
                "gives the other forms.",
                key="methods",
            )
        if name not in METHODS:
            message = f"There is no method '{name}'. {suggestion(name, METHODS)}"
            raise InputError(message, key="methods")
        if lack := _lack(name, problem):
            raise InputError(f"The method '{name}' needs {lack}.", key="methods")
        if METHODS[name].torch and not has_torch():
            raise InputError(f"The method '{name}' needs torch. {INSTALL}", key="methods")
    return list(dict.fromkeys(wanted))
