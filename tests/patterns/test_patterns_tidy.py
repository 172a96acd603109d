import numpy as np
import pytest
from pattern_checks import rewritten

import lanewise as lw
from lanewise import ops

SHAPE, END = ("batch", 3, 4), 2**63 - 1


def there_and_back(x, dtype):
    return ops.cast(ops.cast(x, to=dtype), to="float32")


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: ops.pow((1 * x + np.zeros(4, np.float32) - 0) / 1, 1),
        lambda x: there_and_back(x, "float64"),
        lambda x: ops.cast(x, to="float32"),
        lambda x: ops.slice(x, [0, 0], [END, 3], [0, 1]),
        lambda x: ops.pad(x, [0] * 6),
        lambda x: ops.transpose(ops.transpose(x, perm=(1, 2, 0)), perm=(2, 0, 1)),
        lambda x: ops.concat(ops.tile(ops.expand(x, [1, 4]), [1, 1, 1]), axis=0),
        lambda x: x + ops.constant_of_shape(ops.shape(x)),
    ],
)
def test_what_changes_nothing_goes(formula):
    assert rewritten(lambda x: ops.abs(formula(x)), SHAPE) == ["Abs"]


@pytest.mark.parametrize(
    ("kept", "formula"),
    [
        ("Div", lambda x: 1 / x),
        ("Sub", lambda x: 0 - x),
        ("Mul", lambda x: x * np.ones((2, 1, 1, 1), np.float32)),
        ("Add", lambda x: x + np.zeros((2, 1, 1), np.float32)),
        ("Cast", lambda x: there_and_back(x, "float16")),
        ("Cast", lambda x: there_and_back(x, "int64")),
        ("Slice", lambda x: ops.slice(x, [-1], [-END], [2], [-1])),
        ("Transpose", lambda x: ops.transpose(ops.transpose(x, perm=(1, 2, 0)), perm=(1, 2, 0))),
        ("Pad", lambda x: ops.pad(x, [0, 1, 0, 0, -1, 0])),
        ("Expand", lambda x: x[:, :1] + ops.expand(x[0, 0], ops.shape(x))),
    ],
)
def test_a_near_miss_stays(kept, formula):
    assert kept in rewritten(formula, SHAPE)


def test_an_operand_is_not_expanded_to_the_shape_of_another():
    assert rewritten(lambda x, row: ops.expand(row, ops.shape(x)) - x, SHAPE, (4,)) == ["Sub"]


@pytest.mark.parametrize(
    ("targets", "count"),
    [([[0, 12], [0, 3, 4]], 0), ([[0, 12], [0, 2, 6], [-1, 4]], 1), ([[0, 4, 3], [0, 0, 1, 3]], 2)],
)
def test_chains_of_reshapes(targets, count):
    def formula(x):
        for target in targets:
            x = ops.reshape(x, target)
        return ops.abs(x)

    rewritten(formula, SHAPE)
    graph = lw.Graph()
    graph.output("y", formula(graph.input("x", SHAPE, "float32")))
    assert [node.op for node in lw.compile(graph, backends=["ref"]).explain().nodes].count("Reshape") == count


def test_a_transpose_between_other_reshapes_stays_as_it_is():
    def formula(x):
        return ops.reshape(ops.transpose(ops.reshape(x, [4, 2, 3]), perm=(0, 2, 1)), [2, 4, 3])

    assert rewritten(formula, (2, 3, 4)) == ["Transpose"]


@pytest.mark.parametrize(("strides", "expected"), [(1, ["Mul", "Add"]), (2, ["Conv"])])
def test_a_depthwise_convolution_with_one_tap_is_a_scale_and_a_shift(strides, expected):
    scales, shifts = np.float32([2, -3, 0.5]).reshape(3, 1, 1), np.float32([1, 0, 7])
    assert rewritten(lambda x: ops.conv(x, scales, shifts, group=3, strides=strides), SHAPE) == expected
