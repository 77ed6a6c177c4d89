"""What is fixed about a learner against an adversary before their rows are seen."""

import math

from olsim.certify.matches import limits
from olsim.certify.matches.assumptions import assumptions_of
from olsim.certify.matches.options import Options
from olsim.certify.passes import criteria
from olsim.core.hooks.batch import BatchProblem, LinearProblem, Shape, TableProblem, checked_problem
from olsim.core.plugin import kind_of
from olsim.data.dataset import headings_of
from olsim.errors import BEFOREHAND, InputError
from olsim.scenario import MatchSpec
from olsim.scenario.builder import calling


class Problem:
    """The game's `batch` problem, with the `[certify]` table. Making one checks both.

    Attributes
    ----------
    criterion : Criterion
        The loss that is certified, unless a method names `bounded` or `clipped`.
    bounded, clipped : Criterion or None
        The game's own loss, if it is convex in the iterate and bounded, and that loss clipped.
    untuned : MatchSpec
        The same matches, with no limit read off the rows.
    finite : bool
        Whether there is a finite set of hypotheses. They may label points, as `table` says.
    weighs_hypotheses : bool
        Whether the learner's iterates are weights on those.
    width : int
        Of a sample's rows. A point is a row with one 1.
    """

    def __init__(self, spec: MatchSpec, options: Options) -> None:
        self.spec, self.options, self.rounds = spec, options, spec.game.rounds
        self.batch = batch_problem(spec)
        self.shape, self.assumptions = self.batch.shape, assumptions_of(spec)
        self.sizes = sorted(set(options.sizes or [self.rounds]))
        if self.sizes[-1] > self.rounds:
            raise InputError(
                f"'sizes' goes up to {self.sizes[-1]:,}, but a match has {self.rounds:,} "
                "rounds. Use smaller sizes, or more rounds.",
                key=("certify", "sizes"),
            )
        # As many as were played, so that the test's noise is not far above the bound's slack.
        usual = min(max(self.rounds, 10_000), 1_000_000)
        self.test_size = usual if options.test_size is None else options.test_size

        self.finite = self.shape in (Shape.CHOICE, Shape.POINT_LABEL)
        self.weighs_hypotheses = self.shape is Shape.CHOICE
        self.table, self.width = None, int(self.batch.width)
        if isinstance(self.batch, TableProblem):
            self.table, self.width = self.batch.table, self.batch.table.shape[1]
            self.weighs_hypotheses = self.batch.adapts_weights(spec.learner.plugin)

        self.feature_norm = target_bound = math.inf
        if not self.finite:
            self.feature_norm = limits.known_limit(spec, options, "feature_norm")
        if self.shape in limits.REAL_TARGETS:
            target_bound = limits.known_limit(spec, options, "target_bound")
        elif not self.finite:  # A label's size, or the lack of a target, owes nothing to the rows.
            target_bound = spec.supply.target_bound
        self.untuned = limits.untuned(spec, self.feature_norm, target_bound)
        self.clipped: criteria.Criterion | None = None
        if isinstance(self.batch, LinearProblem):
            self._choose_losses(self.batch, target_bound)
        else:
            self.batch = batch_problem(self.untuned)  # Its range may follow from the limits.
            self.criterion = criteria.stated_loss(self.batch)
            self.bounded = self.criterion if self.finite else None

    @property
    def intercept(self) -> bool:
        """Whether the rows' last feature is a 1 that the adversary added to its file's."""
        added = getattr(self.spec.adversary.plugin, "intercept", False) is True
        return added and self.spec.supply.dataset is not None

    @property
    def columns(self) -> tuple[str, ...]:
        """The names that the file gives its features."""
        dataset = self.spec.supply.dataset
        names = () if dataset is None else headings_of(dataset)
        return names[:-1] if self.intercept else names

    def _choose_losses(self, batch: LinearProblem, target_bound: float) -> None:
        loss, real = batch.convex_loss, self.shape is Shape.SCORE
        self.bounded = criteria.bounded_loss(batch, self.feature_norm, target_bound)
        if self.options.clip is not None:
            self.clipped = criteria.clipped_loss(loss, self.options.clip)
        signs = self.shape is Shape.SIGN
        criterion = criteria.MARGIN_ERROR if signs else self.clipped or self.bounded
        if criterion is None:
            raise _unbounded(batch, self.feature_norm, target_bound if real else 1.0)
        self.criterion = criterion
        if self.clipped is None and real and self.bounded is not None:
            self.clipped = criteria.clipped_loss(loss, self.bounded.high)


def batch_problem(spec: MatchSpec) -> BatchProblem:
    """A new one from the game's hook."""
    rules = spec.sweep_point.rules
    with calling(rules, "batch"):
        return checked_problem(rules.batch(spec.game), kind_of(rules))


def _unbounded(batch: LinearProblem, feature_norm: float, target_bound: float) -> InputError:
    unknown = {
        'a bounded domain in [game], such as { kind = "ball", radius = 1 }': batch.radius,
        "'feature_norm' in [certify]": feature_norm,
        "'target_bound' in [certify]": target_bound,
    }
    needs = " and ".join(text for text, limit in unknown.items() if math.isinf(limit))
    clip = "'clip' in [certify] to certify the loss clipped at that value"
    return InputError(
        f"The loss '{kind_of(batch.convex_loss)}' is unbounded here, and a certificate needs a "
        f"bounded loss. {f'Give {needs}; or set' if needs else 'Set'} {clip}. {BEFOREHAND}",
        key=("game", "loss"),
    )
