"""The account of what was read from one source, as a run saves and shows it."""

from typing import TypedDict

MOST_NAMED = 1000  # columns of one role


class Account(TypedDict):
    """`rows` were used, of `rows_in_source`. `columns` holds the columns' names, by role.

    `notes` say what was assumed, and `warnings` what can change a result.
    """

    source: str
    rows: int
    rows_in_source: int
    columns: dict[str, list[str]]
    column_counts: dict[str, int]
    notes: list[str]
    warnings: list[str]
