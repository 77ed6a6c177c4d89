"""Excel workbooks: the choice of a sheet, and its cells as text."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from olsim.data.cells import UNSAVED_FORMULA, is_number
from olsim.data.formats.objects import text_of
from olsim.data.parsing.body import columns_of, finish
from olsim.data.parsing.layout import HEAD, Row, find_layout
from olsim.data.parsing.numbers import thousands_points
from olsim.data.table import Dialect, Table, listed, quoted, unsaved_formula
from olsim.errors import InputError, suggestion

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.cell import Cell
    from openpyxl.worksheet.worksheet import Worksheet


def read_excel(data: bytes, origin: str, dialect: Dialect) -> Table:
    """The table on the sheet that was asked for, or else on the first sheet with numbers."""
    with warnings.catch_warnings(action="ignore"):  # about styles and drawings
        book = _Book(data)
        titles = _sheet_titles(book.sheets, origin, dialect.sheet)
        heads = {title: list(islice(book.rows(title), HEAD)) for title in titles}
        tables = [title for title in titles if any(map(_has_numbers, heads[title]))]
        title = (tables or [title for title in titles if heads[title]] or titles)[0]
        rows = list(book.rows(title))
    width = max((len(row.cells) for row in rows), default=0)
    rows = [Row(row.line, row.cells + [""] * (width - len(row.cells))) for row in rows]
    place = f"{origin}, sheet '{title}'" if len(book.sheets) > 1 else origin
    layout = find_layout(rows[: HEAD + int(dialect.header or 0)], place, "row", dialect.header)
    if UNSAVED_FORMULA in layout.headings:
        raise unsaved_formula(f"{place}, column {layout.headings.index(UNSAVED_FORMULA) + 1}")
    if dialect.decimal is None:  # Only text can be in doubt: text_of pads a number's digits.
        body = (row for row in rows if row.line >= layout.start)
        layout.warnings += thousands_points(body, f"{place}, row")
    others = [name for name in titles if name != title]
    if len(tables) > 1:
        layout.warnings.append(
            f"{origin} has numbers on {listed([*map(quoted, tables)])}, and only the first is "
            "read. Set sheet to confirm or change that."
        )
    elif others:
        layout.notes.append(f"Read the sheet '{title}'. Set sheet to read another.")
    table = finish(*columns_of(rows, layout), layout, dialect)
    table.other_sheets = others
    table.percentages |= {j for line, j in book.percentages[title] if line >= layout.start}
    return table


def _has_numbers(row: Row) -> bool:
    return UNSAVED_FORMULA in row.cells or any(map(is_number, row.cells))


def _sheet_titles(
    sheets: dict[str, "Worksheet"], origin: str, wanted: str | int | None
) -> list[str]:
    titles = list(sheets)
    if wanted is None:
        return sorted(titles, key=lambda title: sheets[title].sheet_state != "visible")
    if str(wanted) in titles:
        return [str(wanted)]
    if isinstance(wanted, int) and 1 <= wanted <= len(titles):
        return [titles[wanted - 1]]
    message = f"{origin} has no sheet {wanted!r}. {suggestion(str(wanted), titles)}"
    raise InputError(message, key="sheet")


class _Book:
    """A workbook's saved values. Its formulas are read only where a value may be missing."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.sheets = {sheet.title: sheet for sheet in self._opened(values=True).worksheets}
        # The rows and columns of the first cells that are shown as percentages, by sheet.
        self.percentages: dict[str, set[tuple[int, int]]] = {title: set() for title in self.sheets}
        self._formulas: dict[str, set[tuple[int, int]]] = {}
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # XlsxWriter saves 0 for every formula, and asks for them all to be calculated.
            flag = rb'fullCalcOnLoad="(1|true)"'
            self.uncalculated = bool(re.search(flag, archive.read("xl/workbook.xml")))

    def _opened(self, *, values: bool) -> "Workbook":
        import openpyxl

        return openpyxl.load_workbook(io.BytesIO(self.data), read_only=True, data_only=values)

    def rows(self, title: str) -> Iterator[Row]:
        """The rows that hold something, less the empty cells at their ends."""
        for line, cells in enumerate(_cells(self.sheets[title]), 1):
            row = Row(line, [self._text(title, cell) for cell in cells])
            if row.length:
                yield Row(line, row.cells[: row.length])

    def _text(self, title: str, cell: "Cell") -> str:
        if not hasattr(cell, "row"):  # The file has no such cell.
            return ""
        if cell.row <= HEAD and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
            self.percentages[title].add((cell.row, cell.column - 1))
        # A formula that gave empty text has the type of text.
        blank = cell.value is None or (cell.value == 0 and self.uncalculated)
        if blank and cell.data_type == "n" and (cell.row, cell.column) in self._unsaved(title):
            return UNSAVED_FORMULA
        return text_of(cell.value)

    def _unsaved(self, title: str) -> set[tuple[int, int]]:
        """The places of the sheet's formulas, if they may lack their values."""
        if title not in self._formulas:
            both = zip(
                _cells(self._opened(values=False)[title]),
                _cells(self._opened(values=True)[title]),
                strict=True,
            )
            saved = {
                (cell.row, cell.column): value.value
                for cells, values in both
                for cell, value in zip(cells, values, strict=True)
                if cell.data_type == "f"
            }
            # One value other than 0 shows that the zeros were calculated too.
            calculated = any(saved.values())
            self._formulas[title] = {at for at in saved if saved[at] is None or not calculated}
        return self._formulas[title]


def _cells(sheet: "Worksheet") -> Iterator[tuple["Cell", ...]]:
    sheet.reset_dimensions()  # some programs record them wrongly
    return sheet.iter_rows()
