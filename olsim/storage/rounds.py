"""One match of a batch, round by round."""

import math
from typing import Any

import pyarrow as pa

from olsim.errors import InputError
from olsim.storage.batch import Batch

_WHOLE = ("point", "guess", "outcome", "survivors", "littlestone")


def rounds_of(batch: Batch, match_number: int) -> list[dict[str, Any]]:
    """A row for each recorded round, with the totals so far. Vectors are left out."""
    if not any(record["match"] == match_number for record in batch.records):
        raise InputError(
            f"There is no match {match_number!r}. This run's are 1 to {len(batch.records):,}."
        )
    columns: dict[str, list[Any]] = {}
    for name, wanted in (("decisions", None), ("curves", ("loss", "mistakes", "regret"))):
        table = batch.series[name]
        table = table.filter(table["match"].to_numpy() == match_number)
        if not len(table):
            break
        for field, column in zip(table.schema, table.columns, strict=True):
            scalar = not pa.types.is_nested(field.type) and column.null_count < len(column)
            if scalar and field.name != "match" and (wanted is None or field.name in wanted):
                columns[field.name] = [_plain(field.name, value) for value in column.to_pylist()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return None
    whole = name in _WHOLE and isinstance(value, float) and value.is_integer()
    return int(value) if whole and abs(value) < 2**53 else value
