"""Each round's prediction and weights, as a table for a spreadsheet."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from olsim.errors import InputError
from olsim.storage.batch import Batch

if TYPE_CHECKING:
    import pandas as pd

FILE = "export.csv"
_MOST_WEIGHTS = 1000
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def export_frame(info: dict[str, Any], batch: Batch) -> "pd.DataFrame":
    """A row for each round of each finished match, and for each row still without an outcome."""
    import pandas as pd

    decisions = batch.series["decisions"]
    numbers = decisions["match"].to_numpy()
    present, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
    spans = dict(zip(present, zip(firsts, counts, strict=True), strict=True))
    frames = []
    for record in batch.records:
        if record["status"] != "done":
            continue
        first, count = spans.get(record["match"], (0, 0))
        if count != record["rounds"] and not info["scenario"].get("export"):
            raise InputError(
                f"The run kept {count:,} of the {record['rounds']:,} rounds of match "
                f"{record['match']}. Play it again with export = true."
            )
        if count:
            pairing = info["pairings"][record["pairing"] - 1]
            frames.append(_match_frame(record, pairing, decisions.slice(first, count)))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame({"match": []})


def _match_frame(
    record: dict[str, Any], pairing: dict[str, Any], rounds: pa.Table
) -> "pd.DataFrame":
    import pandas as pd

    filled = [name for name in rounds.column_names if not rounds[name].null_count]
    single = [n for n in filled if n != "match" and not pa.types.is_nested(rounds[n].type)]
    frame = rounds.select(single).to_pandas()
    weights = None
    if "weights" in filled and len(rounds["weights"][0]) <= _MOST_WEIGHTS:
        weights = rounds["weights"].combine_chunks().flatten().to_numpy().reshape(len(frame), -1)
    if ahead := record["details"].get("forecasts"):
        shared = [name for name in frame if name in ahead[0]]
        later = pd.DataFrame(ahead)[shared].astype({"prediction": float})
        frame = pd.concat([frame, later], ignore_index=True)
        if weights is not None:
            nobody = [np.nan] * weights.shape[1]
            weights = np.vstack([weights, *(row["weights"] or nobody for row in ahead)])
    if pairing["game"].get("targets") == "none":
        # With no target the score is no prediction, but the result: for a portfolio, its growth.
        frame = frame.drop(columns="outcome").rename(columns={"prediction": "score"})
    labels = {name: record[name] for name in ("match", "learner", "adversary", "repeat")}
    swept = {f"sweep.{key}": _cell(value) for key, value in record["sweep"].items()}
    parts = [pd.DataFrame(labels | swept, index=frame.index), frame]
    if weights is not None:
        parts.append(pd.DataFrame(weights, columns=_headings(pairing["columns"], weights.shape[1])))
    whole = pd.concat(parts, axis=1)
    heading = pairing.get("date_column")
    return whole.rename(columns={"date": heading}) if heading and heading not in whole else whole


def _cell(value: Any) -> Any:
    return str(value) if isinstance(value, list | dict) else value


def _headings(names: list[str], width: int) -> list[str]:
    usable = len(set(names)) == len(names) == width
    usable = usable and not all(re.fullmatch(r"column \d+", name) for name in names)
    return [f"weight_{name}" for name in (names if usable else range(1, width + 1))]


def csv_bytes(frame: "pd.DataFrame") -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    safe = frame.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map(_as_text)
    text = safe.to_csv(index=False, lineterminator="\r\n")
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")


def _as_text(cell: Any) -> Any:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
