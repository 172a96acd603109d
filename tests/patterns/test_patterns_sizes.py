"""Rewrites hold at every size that an open dimension may take, and still refuse those that do not fit."""

import numpy as np
import pytest
from pattern_checks import rewritten

import lanewise as lw
from lanewise import ops


def compiled(formula, *shapes):
    graph = lw.Graph()
    graph.output("y", formula(*(graph.input(f"x{at}", shape) for at, shape in enumerate(shapes))))
    model = lw.compile(graph)
    return lambda *sizes: model(*(np.ones(each, np.float32) for each in sizes))


@pytest.mark.parametrize("declared", [("a", "b"), (2, 3), None])
@pytest.mark.parametrize(("z", "expected"), [((3, 2), [3, 2]), ((0, 3), [2, 3]), ((0, 0), [2, 3])])
def test_a_size_that_turns_out_to_be_zero_copies_the_inputs(declared, z, expected):
    run = compiled(lambda x, z: ops.shape(ops.reshape(x, ops.shape(z))), declared, ("m", "n"))
    assert run((2, 3), z).tolist() == expected


def test_with_allowzero_it_is_zero():
    run = compiled(lambda x, z: ops.shape(ops.reshape(x, ops.shape(z), allowzero=True)), ("a", 3), ("m", "n"))
    assert run((0, 3), (5, 0)).tolist() == [5, 0]


def test_a_copied_size_is_not_taken_for_the_one_that_was_named():
    def formula(x, z):
        return ops.expand(ops.reduce_sum(z), ops.shape(ops.reshape(x, ops.shape(z))))

    assert compiled(formula, ("a",), ("m",))((4,), (0,)).tolist() == [0] * 4


def test_a_wildcard_beside_a_copied_zero_takes_what_the_other_axes_leave():
    run = compiled(lambda x: ops.reshape(x, [0, -1, 4]), ("batch", "width"))
    assert run((0, 8)).shape == (0, 2, 4)
    with pytest.raises(lw.InputError, match="cannot be reshaped"):
        run((0, 6))


def test_an_expansion_that_merges_axes_takes_an_empty_batch():
    run = compiled(lambda x: ops.einsum(x, x, equation="abc,dbc->ad"), ("batch", 2, "width"))
    assert run((0, 2, 3)).shape == (0, 0)


@pytest.mark.parametrize("backend", ["neon", "cl"])
def test_einsum_broadcasts_the_axes_that_it_sums_and_refuses_others(backend):
    graph = lw.Graph()
    a, b = graph.input("a", (4, "i", "j")), graph.input("b", (5, "i", "j"))
    graph.output("y", ops.einsum(a, b, equation="aij,bij->ab"))
    model, generator = lw.compile(graph, backends=[backend]), np.random.default_rng(0)
    for left, right in ((2, 3), (2, 3)), ((2, 1), (1, 2)), ((1, 1), (2, 3)), ((2, 3), (2, 1)):
        x, y = (np.float32(generator.integers(-3, 4, shape)) for shape in ((4, *left), (5, *right)))
        np.testing.assert_array_equal(model(x, y), (x[:, None] * y).sum(axis=(2, 3)))
    with pytest.raises(lw.InputError, match="do not fit the model"):
        model(np.ones((4, 2, 3), np.float32), np.ones((5, 3, 2), np.float32))


def test_an_expand_that_turns_out_to_change_nothing_copies_nothing():
    graph = lw.Graph()
    x, z = graph.input("x", ("n", 1024)), graph.input("z", ("m", 1024))
    graph.output("y", ops.softmax(ops.expand(x, ops.shape(z))))
    model = lw.compile(graph, limits={"memory_bytes": 4 * 4096})  # Room for the result alone.
    assert model(*np.ones((2, 4, 1024), np.float32)).shape == (4, 1024)
    with pytest.raises(lw.ModelError, match="memory_bytes"):
        model(np.ones((1, 1024), np.float32), np.ones((4, 1024), np.float32))


def swap_merged(x, z):
    return ops.reshape(ops.transpose(ops.reshape(x, [6, 4, 5]), perm=(0, 2, 1)), [-1, 3, 5, 4])


# Each has its inputs' shapes, sizes that fit, and sizes that do not.
CHECKED = {
    "reshape": (lambda x, z: ops.reshape(ops.reshape(x, [2, 3]), [-1]), ("n",), (6,), (8,)),
    "wildcard": (lambda x, z: ops.reshape(ops.reshape(x, [-1, 4]), [-1]), ("n", 6), (2, 6), (3, 6)),
    "and back": (lambda x, z: ops.reshape(ops.reshape(x, [2, 3]), ops.shape(x)), ("n",), (6,), (8,)),
    "squeeze": (lambda x, z: ops.reshape(ops.squeeze(x, [0]), [-1]), ("n", 4), (1, 4), (2, 4)),
    "merged swap": (swap_merged, ("n", 3, 4, 5), (2, 3, 4, 5), (1, 3, 4, 5)),
}
CHECKED_AGAINST_ANOTHER = {
    "reshape": (lambda x, z: ops.reshape(ops.reshape(x, ops.shape(z)), [5, 2]), ("m", 1), (10, 1), (3, 1)),
    "expand": (lambda x, z: ops.expand(x, ops.shape(z)), ("m", 2), (1, 2), (3, 2)),
    "concat": (lambda x, z: ops.concat(x, z, axis=1), ("m", 0), (5, 0), (3, 0)),
}


