"""The compiled search for a shattered set.

j chosen points cut the rows into 2^j cells, one for each way to label them. A cell is a set of
rows as in `kernels`, and the cells of one level lie end to end in `words` and `bits`. Their order
means nothing. No kernel checks an index.
"""

import numpy as np

from olsim.littlestone.jit import Kernel
from olsim.littlestone.kernels import LEVEL, NO, OPEN, WORK, YES, popcount

# A cell: where its words begin and end.
BEGIN, END = range(2)
# A level's frame: how many candidates it has, and how many of them have been tried.
CANDIDATES, TRIED = range(2)

_ZERO = np.uint64(0)


@Kernel
def sift(
    columns: np.ndarray,
    words: np.ndarray,
    bits: np.ndarray,
    cells: np.ndarray,
    offered: np.ndarray,
    kept: np.ndarray,
    least: int,
) -> tuple[int, int]:
    """Fill `kept` with offered points that leave `least` rows on each side of every cell.

    Reorders `cells`. Returns how many points were kept, and the work done.
    """
    found = work = 0
    for j in range(len(offered)):
        x = np.uint64(offered[j])
        for c in range(len(cells)):
            begin, end = cells[c, BEGIN], cells[c, END]
            ones = zeros = 0
            i = begin
            while i < end and min(ones, zeros) < least:
                at = np.uint64(i)
                column = columns[x, np.uint64(words[at])]
                ones += popcount(bits[at] & column)
                zeros += popcount(bits[at] & ~column)
                i += 1
            work += 8 + 2 * (i - begin)
            if min(ones, zeros) < least:
                # A cell that stops one point is likely to stop the next, so it moves forward.
                cells[c, BEGIN], cells[c, END] = cells[c >> 2, BEGIN], cells[c >> 2, END]
                cells[c >> 2, BEGIN], cells[c >> 2, END] = begin, end
                break
        else:
            kept[found] = offered[j]
            found += 1
            if found == len(kept):
                break
    return found, work


@Kernel
def cut(
    column: np.ndarray,
    words: np.ndarray,
    bits: np.ndarray,
    cells: np.ndarray,
    out_words: np.ndarray,
    out_bits: np.ndarray,
    out_cells: np.ndarray,
) -> int:
    """Cut each cell in two by a point's column. Returns the work done.

    `out_words` and `out_bits` need a place for each row, and one to spare.
    """
    used = work = 0
    for c in range(len(out_cells)):
        flip = _ZERO if c & 1 else ~_ZERO
        begin, end = cells[c >> 1, BEGIN], cells[c >> 1, END]
        out_cells[c, BEGIN] = used
        for i in range(begin, end):
            word = words[np.uint64(i)]
            rows = bits[np.uint64(i)] & (column[np.uint64(word)] ^ flip)
            out_words[np.uint64(used)] = word
            out_bits[np.uint64(used)] = rows
            used += rows != _ZERO
        out_cells[c, END] = used
        work += 8 + end - begin
    return work


@Kernel
def search_sets(
    columns: np.ndarray,
    words: np.ndarray,
    bits: np.ndarray,
    cells: np.ndarray,
    candidates: np.ndarray,
    frames: np.ndarray,
    state: np.ndarray,
    pause_at: int,
) -> int:
    """Is a set of `len(frames)` points shattered, at least two? Level 0 comes already sifted.

    Returns YES, NO, or OPEN once the work reaches `pause_at`; call again to go on. After YES, the
    set holds the candidate last tried at each level. Level j owns `cells[2^j : 2^(j + 1)]`.
    """
    level, work = state[LEVEL], state[WORK]
    verdict = OPEN
    while verdict == OPEN and work < pause_at:
        tried, count = frames[level, TRIED], frames[level, CANDIDATES]
        missing = len(frames) - level
        if count - tried < missing:
            level -= 1
            if level < 0:
                verdict = NO
            continue
        frames[level, TRIED] = tried + 1
        if missing == 1:
            verdict = YES
            continue
        halves, half_words, half_bits = (
            cells[2 << level : 4 << level],
            words[level + 1],
            bits[level + 1],
        )
        column, wholes = columns[candidates[level, tried]], cells[1 << level : 2 << level]
        work += cut(column, words[level], bits[level], wholes, half_words, half_bits, halves)
        # Each side of the next cut needs a row for every labelling of the points after it.
        later, least = candidates[level, tried + 1 : count], 1 << (missing - 2)
        level += 1
        kept = candidates[level, : count if missing > 2 else 1]
        found, steps = sift(columns, half_words, half_bits, halves, later, kept, least)
        work += 100 + steps
        frames[level, CANDIDATES] = found
        frames[level, TRIED] = 0
    state[LEVEL], state[WORK] = level, work
    return verdict
