"""Operators that rearrange, gather and resample."""

import itertools

import numpy as np
import pytest
from neon_harness import run_node
from neon_oracle import check, ints, normal, rng, whole

import lanewise as lw
from lanewise.plugin import Quantized, Value, operators

pytestmark = pytest.mark.emulated

every_item_size = pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "int64"])


def test_transpose_at_tile_edges(base_isa):
    for rows, cols in itertools.product([2, 3, 4, 6, 8, 9, 16, 17, 70], repeat=2):
        check(operators.Transpose((0, 2, 1)), whole(2, rows, cols))
    for dtype, shape in itertools.product(["uint8", "int16"], [(8, 9), (67, 130), (1100, 11)]):
        check(operators.Transpose(), whole(*shape, dtype=dtype))


def test_transpose_keeps_bits_that_are_not_numbers(base_isa):
    check(operators.Transpose(), whole(19, 21, dtype="int32", low=0x7F800001, high=0x7FC00000))


@every_item_size
def test_every_permutation(dtype):
    for perm in itertools.permutations(range(4)):
        check(operators.Transpose(perm), whole(2, 3, 5, 4, dtype=dtype))


def test_runs_of_every_length(base_isa):
    for length in [1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 63, 64, 128, 129, 16385]:
        check(operators.Slice(), whole(2, length + 1, dtype="uint8"), ints(1), ints(2**62), ints(1))


@every_item_size
def test_slice_expand_and_tile(base_isa, dtype):
    x = whole(4, 5, 6, dtype=dtype)
    check(operators.Slice(), x, ints(-1, 1, 5), ints(-9, 4, 0), ints(0, 1, 2), ints(-1, 2, -2))
    check(operators.Slice(), x, ints(2), ints(3), ints(2))
    check(operators.Expand(), whole(3, 1, dtype=dtype), ints(2, 1, 37))
    check(operators.Expand(), whole(dtype=dtype), ints(5))
    check(operators.Tile(), x, ints(2, 1, 3))
    check(operators.ConstantOfShape(7, np.dtype(dtype)), ints(3, 23))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_concat_and_split(axis):
    lengths = (1, 0, 3, 2)
    parts = np.split(whole(6, 6, 6), np.cumsum(lengths)[:-1], axis)
    check(operators.Concat(axis), *parts)
    check(operators.Split(axis), whole(6, 6, 6), ints(*lengths))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_pad(mode):
    for pads in [
        (0, 1, 0, 0, 2, 0),
        (1, 0, 2, 0, 9, 1),
        (0, -1, 3, -1, 2, -2),
        (0, 0, -1, 0, 0, 0),
        (0,) * 6,
    ]:
        check(operators.Pad(mode), whole(2, 3, 5), ints(*pads), whole())
        check(operators.Pad(mode), whole(2, 3, 5, dtype="int8"), ints(*pads))


def test_padding_of_nothing_and_of_quantised_zeros():
    check(operators.Pad(), whole(0, 3), ints(1, 1, 1, 0), whole())
    x = Value.of([1, 2], Quantized.of("uint8", 0.5, 9))
    assert run_node(operators.Pad(), x, ints(1, 0)).tolist() == [9, 1, 2]


@every_item_size
@pytest.mark.parametrize("index_type", ["int32", "int64"])
def test_gathers_and_scatters(dtype, index_type):
    def indices(*shape):
        return whole(*shape, dtype=index_type, low=-3, high=3)

    x = whole(3, 4, 5, dtype=dtype)
    for axis in (0, 1, -1):
        check(operators.Gather(axis), x, indices(2, 3))
        check(operators.Gather(axis), x, indices())
        check(operators.GatherElements(axis), x, indices(2, 4, 3))
        check(operators.ScatterElements(axis=axis), x, indices(2, 4, 3), whole(2, 4, 3, dtype=dtype))
    for depth in (1, 2, 3):
        check(operators.GatherND(), x, indices(2, 4, depth))
        check(operators.ScatterND(), x, indices(6, depth), whole(6, *x.shape[depth:], dtype=dtype))
    check(operators.GatherND(batch_dims=1), x, indices(3, 2, 2))
    check(operators.ScatterND(), x, indices(0, 1), whole(0, 4, 5, dtype=dtype))


@pytest.mark.parametrize("index", [3, -4, 2**32 + 1, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("name", ["Gather", "GatherND", "GatherElements", "ScatterND", "ScatterElements"])
def test_an_index_out_of_range_is_an_error(name, index):
    updates = [whole(1, 1)] if "Scatter" in name else []
    with pytest.raises(lw.InputError, match=f"index {index} is out of range for a size of 3"):
        run_node(operators.find(name)(), whole(3, 1), np.array([[index]]), *updates)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize(base_isa, mode):
    op = operators.Resize(mode)
    for channels in (1, 3, 5, 17):
        check(op, normal(2, 4, 5, channels), None, None, ints(2, 7, 3, channels), tolerance=1e-5)
    for sizes in [(2, 3, 8, 7), (2, 3, 4, 9), (2, 5, 4, 5), (3, 2, 5, 4), (4, 3, 4, 2), (2, 3, 4, 5)]:
        check(op, normal(2, 3, 4, 5), None, None, ints(*sizes), tolerance=1e-5)


def test_resize_with_antialiasing_and_of_bytes():
    check(operators.Resize("linear", antialias=True), normal(11, 13), None, None, ints(3, 4), tolerance=1e-5)
    check(operators.Resize(), whole(3, 4, 3, dtype="uint8"), None, None, ints(5, 9, 3))


def test_nearest_resize_takes_a_chain(base_isa):
    kernels, then = [], [(operators.Add(), whole(2, 6, 120, 20))]
    check(
        operators.Resize(), whole(2, 3, 60, 20), None, None, ints(2, 6, 120, 20), then=then, kernels=kernels
    )
    assert kernels == ["resize_nearest"]
    check(operators.Resize(), whole(3, 4), None, None, ints(3, 8), then=[(operators.Add(), whole(8))])


def test_threads_share_large_moves():
    x = whole(300, 500)
    check(operators.Transpose(), x, threads=2)
    check(operators.Gather(1), x, rng.integers(0, 500, 400), threads=2)
    check(operators.Resize("linear"), x, None, None, ints(100, 300), threads=2, tolerance=1e-4)
