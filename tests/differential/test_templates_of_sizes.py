"""Templates of graphs that compute with their own sizes, as exported ones do; in threads; at limits."""

import math
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from surroundings import small_machine
from twins import Twins, answer, causes, compiled, plans_made

import lanewise as lw
from lanewise import ops
from lanewise_neon import _tasks

pytestmark = pytest.mark.emulated

_SIDES = [(40, 33), (21, 58), (37, 50), (26, 25), (55, 31), (48, 62), (23, 44), (34, 27)]  # All in one band.
_EDGE_SIDES = [(0, 9), (9, 0), (1, 9), (9, 1), (1, 1), (2, 3), (9, 9)]


def randoms(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def graph_of(function, shape=(1, 4, "h", "w")):
    graph = lw.Graph()
    graph.output("y", function(graph.input("x", shape, "float32")))
    return graph


def sides(x):
    return ops.shape(x, start=2)


def joined(*parts):
    return ops.concat([np.int64(it) if isinstance(it, list) else it for it in parts], axis=0)


def same_padding(x):
    """As timm writes it: in floats, before each convolution with a stride."""
    for _ in range(2):
        size = sides(x).astype("float32")
        total = ops.max((ops.ceil(size / 2) - 1) * 2 + 3 - size, 0).astype("int64")
        before = ops.div(total, 2)
        x = ops.pad(x, joined([0, 0], before, [0, 0], total - before))
        x = ops.conv(x, randoms(4, 4, 3, 3), strides=2)
    return x


def padding_to_whole_windows(x, mode):
    return ops.pad(x, joined([0, 0, 0, 2, 0, 0], ops.mod(-sides(x), 7)), mode=mode)


def resize_to_scaled_sizes(x):
    sizes = ops.floor(sides(x).astype("float32") * 1.3).astype("int64")
    return ops.relu(ops.resize(x, sizes=joined([1, 4], sizes), mode="linear"))


def positions(x, dtype):
    return ops.range(0, ops.shape(x)[3].astype(dtype), 1).astype("float32") + x


def split_in_two(x):
    width = ops.shape(x, start=3)
    left, right = ops.split(x, joined(ops.div(width, 3), width - ops.div(width, 3)), axis=3)
    return ops.concat([right, left], axis=3)


GRAPHS = {
    "same padding in floats": same_padding,
    "same padding by attribute": lambda x: ops.conv(x, randoms(4, 4, 3, 3), strides=2, auto_pad="SAME_UPPER"),
    "padding, at times unread": lambda x: ops.conv(x, randoms(4, 4, 3, 3), strides=2, pads=(0, 0, 1, 1)),
    "ceil_mode": lambda x: ops.max_pool(x, kernel_shape=2, strides=2, pads=1, ceil_mode=True),
    **{
        f"{mode} padding": lambda x, mode=mode: padding_to_whole_windows(x, mode)
        for mode in ("constant", "reflect", "wrap")
    },
    "resize to scaled sizes": resize_to_scaled_sizes,
    "resize by fractions": lambda x: ops.resize(x, scales=[1, 1, 0.7, 1.5]),
    "resize with antialias": lambda x: ops.resize(x, sizes=[1, 4, 9, 7], mode="cubic", antialias=True),
    "integer range": lambda x: positions(x, "int64"),
    "float range": lambda x: positions(x, "float32"),
    "double range": lambda x: positions(x, "float64"),
    "fill": lambda x: ops.constant_of_shape(sides(x), value=2.0) + x,
    "expand": lambda x: ops.expand(x[:, :, :1], ops.shape(x)),
    "tile": lambda x: ops.tile(x[:, :, :2, :1], joined([1, 1], sides(x))),
    "slice": lambda x: ops.slice(x, ops.div(sides(x), 4), ops.min(sides(x) - 1, 45), [2, 3], [1, 2]),
    "backward slice": lambda x: x[:, :, ::-1, -2:3:-3],
    "split": split_in_two,
    "non-zero": lambda x: ops.non_zero(ops.relu(x)) * 2,
    "on the reference": lambda x: ops.top_k(ops.cast(ops.relu(x), to=np.float64), [1])[0] > 1,
}


@pytest.mark.parametrize("name", GRAPHS)
def test_each_stage_needs_one_template(name):
    twins = Twins(graph_of(GRAPHS[name]))
    assert all(twins.compare([randoms(1, 4, *each)]) for each in _SIDES)
    assert not causes(twins.traced)
    for each in _EDGE_SIDES:
        twins.compare([randoms(1, 4, *each)])


def test_scales_that_follow_from_sizes_plan_only_their_resize():
    """Before opset 11, a Resize had no `sizes`."""

    def to_one_size(x):
        scales = np.array([1, 4, 30, 30], np.float32) / ops.shape(x).astype("float32")
        return ops.conv(ops.resize(ops.relu(x), scales=scales), randoms(4, 4, 3, 3))

    twins = Twins(graph_of(to_one_size))
    assert all(twins.compare([randoms(1, 4, *each)]) for each in _SIDES)
    stages = twins.traced._executor.planner.stages
    replanned = [node.op.name for it in stages if it.history.planned > 1 for node in it.program.nodes]
    assert replanned == ["Resize"]


@pytest.mark.parametrize("scale", [0.1, 0.3, 1 / 3, 0.6, 0.7, 0.9, 1.1, 1.5, 2.3, 7])
def test_a_scaled_size_is_rounded_to_float32(scale):
    model = compiled(graph_of(lambda x: ops.shape(ops.resize(x, scales=[scale])), ("n",)))
    for size in range(1, 200):
        assert model(np.empty(size, np.float32)) == math.floor(np.float32(size) * np.float32(scale))


def test_integer_functions_of_sizes_stay_on_the_tape():
    divisors = np.int64([7, -7, 3, 0])

    def functions(x):
        offset = ops.shape(x) - 30
        remainders = [ops.mod(offset, divisors, fmod=fmod) for fmod in (False, True)]
        zero = ops.arg_max(x, axis=0)  # A model with no kernel of neon's is not traced.
        return zero + joined(
            *remainders,
            ops.div(offset, divisors),
            abs(offset),
            -offset,
            ops.min(offset, 2),
            ops.max(offset, 2),
        )

    model = compiled(graph_of(functions, ("n",)))
    for offset in range(-12, 12):
        with np.errstate(divide="ignore"):
            floored, truncated = offset % divisors, np.fmod(offset, divisors)
            quotients = (offset - truncated) // divisors
        expected = [*floored, *truncated, *quotients, abs(offset), -offset, min(offset, 2), max(offset, 2)]
        assert model(np.zeros(offset + 30, np.float32)).tolist() == expected
    assert plans_made(model) <= 2, causes(model)  # One for each sign.


def segmenter(x):
    """Has strips, Winograd's algorithm, tables, and a stage that is sized by data."""
    x = ops.relu(ops.conv(x, randoms(16, 4, 3, 3) / 6, pads=1))
    coarse = ops.max_pool(ops.conv(x, randoms(16, 1, 3, 3) / 3, pads=1, group=16), kernel_shape=2, strides=2)
    coarse = ops.conv(coarse, randoms(16, 16, 3, 3) / 12, pads=1)
    x = x + ops.resize(coarse, sizes=ops.shape(x), mode="linear")
    return ops.softmax(ops.gather_nd(x, ops.transpose(ops.non_zero(x > 1))))


@pytest.mark.threaded
def test_eight_threads_with_changing_shapes_get_what_each_gets_alone():
    sizes = np.random.default_rng(0).integers(2, 40, (24, 2))
    calls = [[randoms(1, 4, *each)] for each in sizes.tolist()]
    with small_machine(cache_bytes=24 << 10):
        alone, shared = compiled(graph_of(segmenter)), compiled(graph_of(segmenter), threads=2)
        expected = [answer(alone, arrays) for arrays in calls]
        assert all(isinstance(it, list) for it in expected) and plans_made(alone) < len(calls)

        def run_in_own_order(seed):
            order = np.random.default_rng(seed).permutation(len(calls))
            return [at for at in order if answer(shared, calls[at]) != expected[at]]

        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(run_in_own_order, range(8))) == [[]] * 8


