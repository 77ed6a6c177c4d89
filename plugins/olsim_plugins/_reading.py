"""The parameters of every plugin that reads a data file."""

from typing import Any, Literal

from pydantic import PositiveInt

import olsim

Role = Literal["feature", "expert", "point", "action"]


class ReadsTable:
    """`columns` says what to read, and `codes` which numbers its words stand for.

    `missing` says what a missing cell does, and `missing_values` what else counts as one.
    The rest are for a file whose layout is ambiguous.
    """

    columns: list[PositiveInt | str] | None = None
    codes: dict[str, float] | None = None
    missing: Literal["error", "sleep", "skip"] = "error"
    missing_values: list[str | float] | None = None
    header: bool | PositiveInt | None = None
    comments: bool | None = None
    totals: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: PositiveInt | str | None = None
    array: str | None = None

    def read_table(self, source: olsim.DataSource, role: Role, **options: Any) -> olsim.Dataset:
        if self.missing == "sleep" and role != "expert":
            raise olsim.InputError(
                "Only experts can sleep: those of the experts game, and unscaled columns on the "
                'simplex. Set missing = "skip" to skip the rows that have a missing cell.',
                key="missing",
            )
        settings = {name: getattr(self, name) for name in ReadsTable.__annotations__}
        return olsim.read_data(source, role=role, **settings | options)
