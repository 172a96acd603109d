"""Builds a formula as a graph, and says what the passes made of it."""

import numpy as np

import lanewise as lw
from lanewise._model.compile import compile_unoptimized

SIZES = {"batch": 2, "length": 5, "other": 1, "past": 3}
_VIEWS = ("Reshape", "Unsqueeze", "Squeeze", "Sizes")

rng = np.random.default_rng(0)


def weights(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def rewritten(formula, *shapes, dtype="float32"):
    """The operators that compute `formula` after the passes, once the answer is shown to be the same."""
    graph = lw.Graph()
    results = formula(*(graph.input(f"x{at}", shape, dtype) for at, shape in enumerate(shapes)))
    for at, result in enumerate(results if isinstance(results, tuple) else (results,)):
        graph.output(f"y{at}", result)
    arrays = [(2 * weights(*(SIZES.get(dim, dim) for dim in shape))).astype(dtype) for shape in shapes]
    inputs = {f"x{at}": array for at, array in enumerate(arrays)}
    model, tolerance = lw.compile(graph, backends=["ref"]), 1e-2 if dtype == "float16" else 1e-4
    actual = model.run(inputs)
    for name, expected in compile_unoptimized(graph).run(inputs).items():
        np.testing.assert_allclose(actual[name], expected, rtol=tolerance, atol=tolerance / 10, strict=True)
    return [node.op for node in model.explain().nodes if node.op not in _VIEWS]
