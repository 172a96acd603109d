"""Limits, files, and living in a process: threads, fork, interrupts and failed allocations."""

import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from core_fakes import FakeBackend, Kernel
from core_graphs import graph_of, network_of, randoms, value

import lanewise as lw
from lanewise import ops
from lanewise.plugin import Builder, operators


def small_cnn(**options):
    def layers(x):
        y = ops.relu(ops.conv(x, randoms(16, 8, 3, 3), pads=(1, 1, 1, 1)))
        return ops.conv(y, randoms(16, 16, 3, 3), pads=(1, 1, 1, 1)) + y

    return lw.compile(graph_of(layers, x=("n", 8, "height", "width")), **options)


@pytest.mark.threaded
@pytest.mark.parametrize(("backend", "calls"), [("neon", 200), ("ref", 20)])
def test_eight_threads_get_exactly_the_answers_that_one_gets(backend, calls):
    inputs = [randoms(1 + index % 2, 8, 3 + index, 24 - index % 7) for index in range(23)]
    expected = list(map(small_cnn(backends=[backend], threads=1), inputs))
    model = small_cnn(backends=[backend], threads=2)

    def work(thread):
        for call in range(calls):
            index = (thread * 5 + call) % len(inputs)
            np.testing.assert_array_equal(model(inputs[index]), expected[index])
            if call % 50 == thread:
                model.release_memory()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def check_in_child(model, x, expected):
    np.testing.assert_array_equal(model(x), expected)
    assert model(x[:, :, :5]).shape == (1, 16, 5, 64)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_process_runs_the_model_even_if_a_thread_was_planning(method):
    model, x = small_cnn(threads=2), randoms(1, 8, 64, 64)
    child = multiprocessing.get_context(method).Process(target=check_in_child, args=(model, x, model(x)))
    holding, done = threading.Event(), threading.Event()

    def plan_slowly():
        with model._executor.planner._lock.held:
            holding.set()
            done.wait()

    threading.Thread(target=plan_slowly).start()
    holding.wait()
    try:
        child.start()
    finally:
        done.set()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize("during", ["prepare", "run"])
def test_an_interrupt_leaves_the_model_usable(install, monkeypatch, during):
    install(FakeBackend("npu"))
    model = lw.compile(graph_of(lambda x: ops.relu(x @ np.eye(2, dtype="f")), x=("n", 2)), backends=["npu"])

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Kernel, during, interrupt)
        model([[1, -1]])
    assert model([[1, -1]]).tolist() == [[1, 0]]


def test_a_failed_allocation_is_an_exception_and_the_model_survives():
    program = """
import resource, numpy as np, lanewise as lw
graph = lw.Graph()
graph.output("y", graph.input("x", ("n", 1)) + graph.input("z", ("m",)))
model = lw.compile(graph, threads=1, limits={"memory_bytes": 2**60})
model([[1]], [2])
resource.setrlimit(resource.RLIMIT_AS, (2**36, 2**36))
try:
    model(np.zeros((2**18, 1), "f"), np.zeros(2**18, "f"))
except lw.BackendError as error:
    print(error, model([[1]], [2]))
"""
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, check=True, text=True
    ).stdout
    assert printed.startswith("out of memory") and printed.endswith("[[3.]]\n")


def test_a_petabyte_is_refused_before_anything_is_allocated():
    with pytest.raises(lw.ModelError, match="past the memory_bytes limit"):
        lw.compile(graph_of(lambda x: ops.expand(x, (2**25, 2**25)), x=(1,)))
    model = lw.compile(graph_of(lambda x: ops.constant_of_shape(x), "int64", x=(2,)))
    for sizes in [2**25, 2**25], [2**62, 2**62]:
        with pytest.raises(lw.ModelError, match="past the memory_bytes limit"):
            model(sizes)


def nested(depth):
    flag = value("bool", ())
    program = Builder().program([flag], [flag])
    for _ in range(depth):
        builder, flag = Builder(), value("bool", (), "flag")
        other = value("bool", ())
        result = builder.add(operators.If(program, Builder().program([other], [other])), flag, flag)
        program = builder.program([flag], [result])
    return network_of(builder, [flag], [result])


@pytest.mark.parametrize(
    ("source", "limit", "needed"),
    [
        (lambda: graph_of(ops.sin, x=(1,) * 17), "rank", 17),
        (lambda: nested(33), "nesting", 33),
        (lambda: graph_of(lambda x: ops.cos(ops.sin(x)), x=(1,)), "nodes", 2),
        (lambda: graph_of(ops.sin, x=(100,)), "memory_bytes", 400),
    ],
)
def test_a_limit_refuses_one_past_it_and_can_be_raised(source, limit, needed):
    with pytest.raises(lw.ModelError, match=f"past the {limit} limit.*limits="):
        lw.compile(source(), backends=["ref"], limits={limit: needed - 1})
    assert lw.compile(source(), backends=["ref"], limits={limit: needed}).outputs


def test_a_constant_past_the_folding_limit_is_computed_when_the_model_runs():
    graph = lw.Graph()
    graph.output("y", ops.expand(graph.constant(np.float32([3])), (100,)))
    for allowed, nodes in (400, 0), (399, 1):
        model = lw.compile(graph, limits={"folding_bytes": allowed})
        assert len(model.profile({}, runs=1).kernels) == 1
        assert [it.op for it in model.profile({}, runs=1).kernels].count("Expand") == nodes
        assert model().tolist() == [3] * 100


def test_a_chain_of_fifty_thousand_nodes_compiles():
    def chain(x):
        for _ in range(25_000):
            x = ops.abs(ops.neg(x))
        return x

    assert lw.compile(graph_of(chain, x=(2,)))([-1, 2]).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("missing.onnx", None, "cannot open .*missing.onnx.*No such file"),
        ("empty.onnx", b"", "is empty"),
        ("notes.txt", b"Dear reader", "not a model in a format"),
        ("pointer.onnx", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (".", None, "not a regular file"),
    ],
)
def test_a_file_that_is_no_model_is_named(tmp_path, name, contents, message):
    if contents is not None:
        (tmp_path / name).write_bytes(contents)
    with pytest.raises(lw.ModelError, match=message):
        lw.load(tmp_path / name)


def test_a_missing_importer_names_its_package(tmp_path, monkeypatch):
    monkeypatch.setattr("lanewise._discovery.formats", lambda: iter(()))
    (tmp_path / "NET.TFLITE").write_bytes(b"\0\0\0\0TFL3")
    with pytest.raises(lw.UnsupportedError, match="install lanewise-tflite"):
        lw.load(tmp_path / "NET.TFLITE")
