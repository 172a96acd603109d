"""An output that is written over an input: always right, and with no temporary array where that is safe."""

import tracemalloc

import numpy as np
import pytest
from core_graphs import graph_of, randoms

import lanewise as lw
from lanewise import ops, vision

SHAPE = (203, 203)
WEIGHTS = randoms(*SHAPE)


def blend(a, b):
    return vision.add_weighted(a, 0.9, b, 0.1)


def compiled(function, shape=SHAPE):
    return lw.compile(graph_of(function, a=shape, b=shape), backends=["neon"], threads=2)


def peak_bytes_of_right_run(model, a, b, target):
    inputs, first = {"a": a, "b": b}, model.outputs[0].name
    expected = model.run({name: array.copy() for name, array in inputs.items()})
    tracemalloc.start()
    try:
        found = model.run(inputs, out={first: target})
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found[first] is target
    np.testing.assert_equal(found, expected)
    return peak_bytes


@pytest.mark.parametrize("shape", [SHAPE, (None, None)])
@pytest.mark.parametrize(
    "function",
    [
        blend,
        lambda a, b: blend(b, a),
        lambda a, b: blend(a, vision.gaussian(b, 5)),
        lambda a, b: a * 0.9 + b,
        lambda a, b: ops.softmax(a),
    ],
)
def test_the_last_reader_works_in_place(function, shape):
    model = compiled(function, shape)
    for size in (SHAPE, (230, 190)) if None in shape else (SHAPE,):
        a, b = randoms(2, *size)
        assert peak_bytes_of_right_run(model, a, b, a[:]) < a.nbytes


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: blend(a, vision.gaussian(a, 5)),
        lambda a, b: vision.gaussian(blend(a, b), 5),
        lambda a, b: blend(a[::-1], b),
        lambda a, b: (blend(a, b), a),
        lambda a, b: (a + b, a @ b),
        lambda a, b: (blend(a, b), vision.box(a, 3)),
        lambda a, b: a + ops.transpose(a),
        lambda a, b: a + a[:1],
        lambda a, b: a + b @ WEIGHTS,
        lambda a, b: a + a @ WEIGHTS,
    ],
)
def test_other_readers_see_the_input_as_it_was(function):
    a, b = randoms(2, *SHAPE)
    peak_bytes_of_right_run(compiled(function), a, b, a)


@pytest.mark.parametrize(
    "views",
    [
        lambda rows: (rows[:203], rows[203:], rows[1:204]),
        lambda rows: (rows[:203].T, rows[203:], rows[:203]),
        lambda rows: (rows[:203], rows[:203][::-1], rows[:203]),
        lambda rows: (rows[1:204], rows[:203], rows[1:204]),
    ],
)
def test_any_other_overlap_goes_through_a_copy(views):
    a, b, target = views(randoms(406, 203))
    assert peak_bytes_of_right_run(compiled(blend), a, b, target) >= a.nbytes


def test_an_input_that_broadcasts_is_not_overwritten():
    a, b = randoms(2, *SHAPE)
    peak_bytes_of_right_run(compiled(lambda a, b: a + b, (None, None)), a[:1], b, a)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint16, np.float32])
def test_a_running_total_of_each_type(dtype):
    frame, total = np.random.default_rng(0).integers(0, 256, (2, *SHAPE), np.uint8)
    total = total.astype(dtype)
    model = lw.jit(blend, backends=["neon"]).compile(total, frame)
    assert peak_bytes_of_right_run(model, total, frame, total) < total.nbytes


def test_a_run_that_fails_leaves_its_input_as_it_was():
    def function(a, picks):
        total = a + 1
        return total, ops.gather(total, picks)

    a = np.zeros(SHAPE, np.float32)
    model = lw.jit(function, backends=["neon"]).compile(a, np.int64([0]))
    with pytest.raises(lw.Error):
        model.run({"a": a, "picks": np.int64([999])}, out={model.outputs[0].name: a})
    assert not a.any()
