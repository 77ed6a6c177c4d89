"""`Results`: a run as pandas frames, the same whether just played or loaded."""

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from olsim.errors import InputError, path_of
from olsim.results.batch import SIDES, TABLES, Batch
from olsim.results.export import export_frame
from olsim.results.folder import RunFolder
from olsim.results.manifest import FORMAT, read_listed, read_manifest
from olsim.results.rounds import rounds_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Results:
    """The frames join on `match`. `info` is the run's `run.json`; `folder` is where it is saved."""

    def __init__(self, info: dict[str, Any], batch: Batch, folder: Path | None = None) -> None:
        self.info, self.folder, self._batch = info, folder, batch

    @functools.cached_property
    def matches(self) -> "pd.DataFrame":
        """A row for each match, with a column for each swept key and each measure."""
        import pandas as pd

        return pd.DataFrame(
            [
                {name: value for name, value in record.items() if name != "measures"}
                | record["measures"]
                | {
                    key if key not in record else f"sweep.{key}": v
                    for key, v in record["sweep"].items()
                }
                for record in self._batch.records
            ]
        )

    @functools.cached_property
    def curves(self) -> "pd.DataFrame":
        """A row for each recorded round: the loss, regret, mistakes and updates so far."""
        return self._labelled(self._batch.series["curves"].to_pandas())

    @functools.cached_property
    def guarantees(self) -> "pd.DataFrame":
        """A row for each claim. `side` is "guarantees" (the learner's) or "lower_bounds"."""
        import pandas as pd

        return self._labelled(pd.DataFrame(self._batch.claims() or {"match": []}))

    @functools.cached_property
    def bounds(self) -> "pd.DataFrame":
        """A row for each recorded round of each claim that covers every round."""
        return self._labelled(self._batch.series["bounds"].to_pandas())

    @functools.cached_property
    def decisions(self) -> "pd.DataFrame":
        """A row for each recorded round: what was decided before the round's outcome was seen."""
        return self._labelled(self._batch.series["decisions"].to_pandas())

    @functools.cached_property
    def certificates(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.info["certificates"])

    @property
    def data(self) -> list[dict[str, Any]]:
        """The account of each source that was read: its rows, columns, notes and warnings."""
        return self.info.get("data", [])

    def transcript(self, match: int = 1) -> "pd.DataFrame":
        """One match's recorded rounds: its decisions, less any vectors, and its totals so far."""
        import pandas as pd

        return pd.DataFrame(rounds_of(self._batch, match))

    def export(self) -> "pd.DataFrame":
        """Each round's prediction and weights beside its date. Long matches need `export`."""
        return export_frame(self.info, self._batch)

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "format": FORMAT,
            "status": self.info["status"],
            "folder": None if self.folder is None else str(self.folder),
            "warnings": self.info["warnings"],
            "data": self.data,
            "matches": self._batch.records,
            "certificates": self.info["certificates"],
        }

    def _labelled(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        records = self._batch.records
        if not records:
            return frame
        swept = [f"sweep.{key}" if key in records[0] else key for key in records[0]["sweep"]]
        labels = self.matches.set_index("match")[["learner", "adversary", "repeat", *swept]]
        labels = labels.astype({"learner": "category", "adversary": "category"})
        rows = labels.index.get_indexer(frame["match"])
        for position, name in enumerate(labels, start=1):
            frame.insert(position, name, labels[name].array.take(rows))
        return frame

    def plot(
        self, ax: "Axes | None" = None, *, chart: str | None = None, log: bool = False
    ) -> "Axes":
        """Draw the report's first chart, or the one named, on a matplotlib axis or a new one.

        `chart` is a name such as "regret" or "weights-2". `log` asks for log-log axes.
        """
        from olsim.report.figures import plot

        return plot(self, ax, chart, log)

    def _repr_html_(self) -> str:
        from olsim.report.notebook import fragment

        return fragment(self)

    def __repr__(self) -> str:
        count = len(self._batch.records)
        return (
            f"<olsim.Results of {self.info['title']!r}: {count:,} matches, {self.info['status']}>"
        )


def batch_of(results: Results) -> Batch:
    """The records and Arrow tables behind the frames, for olsim's own use."""
    return results._batch


def errors_in(results: Results) -> list[str]:
    return list(
        dict.fromkeys(record["error"] for record in batch_of(results).records if record["error"])
    )


def is_whole(results: Results) -> bool:
    """Whether every match was played to its end."""
    return results.info["status"] == "complete" and not errors_in(results)


def any_violated(results: Results) -> bool:
    records = batch_of(results).records
    return any(
        c["verdict"] == "violated" for record in records for side in SIDES for c in record[side]
    )


def parquet_bytes(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    plain = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    pq.write_table(table, sink, use_dictionary=plain)
    return sink.getvalue()


def hide_paths(results: Results, folder: RunFolder) -> None:
    """Give the user's files the names that they have in the saved run."""
    saved = folder.paths.in_manifest(results.info, folder.home)
    # The list stays the same object, as notices may yet be added to it.
    results.info["warnings"][:] = dict.fromkeys(saved.pop("warnings"))
    results.info.update(saved)
    for record in batch_of(results).records:
        record.update(folder.paths.in_record(record))


def save(results: Results, folder: RunFolder) -> None:
    """The manifest goes last, so that a run never looks whole before it is."""
    for name, table in batch_of(results).tables().items():
        folder.write(f"{name}.parquet", parquet_bytes(table))
    folder.write_manifest(results.info)
    results.folder = folder.path


def load(folder: str | os.PathLike[str]) -> Results:
    """Open a saved run."""
    path = path_of(folder, "folder")
    path = path.parent if path.name in ("run.json", "report.html") else path
    info = read_manifest(path)
    if info["status"] == "running":
        raise InputError(
            f"The run in {path} is unfinished: it is still playing, or it was killed. "
            "Go on with --resume."
        )
    tables = {
        name: pq.ParquetFile(pa.BufferReader(read_listed(path, info, f"{name}.parquet"))).read()
        for name in TABLES
    }
    return Results(info, Batch.from_tables(tables), path)
