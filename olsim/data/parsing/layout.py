"""Finds the table among rows of text: its title, its header and its first row."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

from olsim.data.cells import is_date, is_gap, is_number
from olsim.data.table import bad_file
from olsim.errors import InputError

HEAD = 200  # rows that are enough to tell a layout
_UNIT = re.compile(r"[(\[][^\d].*[)\]]")


class Row(NamedTuple):
    line: int
    cells: list[str]
    quoted: bool = False  # whether the first cell is in quotes

    @property
    def length(self) -> int:
        """The number of cells, less the empty ones at the end."""
        return next((j for j in range(len(self.cells), 0, -1) if self.cells[j - 1]), 0)


@dataclass
class Layout:
    origin: str
    row_word: str
    start: int  # the line of the first data row
    headings: list[str]  # one for each column, "" where there is none
    needed: int  # a row with fewer cells has lost one
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    has_row_names: bool = False


def find_layout(rows: list[Row], origin: str, row_word: str, header: bool | int | None) -> Layout:
    """The layout of a table that begins with these rows, none of them empty."""
    if not rows:
        raise bad_file(f"{origin} is empty. It should hold a row for each round.")
    width = Counter(row.length for row in reversed(rows)).most_common(1)[0][0]
    if header is None:
        top, first = _guess(rows, width)
    elif header is False:
        top, first = None, 0
    else:
        lines = [row.line for row in rows]
        if header is not True and header not in lines:
            message = f"{origin} has no header on {row_word} {header}: there is nothing on it."
            raise InputError(message, key="header")
        top = 0 if header is True else lines.index(header)
        first = top + 1
    notes = []
    if above := first if top is None else top:
        notes.append(f"Skipped the text above {row_word} {rows[above].line} as a title.")
    levels = [] if top is None else [rows[top].cells]
    if top is not None and (last := _last_header_row(rows, top)) > top:
        levels, first = [row.cells for row in rows[top : last + 1]], last + 1
        notes.append(f"The header is {row_word}s {rows[top].line} to {rows[last].line}.")
    if (
        top is not None
        and first < len(rows)
        and (_is_units(rows[first]) or _is_undated(rows, first))
    ):
        notes.append(f"Skipped {row_word} {rows[first].line}, which holds units.")
        first += 1
    if first == len(rows):
        raise bad_file(f"{origin} has a header but no data rows. Add a row for each round.")
    start = rows[first].line
    if top is None:
        size = Counter(len(row.cells) for row in rows[first:]).most_common(1)[0][0]
        layout = Layout(origin, row_word, start, [""] * size, min(width, size), notes)
        if header is None:
            notes.append("There is no header, so columns go by position.")
            layout.warnings += _doubts_without_header(rows, first, width, f"{origin}, {row_word}")
        return layout
    headings, needed = _headings(levels), max(Row(0, cells).length for cells in levels)
    layout = Layout(origin, row_word, start, headings, needed, notes)
    if len(headings) == needed == width - 1 and _may_be_row_names(rows[first:]):
        layout.headings, layout.needed, layout.has_row_names = ["", *headings], width, True
        if header is None and not _are_surely_row_names(rows[first:]):
            layout.warnings.append(
                f"{origin}: the header is one cell short, so the first column is left out as R's "
                f"row names. Set header = {rows[top].line} to confirm that, or name every column."
            )
    if header is None and any(map(is_number, headings)):
        notes.append(f"Took {row_word} {rows[top].line} as the header, though it holds numbers.")
    return layout


def _doubts_without_header(rows: list[Row], first: int, width: int, place: str) -> Iterator[str]:
    if _counts_up(rows[first]) and not any(map(_counts_up, rows[first + 1 : first + 2])):
        yield (
            f"{place} {rows[first].line} counts up like years or positions, and is read as data. "
            f"If it is the header, set header = {rows[first].line}; if not, set header = false."
        )
    for row in rows[:first]:
        if len(row.cells) >= width and any(map(is_number, row.cells)):
            yield (
                f"{place} {row.line} holds numbers, but is skipped as a title. "
                "If it is data, set header = false; if not, delete it."
            )
            return


def _counts_up(row: Row) -> bool:
    """Whether the cells, less any first one of text, count up by one: 0, 1, 2 or 2020, 2021."""
    cells = row.cells[not is_number(row.cells[0]) : row.length]
    if not cells or not re.fullmatch(r"[01]|(19|20)[0-9]{2}", cells[0]):
        return False
    enough = len(cells) >= {"0": 3, "1": 5}.get(cells[0], 2)
    return enough and cells == [str(int(cells[0]) + j) for j in range(len(cells))]


def _last_header_row(rows: list[Row], top: int) -> int:
    """pandas writes a row for each level of names, and then any name of the index alone."""
    for i in range(top + 1, min(top + 4, len(rows) - 1)):
        name, below = rows[i].cells[0], rows[i + 1].cells[0]
        if is_date(name) or any(map(is_number, rows[i].cells)):
            break
        if rows[i].length == 1 and not is_gap(name) and (is_date(below) or is_number(below)):
            return i
    names = [name for name in rows[top].cells if name]
    unclear = len(set(names)) < len(names)
    return top + (unclear and _is_undated(rows, top + 1) and not _is_units(rows[top + 1]))


def _is_undated(rows: list[Row], i: int) -> bool:
    """Whether a row has neither a number nor a date, above one that starts with a date."""
    if i + 1 >= len(rows) or not is_date(rows[i + 1].cells[0]):
        return False
    return not any(is_number(cell) or is_date(cell) for cell in rows[i].cells)


def _headings(levels: list[list[str]]) -> list[str]:
    """The columns' names. Of several levels, those that tell the columns apart are joined."""
    names = levels[0]
    if len(levels) > 1:
        size = max(map(len, levels))
        filled = [_spread((cells + [""] * size)[1:size]) for cells in levels if any(cells[1:])]
        telling = [cells for cells in filled if len(set(cells)) > 1] or filled[-1:]
        names = [levels[-1][0], *map(" ".join, zip(*telling, strict=True))]
    return [" ".join(cell.split()) for cell in names]


