"""Operators that read a shape, give the same elements another shape, or fill a shape."""

import numpy as np

from lanewise.plugin import Array, Op
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements, result_sizes, values


@implements(ops.Shape, ops.Size, widens=False)
def sizes(op: Op, *inputs: Array) -> Array:
    return np.array(op.infer_dims(*values(*inputs)), np.int64).reshape(result_sizes(op, *inputs))


@implements(ops.Identity, ops.Reshape, ops.Flatten, ops.Squeeze, ops.Unsqueeze, widens=False)
def reshape(op: Op, x: Array, *others: Array) -> Array:
    return x.reshape(result_sizes(op, x, *others))


@implements(ops.Transpose, widens=False)
def transpose(op: ops.Transpose, x: Array) -> Array:
    return x.transpose(op.perm or None)


@implements(ops.Expand, widens=False)
def expand(op: Op, x: Array, shape: Array) -> Array:
    return np.broadcast_to(x, result_sizes(op, x, shape))


@implements(ops.Tile, widens=False)
def tile(op: Op, x: Array, repeats: Array) -> Array:
    return np.tile(x, repeats.tolist())


@implements(ops.ConstantOfShape)
def constant_of_shape(op: ops.ConstantOfShape, shape: Array) -> Array:
    return np.broadcast_to(np.array(op.value).astype(op.dtype), shape.ravel().tolist())


@implements(ops.Range)
def range_(op: Op, start: Array, limit: Array, delta: Array) -> Array:
    steps = np.arange(result_sizes(op, start, limit, delta)[0])
    return start.reshape(()) + steps * delta.reshape(())
