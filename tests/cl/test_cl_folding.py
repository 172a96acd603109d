"""Transposes, slices and Concats that cost no launch of their own."""

import numpy as np
import pytest
from cl_checks import agree, agree_models, anywhere, launched, whole, with_open_batch

import lanewise as lw
from lanewise import ops

pytestmark = pytest.mark.oclgrind

MATRIX = whole(8, 12)


def rolled(x):
    down = ops.concat([x[:, 1:], x[:, :1]], axis=1)
    return ops.concat([down[:, :, -2:], down[:, :, :-2]], axis=2)


def in_windows(x):
    by_window = ops.transpose(ops.reshape(x, [0, 2, 2, 2, 3, 8]), perm=(0, 1, 3, 2, 4, 5))
    return ops.reshape(by_window, ops.concat([ops.shape(x)[:1] * 4, np.int64([6, 8])], axis=0))


@pytest.mark.parametrize(
    ("function", "launches"),
    [
        (lambda x: in_windows(rolled(x)), 1),
        (lambda x: ops.relu(rolled(x) + x), 1),
        (lambda x: ops.concat([x[:, ::2, ::2], x[:, 1::2, ::2], x[:, ::-2, 1::2]], axis=-1), 1),
        (
            lambda x: (
                ops.transpose(x[..., 1:7], perm=(0, 3, 1, 2))
                - ops.transpose(x[..., ::-1], perm=(0, 3, 1, 2))[:, 2:]
            ),
            1,
        ),
        (lambda x: in_windows(rolled(x)) @ MATRIX, 1),
        (lambda x: ops.relu(x * MATRIX[:, 0] + MATRIX[:6, :1]) @ MATRIX, 1),
        (lambda x: x[..., ::-1] @ MATRIX, 2),
        (lambda x: (moved := x[:, 1:]) @ MATRIX[:, :8] * 2.0 + ops.relu(moved)[:, :, ::-1], 4),
    ],
    ids=["windows", "residual", "patches", "scalars", "rows of a GEMM", "prologue", "columns", "shared"],
)
def test_a_reader_finds_moved_elements_itself(function, launches, pose_as):
    pose_as("discrete")
    models = with_open_batch(function, 4, 6, 8)
    for batch in 1, 3:
        agree_models(*models, [x := whole(batch, 4, 6, 8)])
    assert len(launched(models[0], x)) == launches


def test_a_moved_operand_may_turn_out_to_be_broadcast(pose_as):
    pose_as("mobile")
    graph = lw.Graph()
    x, y = graph.input("x", (4, "rows")), graph.input("y", ("more", 4))
    graph.output("sum", x.T + y)
    agree_models(*(lw.compile(graph, backends=[name]) for name in ("cl", "ref")), [whole(4, 1), whole(3, 4)])


@pytest.mark.rusticl
def test_a_concat_that_must_copy_takes_one_launch(pose_as):
    pose_as("mobile")
    parts = [anywhere(np.uint8, 3, cols) for cols in (16, 0, 32, 16)]
    assert agree(lambda *parts: ops.concat(parts, axis=1), *parts) == ["copy"]
    agree(lambda x: ops.concat([x] * 9, axis=0), whole(2, 3))


@pytest.mark.rusticl
@pytest.mark.parametrize("precision", ["float32", "float16"])
def test_a_dense_block_is_written_in_place(precision, pose_as):
    pose_as("discrete")
    first, gate, depthwise = whole(8, 3, 1, 1), whole(8, 16, 1, 1) // 3, whole(8, 1, 3, 3) // 3
    last, scale = whole(8, 24, 3, 3) // 3, whole(16, 1, 1)

    def dense_block(x):
        features = [ops.conv(x, first)]
        features.append(ops.conv(features[0], depthwise, group=8, pads=[1] * 4))
        features.append(ops.conv(ops.relu(ops.concat(features, axis=1) * scale), gate))
        pooled = ops.max_pool(features[1], kernel_shape=(3, 3), pads=[1] * 4)
        features.append(ops.conv(ops.concat(features, axis=1), last, pads=[1] * 4) + pooled)
        return ops.global_max_pool(ops.concat(features, axis=1))

    models, x = with_open_batch(dense_block, 3, 4, 5, precision=precision), whole(2, 3, 4, 5)
    agree_models(*models, [x], tolerance=0 if precision == "float32" else 1e-2)
    assert [op for op in launched(models[0], x) if "Concat" in op or op.startswith("Mul")] == []
