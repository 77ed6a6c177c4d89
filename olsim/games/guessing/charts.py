"""The guessing game in a report."""

from collections.abc import Iterator, Mapping, Sequence

from olsim.core.hooks.charts import Chart, SavedMatch, Wording
from olsim.core.records import Json
from olsim.games.shared.charts import sizes, version_space_charts


def charts(matches: Sequence[SavedMatch]) -> Iterator[Chart]:
    """How many words are left."""
    return version_space_charts(matches, "words")


def wording(game: Mapping[str, Json]) -> Wording:
    """Only the number of words is worth a mention."""
    return Wording(facts=sizes(game, words="word"))
