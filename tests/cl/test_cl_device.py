"""Starting fast, sharing a graph with other backends, and doing without a device."""

import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pytest
from cl_checks import agree, normal, whole

import lanewise as lw
from lanewise import ops
from lanewise_cl import _programs

COUNT_BUILDS = """
import logging, sys, numpy as np, lanewise as lw
logging.basicConfig(level=logging.INFO, stream=sys.stdout)
print(lw.compile(sys.argv[1], backends=["cl"])(np.ones((1, 3, 224, 224), "f")).argmax())
"""


def python(*arguments, **environment):
    command, environment = [sys.executable, *map(str, arguments)], os.environ | environment
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


def test_a_second_start_builds_nothing_and_a_damaged_cache_costs_only_time(corpus, tmp_path):
    def start():
        caches = {"LANEWISE_CACHE": str(tmp_path), "POCL_KERNEL_CACHE": "0", "PYOPENCL_NO_CACHE": "1"}
        printed = python("-c", COUNT_BUILDS, corpus / "mobilenetv2.onnx", **caches)
        return printed.count("from source"), printed.split()[-1]

    builds, answer = start()
    assert 0 < builds <= 20
    assert start() == (0, answer)
    program = next(tmp_path.glob("cl/*.bin"))
    program.write_bytes(program.read_bytes()[:-9])
    assert start() == (1, answer)


def test_a_cache_that_cannot_be_written_is_no_failure(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LANEWISE_CACHE", str(tmp_path / "file"))
    assert agree(lambda x: ops.floor(ops.abs(ops.ceil(x))), normal(9))


def test_a_graph_crosses_twice_around_an_operator_that_the_device_refuses(gpu_kind):
    def sandwich(x):
        return ops.relu(ops.cumsum(x @ weights, 1) @ weights)

    x, weights = whole(5, 8), whole(8, 8)
    model = lw.jit(sandwich, backends=["cl", "neon"]).compile(x)
    np.testing.assert_array_equal(model(x), np.maximum(np.cumsum(x @ weights, 1) @ weights, 0))
    assert [(edge.source, edge.target) for edge in model.explain().edges] == [("cl", "neon"), ("neon", "cl")]


def test_without_a_platform_the_reason_is_given_and_the_rest_works(tmp_path):
    program = """
import pyopencl, lanewise as lw
pyopencl.get_platforms = lambda: []
print(*(it.reason for it in lw.backends() if not it.available), lw.ops.neg([1.0]))
"""
    assert python("-c", program).endswith("pocl-opencl-icd runs OpenCL on the CPU [-1.]\n")


def test_no_writable_home_is_needed(tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("LANEWISE_CACHE")
    program = "import pyopencl, lanewise as lw; print(lw.jit(lw.ops.neg, backends=['cl'])([1.0]))"
    assert python("-c", program, HOME="/dev/null/home", POCL_CACHE_DIR=str(tmp_path)) == "[-1.]\n"


def test_an_unknown_device_lists_those_that_there_are():
    with pytest.raises(lw.InputError, match=r"no OpenCL device is 'Abacus'.* 0: "):
        lw.jit(ops.neg, backends=["cl"], options={"cl": {"device": "Abacus"}})(normal(2))


def test_a_failed_build_is_reported_in_the_drivers_words(monkeypatch):
    monkeypatch.setattr(_programs, "_source_of", lambda launch: "kernel void broken() { no_such_thing = 1; }")
    with pytest.raises(lw.BackendError, match="no_such_thing"):
        lw.jit(lambda x: ops.ceil(ops.abs(ops.floor(ops.neg(x)))), backends=["cl"])(normal(2))


def expect_refusal(model):
    with pytest.raises(lw.BackendError, match="forked"):
        model([1, 2])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_a_clear_error():
    model = lw.jit(ops.neg, backends=["cl"]).compile(normal(2))
    model([1, 2])
    child = multiprocessing.get_context("fork").Process(target=expect_refusal, args=(model,))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