@pytest.mark.parametrize("name", CHECKED)
def test_a_node_that_changes_nothing_still_refuses_a_misfit(name):
    formula, declared, good, bad = CHECKED[name]
    run = compiled(formula, declared, ())
    assert run(good, ()).size == np.prod(good)
    with pytest.raises(lw.InputError, match="do not fit the model"):
        run(bad, ())


@pytest.mark.parametrize("name", CHECKED_AGAINST_ANOTHER)
def test_it_still_refuses_another_input_that_misfits(name):
    formula, declared, good, bad = CHECKED_AGAINST_ANOTHER[name]
    run = compiled(formula, (5, 2), declared)
    assert run((5, 2), good).shape == (5, 2)
    with pytest.raises(lw.InputError, match="do not fit the model"):
        run((5, 2), bad)


@pytest.mark.parametrize("between", [[0, 0, 3, 4], [0, 0, -1, 4]])
def test_a_reshape_that_always_fits_goes(between):
    graph = lw.Graph()
    x = graph.input("x", ("batch", "length", 12))
    graph.output("y", ops.relu(ops.reshape(ops.reshape(x, between), [0, 0, 12])))
    assert [node.op for node in lw.compile(graph).explain().nodes] == ["Relu"]


def test_a_merged_swap_of_open_sizes_is_one_transpose():
    def formula(x):
        batch, length = (ops.gather(ops.shape(x), axis) for axis in (0, 2))
        swapped = ops.transpose(ops.reshape(x, [-1, length, 4]), perm=(0, 2, 1))
        return ops.transpose(ops.reshape(swapped, [batch, 3, 4, length]), perm=(0, 1, 3, 2)) * 2

    assert rewritten(formula, ("batch", 3, "length", 4)) == ["Mul"]


TWOS = np.full(8, 2, np.float32)
# Each has its input's shape, sizes that fit, and sizes that the arithmetic of its expansion would broadcast.
EXPANDED = {
    "batch norm": (lambda x: ops.batch_normalization(x, *[TWOS] * 4), (2, "c", 5), (2, 8, 5), (2, 1, 5)),
    "one statistic": (
        lambda x: ops.batch_normalization(np.ones((2, 8), np.float32), x, *[TWOS] * 3), ("c",), (8,), (1,)
    ),
    "instance norm": (lambda x: ops.instance_normalization(x, TWOS, TWOS), (2, "c", 5), (2, 8, 5), (2, 1, 5)),
    "layer norm": (lambda x: ops.layer_normalization(x, np.outer(TWOS, TWOS)), (8, "c"), (8, 8), (8, 1)),
    "rms norm": (lambda x: ops.rms_normalization(x, np.outer(TWOS, TWOS)), (8, "c"), (8, 8), (8, 1)),
    "prelu": (lambda x: ops.prelu(x, TWOS), (2, "c"), (2, 8), (2, 1)),
    "gemm": (lambda x: ops.gemm(x, *[np.outer(TWOS, TWOS)] * 2, alpha=0.5), ("n", 8), (8, 8), (1, 8)),
    "attention": (
        lambda x: ops.attention(np.ones((2, 2, 3, 4), np.float32), x, x, softcap=5.0),
        ("n", 2, 3, 4), (2, 2, 3, 4), (1, 2, 3, 4),
    ),
}  # fmt: skip


@pytest.mark.parametrize("backend", ["neon", "cl"])
@pytest.mark.parametrize("name", EXPANDED)
def test_an_expansion_refuses_what_its_operator_would(name, backend):
    formula, declared, good, bad = EXPANDED[name]
    graph = lw.Graph()
    graph.output("y", formula(graph.input("x", declared)))
    model, x = lw.compile(graph, backends=[backend]), np.random.default_rng(0).random(good, np.float32)
    np.testing.assert_allclose(model(x), lw.compile(graph, backends=["ref"])(x), rtol=1e-4, atol=1e-5)
    with pytest.raises(lw.InputError, match="do not fit the model"):
        model(np.ones(bad, np.float32))


def test_an_empty_image_has_no_aspect_ratio_to_keep():
    policy = {"keep_aspect_ratio_policy": "not_smaller"}
    run = compiled(lambda x: ops.resize(x, sizes=[10, 4], axes=(1, 2), **policy), (2, "n", 4))
    with pytest.raises(lw.InputError, match="no aspect ratio"):
        run((2, 0, 4))


def test_a_depthwise_convolution_of_one_tap_still_refuses_an_empty_axis():
    run = compiled(lambda x: ops.conv(x, np.float32([[[2]], [[3]]]), group=2), (1, 2, "length"))
    assert run((1, 2, 1)).tolist() == [[[2], [3]]]
    with pytest.raises(lw.InputError):
        run((1, 2, 0))
