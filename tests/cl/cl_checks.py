"""Runs a function on the OpenCL backend alone, and compares it with the reference."""

import numpy as np

import lanewise as lw
from lanewise._model.compile import compile_unoptimized

_generator = np.random.default_rng(0)


def whole(*shape, dtype=np.float32):
    """Small whole numbers: their sums are exact, so no tolerance can hide an indexing slip."""
    return _generator.integers(-3, 4, shape).astype(dtype)


def normal(*shape):
    return _generator.standard_normal(shape).astype(np.float32)


def anywhere(dtype, *shape):
    """Integers from the whole of their type's range."""
    limits = np.iinfo(dtype)
    return _generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def agree(function, *arrays, tolerance=0.0, **options):
    """Returns the kernels' names. `tolerance` is a share of each output's largest finite value."""
    actual, expected = (
        lw.jit(function, backends=[name], **(options if name == "cl" else {})).compile(*arrays)
        for name in ("cl", "ref")
    )
    return agree_models(actual, expected, arrays, tolerance)


def agree_models(actual, expected, arrays, tolerance=0.0):
    inputs = {info.name: array for info, array in zip(actual.inputs, arrays, strict=True)}
    with np.errstate(all="ignore"):
        pairs = zip(actual.run(inputs).values(), expected.run(inputs).values(), strict=True)
    for ours, theirs in pairs:
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if tolerance:
            largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * largest)
        else:
            np.testing.assert_array_equal(ours, theirs)
    return [node.kernel for node in actual.explain().nodes if node.kernel != "view"]


def with_open_batch(function, *sizes, **options):
    """`function` of one tensor as a model on `cl`, and as its oracle, which no pass has rewritten."""
    graph = lw.Graph()
    graph.output("y", function(graph.input("x", ("batch", *sizes))))
    return lw.compile(graph, backends=["cl"], **options), compile_unoptimized(graph)


def launched(model, x):
    """The operators of each kernel that really runs. Unlike `explain`, this leaves out a Concat in place."""
    return [kernel.op for kernel in model.profile({"x": x}, runs=1).kernels if kernel.backend == "cl"]
