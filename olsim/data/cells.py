"""What the text of one cell means: a number, a gap, a date or a word."""

import math
import re
import unicodedata

GAPS = frozenset(
    ["", "?", "na", "n/a", "n.a.", "nan", "+nan", "-nan", "nat", "null", "<na>", "\\n"]
)
# These are gaps among numbers, but can be labels.
_WEAK_GAPS = frozenset(["-", "--", "\u2013", "\u2014", ".", "..", "none", "missing"])
SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?]|#{2,}$)")
UNSAVED_FORMULA = "#FORMULA!"  # stands in for a workbook's formula that has no saved value
TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|mean|average|avg)\s*:?", re.IGNORECASE
)
_INFINITY = re.compile(r"[+-]?(inf|infinity|\u221e)", re.IGNORECASE)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? )?"
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d{4}-?[WQM-]\d\d?"
    r"|\d\d?/\d{4}|Q[1-4][ -]\d{4}|\d{4} Q[1-4]"
    rf"|(\d\d?\.?[ -]?)?{_MONTH}[ -]?\d\d?(\d\d)?(,? \d{{4}})?|\d\d?[ -]{_MONTH}|\d\d?:\d\d[\d:.]*)"
    r"([T ].*)?",
    re.IGNORECASE,
)
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])?")
_QUANTITY = re.compile(r"[+-]?\d[\d.,]*\s*[^\W\d]{0,2}[a-zA-Z°/]{0,4}|[A-Z]{3} [+-]?\d[\d.,]*")
_MINUS = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2019": "'", "\u200b": "", "\ufeff": ""})
_CURRENCY = "$€£¥₹ "


def _grammar(point: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands} '])\d{{3}}((?P=mark)\d{{3}})*|\d+"
    return re.compile(rf"[+-]?(({whole})([{point}]\d*)?|[{point}]\d+)([eE][+-]?\d+)?", re.ASCII)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def number(cell: str, decimal: str) -> float:
    """The cell's value under the given decimal mark, or NaN."""
    if ":" in cell or "/" in cell:  # which saves time on a long column of dates
        return math.nan
    text = cell if cell.isascii() else _plain(cell)
    sign, percent = 1.0, text.endswith("%")
    text = text.removesuffix("%").strip(_CURRENCY)
    if text[:1] == "(" and text[-1:] == ")":
        sign, text = -1.0, text[1:-1]
    elif text[-1:] == "-":
        sign, text = -1.0, text[:-1]
    elif text[:1] == "-":
        sign, text = -1.0, text[1:]
    text = text.strip(_CURRENCY)
    match = _GRAMMARS[decimal].fullmatch(text)
    if not match or (sign < 0 and text[0] in "+-"):
        return math.nan
    if match["mark"]:
        text = text.replace(match["mark"], "")
    value = sign * float(text.replace(",", ".")) / (100 if percent else 1)
    return value if math.isfinite(value) else math.nan


def _plain(cell: str) -> str:
    # Only widths and spaces are folded: full normalisation would read 10² as 102.
    letters = (
        unicodedata.normalize("NFKC", c) if "\uff01" <= c <= "\uff5e" or c.isspace() else c
        for c in cell
    )
    return "".join(letters).translate(_MINUS)


def folded(text: str) -> str:
    """A name or a label, whatever its letter case, its spacing and its Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return not (math.isnan(number(cell, ".")) and math.isnan(number(cell, ",")))


def is_gap(cell: str) -> bool:
    """Whether the cell stands where a number should be: empty, NaN, infinite, or an error."""
    if cell.lower() in GAPS or cell.lower() in _WEAK_GAPS:
        return True
    return bool(SPREADSHEET_ERROR.match(cell) or _INFINITY.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether the cell says that there is no value, and not that a calculation went wrong."""
    return cell.lower() in GAPS or cell.lower() in _WEAK_GAPS or cell in ("#N/A", "#NV")


def is_date(cell: str) -> bool:
    return _DATE.fullmatch(cell) is not None


def is_packed_date(cell: str) -> bool:
    """Such as 202401 or 20240131, which read as numbers."""
    return _PACKED_DATE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether the cell is plainly not meant as a number. '12 kg' and '1.2.3' are meant as one."""
    return is_date(cell) or not (is_gap(cell) or _QUANTITY.fullmatch(cell) or is_number(cell))
