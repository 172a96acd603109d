"""What phones' GPUs need: cheap mappings, and respect for the limits on allocations and work-groups."""

import math

import numpy as np
import pyopencl as cl
import pytest
from cl_checks import agree, agree_models, whole

import lanewise as lw
from lanewise import ops
from lanewise_cl import _programs
from lanewise_cl._kernels.gemm import matmul
from lanewise_cl._kernels.gemm.driver import Tiling
from lanewise_cl._kernels.gemm.tiling import TILED
from lanewise_cl._programs import Programs

pytestmark = pytest.mark.rusticl

WIDEN, SQUARE, NARROW = whole(4, 64), np.roll(np.eye(64, dtype=np.float32), 1, 0), whole(64, 4)


def wide_inside(x):
    """Three tensors of 256 bytes a row are alive together."""
    first = x @ WIDEN
    return (first @ SQUARE @ SQUARE + first) @ NARROW


def with_open_rows(function, backends):
    graph = lw.Graph()
    graph.output("y", function(graph.input("x", ("rows", 4))))
    return lw.compile(graph, backends=backends)


def test_only_the_bytes_that_cross_are_mapped(pose_as, monkeypatch):
    pose_as("mobile")
    model = with_open_rows(lambda x: wide_inside(ops.cumsum(wide_inside(x), 1)), ["cl", "neon"])
    x, maps, real = whole(100, 4), [], cl.enqueue_map_buffer
    model(x)

    def noting(queue, buffer, flags, offset, shape, dtype):
        maps.append((bool(buffer.flags & cl.mem_flags.ALLOC_HOST_PTR), math.prod(shape)))
        return real(queue, buffer, flags, offset, shape, dtype)

    monkeypatch.setattr(cl, "enqueue_map_buffer", noting)
    model(x)
    assert {size for _, size in maps} == {x.nbytes}
    assert [is_own for is_own, _ in maps].count(False) == 1  # The caller's output.


@pytest.mark.parametrize("kind", ["mobile", "discrete"])
def test_an_arena_may_pass_the_largest_allocation(kind, pose_as, monkeypatch):
    pose_as(kind, largest_bytes=32 << 10, local_bytes=0)
    sizes, real = [], cl.Buffer
    monkeypatch.setattr(cl, "Buffer", lambda *args, **more: sizes.extend(args[2:]) or real(*args, **more))
    models = with_open_rows(wide_inside, ["cl"]), with_open_rows(wide_inside, ["ref"])
    for rows in (20, 50, 70, 100, 128, 20):
        agree_models(*models, [whole(rows, 4)])
    assert max(sizes) == 32 << 10 < models[0].explain().arena_bytes
    with pytest.raises(lw.BackendError, match=r"needs 33,024 bytes in one piece.* at most 32,768"):
        models[0](whole(129, 4))


def test_weights_past_the_largest_allocation_are_refused(pose_as):
    pose_as("mobile", largest_bytes=8 << 10)
    with pytest.raises(lw.BackendError, match="needs 16,384 bytes in one piece"):
        lw.jit(lambda x: x @ SQUARE, backends=["cl"])(whole(2, 64))


@pytest.mark.parametrize("limit", [48, 8])
def test_each_kernel_keeps_to_its_own_work_group_limit(limit, pose_as, monkeypatch):
    pose_as("discrete", shares_memory=True)  # Then launches go through pyopencl, where they can be seen.
    groups, real = [], cl.enqueue_nd_range_kernel
    monkeypatch.setattr(Programs, "group_limit", lambda *_: limit)
    monkeypatch.setattr(matmul, "choose_tiling", lambda *_: Tiling(TILED[6], parts=2))
    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", lambda *args: groups.append(args[3]) or real(*args))
    weights = whole(300, 20)
    agree(lambda x: ops.reduce_sum(x @ weights, [1]), whole(21, 300))
    assert len(groups) == 3
    assert max(map(math.prod, groups)) <= limit


def test_a_launch_that_the_driver_refuses_is_an_error(gpu_kind, monkeypatch):
    monkeypatch.setattr(Programs, "group_limit", lambda *_: 1 << 20)
    monkeypatch.setattr(_programs, "_GROUP_SIZE", 1 << 20)
    with pytest.raises(lw.BackendError, match=r"could not run its kernels.*INVALID_WORK"):
        lw.jit(ops.neg, backends=["cl"])(whole(8))
