"""One-hot encoding: a feature of 0s and 1s for each category of a column."""

import numpy as np

from olsim.data.cells import GAPS, folded
from olsim.data.limits import check_bytes
from olsim.data.selecting.columns import Roles
from olsim.data.table import Table, quoted
from olsim.errors import InputError

Categories = dict[int, tuple[str, ...]]


def encoded(table: Table, roles: Roles) -> tuple[list[np.ndarray], Categories]:
    """A block of features for each encoded column, and the categories of each."""
    blocks, categories, places = [], {}, table.places
    rows = table.values.shape[0]
    for j, given in roles.encoded.items():
        cells = table.cells(j)
        keys = {cell: folded(cell) for cell in dict.fromkeys(cells)}
        spellings = {key: cell for cell, key in reversed(keys.items()) if key not in GAPS}
        categories[j] = given or tuple(spellings[key] for key in sorted(spellings))
        if not categories[j]:
            message = f"{places.origin}: {places.column(j)} is empty. Take it out of one_hot."
            raise InputError(message, key="one_hot")
        check_bytes(8 * rows * sum(map(len, categories.values())), places.origin)
        code_of = {folded(name): code for code, name in enumerate(categories[j])}
        codes = np.array([code_of.get(keys[cell], -1) for cell in cells])
        blocks.append(codes[:, None] == np.arange(len(categories[j])))
        note = f"Categories of {places.column(j)}, a feature each: {len(categories[j]):,}."
        if unmatched := np.count_nonzero(codes < 0):
            note += f" Rows in none of them, which are 0 in all: {unmatched:,}."
        table.notes.append(note)
        if unlisted := [cell for key, cell in spellings.items() if key not in code_of]:
            table.warnings.append(
                f"{places.cell(cells.index(unlisted[-1]), j)}: {quoted(unlisted[-1])} is not among "
                "the categories, so it is 0 in all. To give it a feature, list it in one_hot."
            )
    return blocks, categories
