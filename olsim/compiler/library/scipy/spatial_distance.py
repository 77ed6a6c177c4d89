"""The distances between two sets of rows."""

import numpy as np
from scipy.spatial import distance

from olsim.compiler.codegen.registry import compiles
from olsim.compiler.library.basics import Numbers, refuse, require


@compiles(distance.cdist, pure=True)
def _cdist(XA: Numbers, XB: Numbers, metric: str = "euclidean") -> Numbers:
    a, b = np.asarray(XA, float), np.asarray(XB, float)
    require(a.ndim == b.ndim == 2 and a.shape[1] == b.shape[1], "the rows differ in length")
    if metric == "cityblock":
        return np.abs(a[:, None] - b).sum(-1)
    if metric not in ("euclidean", "sqeuclidean"):
        refuse("compiled code has cdist for 'euclidean', 'sqeuclidean' and 'cityblock' only")
    squares = np.square(a[:, None] - b).sum(-1)
    return squares if metric == "sqeuclidean" else np.sqrt(squares)
