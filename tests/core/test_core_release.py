"""Kernels are told when they are dropped."""

import gc
import sys

import numpy as np
import pytest
from core_fakes import Factory, FakeBackend, Kernel
from core_graphs import graph_of, randoms

import lanewise as lw
from lanewise import ops
from lanewise._runtime import cache
from lanewise.plugin import hookimpl


class ReleasedKernel(Kernel):
    def run(self, inputs, outputs, scratch):
        self.backend.while_running()
        assert self not in self.backend.released
        super().run(inputs, outputs, scratch)

    def release(self):
        self.backend.released.append(self)
        self.backend.while_releasing()


class Releasing(FakeBackend):
    def __init__(self, **arguments):
        super().__init__("npu", **arguments)
        self.made, self.released = [], []
        self.while_running = self.while_releasing = lambda: None

    @hookimpl
    def lanewise_create_kernel(self, node):
        self.made.append(ReleasedKernel(self, node))
        return self.made[-1]


@pytest.fixture
def two_plans(monkeypatch):
    monkeypatch.setattr(cache, "_MAX_COMPILED_PLANS", 2)


def relu_model():
    return lw.compile(graph_of(ops.relu, x=("n",)), backends=["npu"])


def test_each_kernel_is_released_once_on_eviction_or_with_its_model(install, two_plans):
    npu = install(Releasing())
    model = relu_model()
    for size in range(1, 11):
        model(randoms(size))
    assert len(npu.released) == 8
    del model
    assert sorted(map(npu.made.index, npu.released)) == list(range(10))


def test_a_kernel_that_is_evicted_as_it_runs_is_released_afterwards(install, two_plans):
    npu = install(Releasing())
    model = relu_model()

    def meet_many_shapes():
        npu.while_running = lambda: None
        for size in range(2, 60):
            model(randoms(size))

    npu.while_running = meet_many_shapes
    assert model(np.float32([-1])).tolist() == [0]
    assert npu.released[-1] is npu.made[0]


def test_a_kernel_that_serves_several_plans_goes_with_the_last(install, two_plans):
    class Caching(Releasing):
        @hookimpl
        def lanewise_create_kernel(self, node):
            return self.made[0] if self.made else super().lanewise_create_kernel(node)

    npu = install(Caching())
    model = relu_model()
    for size in range(1, 6):
        model(randoms(size))
    del model
    assert npu.released == npu.made


def test_a_session_keeps_its_kernels(install):
    npu = install(Releasing())
    graph = lw.Graph()
    total = graph.input("total", (2,), "float32") + graph.input("x", (2,), "float32")
    graph.output("next", total)
    graph.output("y", -total)
    session = lw.compile(graph, backends=["npu"]).session(state={"total": "next"})
    gc.collect()
    assert [session([1, 1])[0] for _ in range(5)] == [-1, -2, -3, -4, -5]
    del session
    assert len(npu.released) == len(npu.made) == 2


def test_packed_weights_outlive_the_release_and_an_exception_harms_nothing(install, monkeypatch):
    factory, live_blocks, reported = Factory("npu"), [], []
    npu = install(Releasing(factories=[factory]))
    monkeypatch.setattr(sys, "unraisablehook", lambda it: reported.append(str(it.exc_value)))

    def fail():
        live_blocks.append(len(factory.manager.live))
        raise RuntimeError("the device is gone")

    npu.while_releasing = fail
    lw.compile(graph_of(lambda x: ops.relu(x @ randoms(4, 4)), x=(2, 4)), backends=["npu"])
    assert (reported, live_blocks, factory.manager.live) == (["the device is gone"] * 2, [1, 1], [])
