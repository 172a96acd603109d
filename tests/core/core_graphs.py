"""Short ways to build the graphs that core's tests share."""

import numpy as np

import lanewise as lw
from lanewise import plugin
from lanewise._model.compile import compile_unoptimized


def randoms(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def graph_of(function, dtype="float32", **shapes):
    """The graph of `function` on inputs of these shapes, with outputs y0, y1 and so on."""
    graph = lw.Graph()
    results = function(*(graph.input(name, shape, dtype) for name, shape in shapes.items()))
    for index, result in enumerate(results if isinstance(results, tuple | list) else [results]):
        graph.output(f"y{index}", result)
    return graph


def assert_agrees(model, graph, *arrays, tolerance=1e-5):
    inputs = {info.name: array for info, array in zip(graph.inputs, arrays, strict=True)}
    actual, expected = model.run(inputs), compile_unoptimized(graph).run(inputs)
    assert list(actual) == list(expected)
    for name, array in expected.items():
        assert (actual[name].shape, actual[name].dtype) == (array.shape, array.dtype)
        np.testing.assert_allclose(actual[name], array, tolerance, tolerance * np.abs(array).max(initial=0))


def operators_of(model, *, views=False):
    return [node.op for node in model.explain().nodes if views or node.kernel != "view"]


def value(dtype, shape, name=""):
    return plugin.Value(plugin.TensorType(np.dtype(dtype), shape), name)


def network_of(builder, inputs, outputs):
    infos = tuple(plugin.TensorInfo.of(f"y{index}", output.type) for index, output in enumerate(outputs))
    return plugin.Network(builder.program(inputs, outputs), infos)
