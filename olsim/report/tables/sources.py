"""The account of what a run read, for the page and the terminal."""

from collections.abc import Iterator

from olsim.data.account import Account
from olsim.report import text
from olsim.report.tables.table import Table
from olsim.storage.schema import Manifest

_MOST_SOURCES = 20


def data_tables(info: Manifest) -> Iterator[Table]:
    """A table for each source. Runs that were saved without accounts have only notes."""
    for account in info.get("data", [])[:_MOST_SOURCES]:
        rows = [["Rows", _rows(account)]]
        rows += [[text.capital(role), names] for role, names in _columns(account, 40)]
        rows += [["Assumed", note] for note in account["notes"]]
        rows += [["Warning", warning] for warning in account["warnings"]]
        yield Table("data", account["source"], ["Read", "Value"], rows)


def data_lines(info: Manifest) -> Iterator[str]:
    """A line for each source, and then the notes."""
    for account in info.get("data", [])[:_MOST_SOURCES]:
        columns = (f"{role}: {names}" for role, names in _columns(account, 4))
        yield "; ".join([f"{account['source']}, rows: {_rows(account)}", *columns])
    yield from info.get("notes", ())


def _rows(account: Account) -> str:
    used, found = account["rows"], account["rows_in_source"]
    return f"{used:,}" + f" of {found:,}" * (used != found)


def _columns(account: Account, most: int) -> Iterator[tuple[str, str]]:
    for role, count in account["column_counts"].items():
        names = account["columns"][role][:most]
        rest = f" and {count - len(names):,} more" * (count > len(names))
        plural = "s" * (count > 1 and role != "unused")
        yield role + plural, ", ".join(names) + rest if names else f"{count:,}"
