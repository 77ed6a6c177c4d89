"""From counts of errors to certificates: every use of delta is here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from olsim import bounds
from olsim.bounds.rounding import up
from olsim.certificate import Certificate
from olsim.certify.builder import Bound, CertificateBuilder

_MONTE_CARLO_WAYS = 5  # a fifth of delta pays for the draws, and four fifths for the theorem
_DRAWS = "Monte Carlo estimate"
WEIGHT = 0.5  # of the earlier stage's loss, in the recursive bound


@dataclass(frozen=True)
class Stage:
    """`errors` counts, for each example, the passes in which the posterior erred.

    `earlier` says whether one draw of the previous stage's posterior erred there.
    """

    kl: float
    errors: np.ndarray
    earlier: np.ndarray | None = None


@dataclass(frozen=True)
class NetworkBounds:
    """The `builder`'s share of delta is split again among the `tries`.

    Tuned settings, whose code has `settings_bits`, get 2^-bits of that.
    """

    network: str
    builder: CertificateBuilder
    tries: int
    passes: int
    device: str
    settings_bits: int = 0
    prior: str = "given"

    def test_set(self, errors: int, n: int, test_risk: float | None) -> Certificate:
        bound = bounds.clopper_pearson(errors, n, self._each(self.builder.share))
        return self._certificate(
            ("test-set", "test-set", f"the prior's own noiseless {self.network}"),
            n,
            {"empirical": errors / n, "sampling": bound},
            {"test-set bound": self.builder.share},
            {"errors": errors},
            test_risk,
        )

    def compression(
        self, errors: int, n: int, bits: int, length_mass: float, test_risk: float | None
    ) -> Certificate:
        kl = bounds.compression_kl(bits, length_mass)
        # `bounds.occam` by way of logarithms: the code's prior mass underflows.
        bound = bounds.kl_inverse(
            errors / n, up((kl - math.log(self._each(self.builder.share))) / n)
        )
        return self._certificate(
            ("compression", "occam", f"the {self.network} decoded from {bits // 8:,} bytes"),
            n,
            {"empirical": errors / n, "complexity": bound},
            {"Occam bound": self.builder.share},
            {"bits": bits, "kl": kl, "errors": errors},
            test_risk,
        )

    def gibbs(self, stages: Sequence[Stage], test_risk: float | None) -> Certificate:
        """The kl bound for one stage, and the recursive bound for more."""
        for_draws = bounds.split_delta(self.builder.share, _MONTE_CARLO_WAYS)
        for_theorem = (_MONTE_CARLO_WAYS - 1) * for_draws
        # The first stage estimates one frequency, and each later stage three.
        estimate = bounds.split_delta(self._each(for_draws), 3 * len(stages) - 2)
        theorem = self._each(for_theorem)

        def at_most(count: int, n: int) -> float:
            return bounds.monte_carlo(count / (n * self.passes), n * self.passes, estimate)

        first, last, n = stages[0], stages[-1], len(stages[0].errors)
        risk = at_most(int(first.errors.sum()), n)
        bound = bounds.pac_bayes("kl", risk, first.kl, n, bounds.split_delta(theorem, len(stages)))
        details = {"kl": last.kl, "draws": len(last.errors) * self.passes}
        for number, stage in enumerate(stages[1:], start=1):
            details |= {f"kl of stage {number}": stages[number - 1].kl}
            details |= {f"bound of stage {number}": bound}
            rows = len(stage.errors)
            frequencies = [at_most(count, rows) for count in self._excess_counts(stage)]
            bound = bounds.pac_bayes_recursive(
                bound, frequencies, stage.kl, rows, theorem, stages=len(stages), weight=WEIGHT
            )
        totals = {"empirical": int(last.errors.sum()) / (len(last.errors) * self.passes)}
        totals |= {"monte-carlo": risk} if len(stages) == 1 else {}
        posterior = f"the posterior of the {self.prior} prior"
        if len(stages) > 1:
            posterior = f"the last of {len(stages)} recursive posteriors"
        return self._certificate(
            (
                "pac-bayes",
                "kl" if len(stages) == 1 else "recursive",
                f"the {self.network} with weights drawn for each prediction from {posterior}",
            ),
            n,
            totals | {"complexity": bound},
            {"PAC-Bayes bound": for_theorem, _DRAWS: for_draws},
            details,
            test_risk,
        )

    def _excess_counts(self, stage: Stage) -> list[int]:
        """How often loss - WEIGHT * earlier loss is at least 0, 1 - WEIGHT and 1."""
        assert stage.earlier is not None
        errors, earlier = stage.errors, stage.earlier
        at_least_zero = self.passes * int((~earlier).sum()) + int(errors[earlier].sum())
        return [at_least_zero, int(errors.sum()), int(errors[~earlier].sum())]

    def _each(self, delta: float) -> float:
        return math.ldexp(bounds.split_delta(delta, self.tries), -self.settings_bits)

    def _certificate(
        self,
        names: tuple[str, str, str],
        n: int,
        totals: Mapping[str, float],
        ledger: Mapping[str, float],
        details: Mapping[str, float],
        test_risk: float | None,
    ) -> Certificate:
        """`totals` are running sums of the terms, so the last is the bound."""
        sums = list(totals.values())
        among = f", shared by {self.tries:,} tries" if self.tries > 1 else ""
        details = {**details, "tries": self.tries}
        if self.settings_bits:
            among += f", shared by all settings, of which these get 2^-{self.settings_bits}"
            details["settings_bits"] = self.settings_bits
        result = Bound(
            n=n,
            empirical=sums[0],
            bound=sums[-1],
            device=self.device,
            ledger={name + among: share for name, share in ledger.items()},
            terms=dict(zip(totals, np.diff(sums, prepend=0.0).tolist(), strict=True)),
            details=details,
        )
        family, theorem, predictor = names
        return self.builder.build(
            result, family=family, theorem=theorem, predictor=predictor, test_risk=test_risk
        )
