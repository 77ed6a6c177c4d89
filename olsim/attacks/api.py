"""`olsim.attack`."""

import contextlib
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from olsim.api.playing import document_from, with_warner
from olsim.api.results import Results, results_of
from olsim.api.workflow import publish
from olsim.attacks.arena import Options
from olsim.attacks.campaign import Campaign
from olsim.core.parameters import checked_values
from olsim.scenario import Scenario
from olsim.storage.folder import RunFolder
from olsim.storage.run import errors_in


def attack(
    scenario: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    compiled: bool = True,
    observers: Iterable[Any] = (),
    budget: int | None = None,
    work_limit: int = Options.work_limit,
    realisable: bool | None = None,
    norm: float | None = None,
    target_bound: float | None = None,
    **keys: Any,
) -> Results:
    """Find each learner's worst sequence, and replay it. No adversary is needed.

    A match's `exact` says whether it is proven that no sequence is worse. The arguments are those
    of `olsim.play`, and:

    Args:
        budget: The rollouts of a search, for each learner. By default, a few seconds' worth.
        work_limit: The steps of the exact search, for each classification learner.
        realisable: Whether some hypothesis must give every label. By default it must, unless the
            learner randomises and accepts any labels.
        norm: The largest norm of the adversary's vectors in the convex game.
        target_bound: The largest size of its real targets.
    """
    options = checked_options(
        budget=budget,
        work_limit=work_limit,
        realisable=realisable,
        norm=norm,
        target_bound=target_bound,
        compiled=compiled,
    )
    campaign = Campaign(Scenario(document_from(scenario, keys)), options, with_warner(observers))
    paths, notice = campaign.scenario.document.saved_paths, campaign.events.remark
    with (
        contextlib.nullcontext()
        if out is None
        else RunFolder.claim(out, "", overwrite=overwrite, paths=paths(), notice=notice)
    ) as folder:
        try:
            campaign.search(folder)
        finally:
            if campaign.cases:
                results = campaign.conclude(folder)
                if folder is not None:
                    publish(results, folder)
    for error in errors_in(results):
        warnings.warn(error, stacklevel=2)
    return results_of(results)


def checked_options(**given: Any) -> Options:
    return Options(**checked_values(Options, "An attack", given))