def _spread(cells: list[str]) -> list[str]:
    """With a merged cell's text in each of its columns. A workbook has it only in the first."""
    filled = accumulate((j * bool(cell) for j, cell in enumerate(cells)), max)
    return [cells[j] for j in filled]


def _guess(rows: list[Row], width: int) -> tuple[int | None, int]:
    """The positions of the header, if any, and of the first data row."""
    with_numbers = [i for i, row in enumerate(rows) if any(map(is_number, row.cells))]
    full = next((i for i in with_numbers if rows[i].length >= width), None)
    if not with_numbers and _recurs(rows):
        return None, 0
    if full is None:
        full = with_numbers[0] if with_numbers else min(1, len(rows))
    elif _is_numbered_header(rows[full], rows[full + 1 : full + 20]) and not any(
        row.length >= width for row in rows[:full]
    ):
        return full, full + 1
    names = [i for i in range(full) if _is_names(rows[i], rows[full:], width)]
    if not names:
        # Only words are a title. A row of gaps, or a short row of numbers, is faulty data.
        faulty = (i for i in range(full) if _begins_as_data(rows[i]))
        return None, next(faulty, full)
    filled = {i: sum(map(bool, rows[i].cells)) for i in names}
    fullest = [i for i in names if filled[i] == max(filled.values())]
    # Of equals the first wins, so that a spoilt data row is never taken for the header,
    # unless an empty line sets it off from the table.
    top = fullest[0]
    for before, i in pairwise(fullest):
        if rows[i].line - rows[before].line > i - before:
            top = i
    return top, top + 1


def _recurs(rows: list[Row]) -> bool:
    """Whether most words of the first row come again below it, as those of a header do not."""
    first = rows[0].cells
    below = [row.cells for row in rows[1:] if len(row.cells) == len(first) and row.cells != first]
    again = (any(cells[j] == word for cells in below) for j, word in enumerate(first) if word)
    return 2 * sum(again) > len(first)


def _begins_as_data(row: Row) -> bool:
    first = row.cells[0]
    return is_number(first) or is_gap(first) or (len(row.cells) > 1 and is_date(first))


def _is_names(row: Row, below: list[Row], width: int) -> bool:
    cells = row.cells[: row.length]
    if 2 * len(cells) <= width or any(map(is_number, cells)):
        return False
    words = [j for j, cell in enumerate(cells) if not is_gap(cell)]
    # A name or a date followed by gaps is a data row with nothing in it.
    under = below[0].cells if below else []
    if under and is_date(cells[0]) and is_date(under[0]):
        return False
    return len(words) == len(cells) or any(j >= len(under) or is_number(under[j]) for j in words)


def _counted(cells: list[str]) -> int:
    """How many of the leading cells read 0, 1, 2, ..., as pandas names columns."""
    return next((j for j, cell in enumerate(cells) if cell != str(j)), len(cells))


def _is_numbered_header(row: Row, below: list[Row]) -> bool:
    if not below:
        return False
    first, *rest = row.cells
    if first == "" and _counted(rest) and all(b.cells[0] == str(i) for i, b in enumerate(below)):
        return True
    if _counted(row.cells) >= 5 and all(_counted(b.cells) < 3 for b in below):
        return True
    above_dates = all(is_date(b.cells[0]) for b in below)
    return above_dates and not is_gap(first) and not any(map(str.isdigit, first))


def _is_units(row: Row) -> bool:
    """Whether each cell is a unit in brackets, or a dash for none."""
    units = [cell for cell in row.cells if cell.strip("-")]
    return all(_UNIT.fullmatch(cell) and not is_number(cell) for cell in units)


def _may_be_row_names(rows: list[Row]) -> bool:
    """Whether the first column names the rows, as R writes them without a heading."""
    firsts = [row.cells[0] for row in rows]
    numbered = len(set(firsts)) == len(firsts) > 2 and all(map(str.isdecimal, firsts))
    return numbered or _are_surely_row_names(rows)


def _are_surely_row_names(rows: list[Row]) -> bool:
    firsts = [row.cells[0] for row in rows]
    counts = firsts == [str(i + 1) for i in range(len(rows))] and len(rows) > 2
    in_quotes = len(set(firsts)) == len(firsts) and all(row.quoted for row in rows)
    return counts or in_quotes or not any(map(is_number, firsts))
