import pytest
from pattern_checks import rewritten, weights

from lanewise import ops

SHAPE = ("batch", 6, 6)
SCALE, BIAS = weights(6), weights(6)


def mean(x, *axes):
    return ops.reduce_mean(x, list(axes or [-1]))


def deviation(x, *axes):
    return ops.sqrt(mean(ops.pow(x, 2), *axes) + 1e-3)


def standard(x, *axes):
    return (x - mean(x, *axes)) / deviation(x - mean(x, *axes), *axes)


def keras(x, centre=mean):
    factor = ops.reciprocal(deviation(x - mean(x))) * SCALE
    return x * factor + (BIAS - centre(x) * factor)


def softmax(x, axis=1):
    return ops.exp(x) / ops.reduce_sum(ops.exp(x), [axis])


@pytest.mark.parametrize(
    ("expected", "formula"),
    [
        ("LayerNormalization", lambda x: standard(x) * SCALE + BIAS),
        ("LayerNormalization", lambda x: BIAS[None, None] + standard(x)),
        ("LayerNormalization", lambda x: standard(x, 1, 2)),
        ("LayerNormalization", keras),
        ("Transpose LayerNormalization Transpose", lambda x: standard(x, 1)),
        ("LayerNormalization Mul", lambda x: standard(x) * SCALE[:, None]),
        ("LayerNormalization Mul", lambda x: (standard(x) + BIAS) * SCALE),
        ("RMSNormalization", lambda x: SCALE * (x * (1 / deviation(x)))),
        ("RMSNormalization", lambda x: ops.pow(1e-3 + mean(x * x), -0.5) * x),
        ("RMSNormalization Add", lambda x: x / deviation(x) + BIAS),
        ("ReduceMean Sub RMSNormalization", lambda x: (x - mean(x, 1)) / deviation(x - mean(x, 1))),
        ("Softmax", softmax),
        ("Softmax", lambda x: softmax(x - ops.reduce_max(x, [1]))),
        ("Softmax", lambda x: ops.softmax(x - ops.reduce_max(x, [2]))),
        ("ReduceMax Sub Softmax", lambda x: ops.softmax(x - ops.reduce_max(x, [1]))),
    ],
)
def test_what_a_spelling_becomes(expected, formula):
    assert rewritten(formula, SHAPE) == expected.split()


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: (x - mean(x)) / deviation(x),
        lambda x: x * deviation(x),
        lambda x: x * (2 / deviation(x)),
        lambda x: x / ops.sqrt(mean(ops.pow(x, 4)) + 1e-3),
        lambda x: x / ops.sqrt(mean(x * x) + abs(SCALE)),
        lambda x: x[0] / ops.sqrt(ops.reduce_mean(x[0] * x[0], [1], keepdims=False) + 1e-3),
        lambda x: standard(x, 0),
        lambda x: keras(x, centre=lambda x: mean(x, 1)),
        lambda x: ops.exp(x) / ops.reduce_sum(ops.exp(-x), [1]),
        lambda x: ops.exp(x) / ops.reduce_sum(ops.exp(x), [1, 2]),
    ],
)
def test_a_near_miss_is_left_alone(formula):
    assert {"LayerNormalization", "RMSNormalization", "Softmax"}.isdisjoint(rewritten(formula, SHAPE))


@pytest.mark.parametrize("shape", [(2, 6, 4, 5), ("batch", 6, "length", 3)])
def test_pytorchs_group_norm(shape):
    def group_norm(x, grouping=(0, 2, -1)):
        grouped = ops.reshape(x, list(grouping))
        return ops.reshape(ops.instance_normalization(grouped, weights(2), weights(2)), ops.shape(x))

    assert rewritten(group_norm, shape) == ["GroupNormalization"]
    assert "GroupNormalization" not in rewritten(lambda x: group_norm(x, (1, 2, -1)), shape)
