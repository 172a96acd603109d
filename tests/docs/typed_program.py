"""A user's program, for its types: `make lint` gives it to mypy, and `test_public_names.py` runs it."""

from typing import Any, TypeAlias, assert_type

import numpy as np
from numpy.typing import NDArray

import lanewise as lw

Array: TypeAlias = NDArray[Any]

image = np.zeros((8, 8), np.uint8)
weights = np.ones((8, 8), np.float32)
graph = lw.Graph()
x = assert_type(graph.input("x", (8, 8)), lw.Symbol)
frame = graph.input("frame", (8, 8), "uint8")

# Arrays and Python's numbers give an array.
assert_type(lw.ops.relu(weights), Array)
assert_type(lw.ops.add([1, 2], 3), Array)
assert_type(lw.ops.matmul(lw.ops.exp(weights), b=weights), Array)
assert_type(lw.ops.reshape(weights, [4, -1]), Array)
assert_type(lw.ops.concat([weights, weights], axis=0), Array)
assert_type(lw.ops.stack(weights, weights), Array)
assert_type(lw.ops.top_k(weights, 2), tuple[Array, ...])
assert_type(lw.ops.random_normal(shape=[2]), Array)
assert_type(lw.vision.resize(lw.vision.gaussian(image, 3), (4, 4)), Array)
assert_type(lw.vision.sobel(image), tuple[Array, Array])
assert_type(lw.vision.collapse_pyramid(lw.vision.laplacian_pyramid(image, 2)), Array)

# One symbol, in any place, gives a symbol.
assert_type(lw.ops.relu(x), lw.Symbol)
assert_type(lw.ops.add(1, x), lw.Symbol)
assert_type(lw.ops.matmul(lw.ops.exp(weights), b=lw.ops.exp(x)), lw.Symbol)
assert_type(lw.ops.reshape(x, [lw.ops.shape(x)[0], -1]), lw.Symbol)
assert_type(lw.ops.reshape(weights, lw.ops.shape(x)), lw.Symbol)
assert_type(lw.ops.concat([x, x], axis=0), lw.Symbol)
assert_type(lw.ops.stack(weights, x), lw.Symbol)
assert_type(lw.ops.top_k(x, 2), tuple[lw.Symbol, ...])
assert_type(lw.vision.abs_diff(image, frame), lw.Symbol)
assert_type(lw.vision.sobel(frame), tuple[lw.Symbol, lw.Symbol])
assert_type(lw.vision.collapse_pyramid(lw.vision.laplacian_pyramid(frame, 2)), lw.Symbol)
assert_type((x * 2 + weights).astype("int32").sum(axis=0), lw.Symbol)

graph.output("y", x @ weights)
model = assert_type(lw.compile(graph, backends=["ref"]), lw.Model)
assert_type(model.inputs[0], lw.TensorInfo)
assert_type(model.session(), lw.Session)
assert_type(model.explain(), lw.Explanation)
assert_type(model.explain().nodes[0], lw.NodeReport)
assert_type(model.profile({"x": weights, "frame": image}, runs=1), lw.Profile)
assert_type(lw.backends()[0], lw.BackendStatus)
assert_type(lw.jit(lw.ops.relu), lw.Jitted)