def _filled(x, shape):
    return ops.reduce_sum(ops.expand(ops.relu(x), shape) + 1)


@pytest.mark.parametrize(
    "shape",
    [(2000, 2000, 2), (2**31, 2**31, 4), (2**32, 2**32, 2**32), (2**62, 3, 2), (2**63 - 1,) * 3, (-5, 4, 4)],
    ids=str,
)
@pytest.mark.parametrize("has_template", [False, True])
def test_a_size_past_a_limit_or_64_bits_is_refused_before_any_kernel_runs(shape, has_template):
    graph = lw.Graph()
    graph.output("y", _filled(graph.input("x", (1,), "float32"), graph.input("shape", (3,), "int64")))
    model, x = compiled(graph, limits={"memory_bytes": 1 << 20}), np.ones(1, np.float32)
    if has_template:
        assert model(x, np.array([3, 4, 5])) == 120 and model(x, np.array([50, 2, 70])) == 14000
        assert plans_made(model) == 1
    with mock.patch.object(_tasks, "_run") as run, pytest.raises(lw.Error, match=r"memory_bytes|negative"):
        model(x, np.array(shape))
    run.assert_not_called()
    assert model(x, np.array([2, 3, 4])) == 48


def test_a_template_and_a_plan_reach_the_memory_limit_at_the_same_size():
    twins = Twins(graph_of(lambda x: ops.transpose(x) @ x, (2, "n")), limits={"memory_bytes": 40_000})
    ran = [twins.compare([randoms(2, size)]) for size in range(90, 110)]
    assert ran[0] and not ran[-1] and plans_made(twins.traced) == 1


@pytest.mark.parametrize("factor", [2**40, 2**62])
def test_shape_arithmetic_that_passes_64_bits_wraps_as_in_a_plan(factor):
    twins = Twins(graph_of(lambda x: ops.shape(x) * ops.shape(x) * factor + ops.arg_max(x, axis=0), ("n",)))
    assert all(twins.compare([randoms(size)]) for size in (20, 30, 5000, 3, 1))
