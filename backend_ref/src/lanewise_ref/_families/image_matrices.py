"""From a user's matrices or boxes to the inverse matrices that warps take."""

import numpy as np

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements


@implements(ops.InvertAffine, ops.InvertBoxes, ops.InvertPerspective)
def invert(op: ops.InverseMatrices, given: Array) -> Array:
    return op.stored(op.inverses(given.astype(np.float64)))[0]
