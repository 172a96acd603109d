"""One plan serves many shapes, by setting its launches' arguments again."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cl_checks import agree_models, anywhere, normal, whole

import lanewise as lw
from lanewise import ops, vision

KERNEL, DEPTHWISE, MATRIX = whole(8, 4, 3, 3), whole(4, 1, 3, 3), whole(8, 8)


def detector(x):
    small = ops.max_pool(ops.conv(x, DEPTHWISE, group=4, pads=[1] * 4), kernel_shape=[2, 2], strides=[2, 2])
    large = ops.resize(small, sizes=ops.shape(x), mode="linear")
    return ops.conv(ops.pad(ops.concat([large, x], axis=2), [0, 0, 1, 0] * 2)[:, :, 1:], KERNEL)


def attention(x):
    scores = ops.softmax(x @ MATRIX @ x.T)
    return scores @ x / ops.shape(x)[0].astype("float32")


def picture(x):
    return vision.resize(vision.gaussian(x, 3), (9, 7))


def compiled(function, shape, dtype="float32", backends=("cl",)):
    graph = lw.Graph()
    graph.output("y", function(graph.input("x", shape, dtype)))
    return lw.compile(graph, backends=backends), lw.compile(graph, backends=["ref"])


def planned(model):
    return sum(stage.history.planned for stage in model._executor.planner.stages)


@pytest.mark.parametrize(
    ("function", "shape", "arrays"),
    [
        (detector, (1, 4, "h", "w"), [whole(1, 4, *it) for it in [(20, 24), (28, 16), (24, 40), (20, 24)]]),
        (attention, ("n", 8), [normal(rows, 8) for rows in (21, 23, 37, 21)]),
        (picture, ("h", "w"), [anywhere(np.uint8, *it) for it in [(21, 25), (33, 41), (25, 29)]]),
    ],
)
def test_one_template_serves_other_shapes(function, shape, arrays):
    model, reference = compiled(function, shape, arrays[0].dtype)
    for array in arrays:
        agree_models(model, reference, [array], tolerance=1e-5)
    assert planned(model) == 1


def test_threads_with_different_shapes_get_their_own_answers():
    model, _ = compiled(attention, ("n", 8), backends=["cl", "neon"])
    arrays = [normal(rows, 8) for rows in range(21, 37, 2)] * 4
    alone = list(map(model, arrays))
    with ThreadPoolExecutor(4) as pool:
        for together, expected in zip(pool.map(model, arrays), alone, strict=True):
            np.testing.assert_array_equal(together, expected)


def test_a_bad_index_names_the_size_of_its_own_call():
    model, _ = compiled(lambda x: ops.gather(x, np.array([25])), ("n", 8))
    model(normal(30, 8))
    with pytest.raises(lw.InputError, match="axis of size 22"):
        model(normal(22, 8))
    assert planned(model) == 1


def test_a_depthwise_window_may_have_an_open_size():
    graph = lw.Graph()
    x, weights = graph.input("x", (1, 4, 6, 6)), graph.input("w", (4, 1, 3, "taps"))
    graph.output("y", ops.conv(x, weights, group=4))
    models = [lw.compile(graph, backends=[name]) for name in ("cl", "ref")]
    for taps in 3, 2:
        agree_models(*models, [whole(1, 4, 6, 6), whole(4, 1, 3, taps)])
