"""The small data sets that come with scikit-learn."""

from olsim.data.dataset import Places
from olsim.data.formats.objects import read_pair
from olsim.data.table import Table, bad_file, listed
from olsim.errors import suggestion

PREFIX = "sklearn:"
_NAMES = ("breast_cancer", "diabetes", "digits", "iris", "wine")


def read_bundled(source: str) -> tuple[Table, list[str]]:
    """The set, and the names of its classes 0, 1, 2, ... if they have any."""
    name = source.removeprefix(PREFIX).strip().lower().replace("-", "_").removeprefix("load_")
    if name not in _NAMES:
        raise bad_file(f"scikit-learn bundles no data set '{name}'. {suggestion(name, _NAMES)}")
    try:
        import sklearn.datasets
    except ImportError:
        raise bad_file(
            f'{source} needs scikit-learn. Install the extra with: pip install "olsim[datasets]"'
        ) from None
    bunch = getattr(sklearn.datasets, f"load_{name}")()
    table = read_pair(bunch.data, bunch.target, source)
    table.places = Places(source, headings=tuple(map(str, bunch.feature_names)))
    classes = [str(label) for label in bunch.get("target_names", ()) if isinstance(label, str)]
    if classes:
        table.notes.append(f"Classes: {listed([f'{i} is {c}' for i, c in enumerate(classes)])}.")
    return table, classes
