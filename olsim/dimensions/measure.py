"""The VC and Littlestone dimensions of a class, with checked witnesses."""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from olsim.core.classes import HypothesisClass, InfiniteClass, checked_table
from olsim.core.parameters import parameters_of
from olsim.core.plugin import kind_of
from olsim.dimensions.sets import SetSearch
from olsim.dimensions.trees import TreeWriter, tree_of_set
from olsim.dimensions.witnesses import is_shattered_set, is_shattered_tree
from olsim.errors import InputError
from olsim.littlestone.tables import WORK_LIMIT, binary_table, first_occurrences, packed

_INFINITE_TREE_SHOWN = 4


@dataclass(frozen=True)
class Dimensions:
    """What is proven about the dimensions of a class. Points count from 0.

    Attributes
    ----------
    hypotheses, points : int
        Their numbers, or `math.inf` for an infinite class, whose points are fractions.
    vc, littlestone : int or None
        The dimensions, or None unless their bounds meet. `littlestone` may be `math.inf`.
    vc_bounds, littlestone_bounds : (int, int)
        Proven lower and upper bounds.
    shattered_set : tuple
        The points that witness the lower bound on `vc`.
    shattered_tree : tuple
        A complete tree that witnesses the other, or the top of an endless one. It is in heap order:
        node i leads to node 2i + 1 on label 0, and to node 2i + 2 on label 1.

    Examples
    --------
    >>> olsim.dimension(np.eye(3)).littlestone_bounds
    (1, 1)
    """

    hypotheses: int | float
    points: int | float
    vc: int | None
    littlestone: int | float | None
    vc_bounds: tuple[int, int]
    littlestone_bounds: tuple[int | float, int | float]
    shattered_set: tuple[int | Fraction, ...]
    shattered_tree: tuple[int | Fraction, ...] = field(repr=False)


def dimension(
    table_or_class: ArrayLike | HypothesisClass, *, work_limit: int | None = None
) -> Dimensions:
    """Find the VC and Littlestone dimensions of a class.

    Parameters
    ----------
    table_or_class : HypothesisClass or array
        A class, or a 0/1 table with a row per hypothesis. Equal rows count as one.
    work_limit : int, optional
        The steps allowed for each dimension, past which only bounds are given. By default the
        class's own: a few seconds' worth.

    Examples
    --------
    >>> found = olsim.dimension([[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1]])
    >>> found.vc, found.littlestone, found.shattered_tree
    (1, 2, (1, 0, 2))
    """
    if work_limit is not None:
        work_limit = parameters_of(HypothesisClass)["work_limit"].checked(work_limit)
    if isinstance(table_or_class, InfiniteClass):
        return _stated(table_or_class)
    if isinstance(table_or_class, HypothesisClass):
        table = checked_table(table_or_class)
        hypotheses = len(table)
        if table_or_class.duplicates == "keep":
            table = table[first_occurrences(table)]
        return _measured(table, hypotheses, work_limit or table_or_class.work_limit)
    if isinstance(table_or_class, type) and issubclass(table_or_class, HypothesisClass):
        name = table_or_class.__name__
        raise InputError(f"'dimension' needs an instance: write {name}(...) with its parameters.")
    table = binary_table(table_or_class, "The table given to 'dimension'")
    table = table[first_occurrences(table)]
    return _measured(table, len(table), work_limit or WORK_LIMIT)


def _stated(infinite: InfiniteClass) -> Dimensions:
    """What an infinite class states, once its witnesses pass on the table of their own points."""
    spaces, tree = [infinite.version_space()], []
    for node in range(2**_INFINITE_TREE_SHOWN - 1):
        tree.append(spaces[node].splitting_point())
        for label in (0, 1):
            spaces.append(spaces[node].copy())
            spaces[-1].restrict(tree[-1], label)
    points = infinite.shattered_set
    if not (
        len(points) == infinite.vc
        and is_shattered_set(infinite.table_on(points), range(len(points)))
        and is_shattered_tree(infinite.table_on(tree), range(len(tree)))
    ):
        raise InputError(
            f"The class '{kind_of(infinite)}' does not shatter the set or the tree that it states. "
            "Correct its 'vc', 'shattered_set' or splitting_point()."
        )
    return Dimensions(
        hypotheses=math.inf,
        points=math.inf,
        vc=infinite.vc,
        littlestone=math.inf,
        vc_bounds=(infinite.vc, infinite.vc),
        littlestone_bounds=(math.inf, math.inf),
        shattered_set=tuple(points),
        shattered_tree=tuple(tree),
    )


def _measured(table: np.ndarray, hypotheses: int, work_limit: int) -> Dimensions:
    """The dimensions of a table of distinct rows."""
    rows, points = table.shape
    trees = TreeWriter(table)
    sets = SetSearch(trees.columns, rows)
    # VC <= Ldim <= log2(rows), so a large enough set settles both at once.
    depth = most_depth = rows.bit_length() - 1
    if len(sets.best) < most_depth:
        bits = packed(np.ones((1, rows), np.uint8))[0].copy()
        words = np.arange(len(bits), dtype=np.int64)
        depth, most_depth = trees.bounds(words, bits, len(bits), points, work_limit)
    most_size = sets.tighten(most_depth, work_limit)
    shattered_set = sorted(sets.best)
    size = len(shattered_set)
    tree = trees.tree(table, depth) if depth > size else tree_of_set(shattered_set)
    shattered_tree = tuple(tree.tolist())
    depth = len(shattered_tree).bit_length()
    if not (is_shattered_set(table, shattered_set) and is_shattered_tree(table, shattered_tree)):
        raise RuntimeError("A witness of a dimension failed its check. This is a bug in olsim.")
    return Dimensions(
        hypotheses=hypotheses,
        points=points,
        vc=size if size == most_size else None,
        littlestone=depth if depth == most_depth else None,
        vc_bounds=(size, most_size),
        littlestone_bounds=(depth, most_depth),
        shattered_set=tuple(shattered_set),
        shattered_tree=shattered_tree,
    )
