"""Arenas in memory that a plugin supplies."""

import mmap
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from core_fakes import FakeBackend, Manager
from core_graphs import assert_agrees, graph_of, randoms

import lanewise as lw
from lanewise import ops, plugin

EXAMPLE = Path(__file__).parents[2] / "plugins/example_backend"
WEIGHTS = randoms(8, 8)
GRAPH = graph_of(lambda x: ops.softmax(x @ WEIGHTS) @ WEIGHTS, x=("rows", 8))


class Mapped(plugin.Allocator):
    id = "mapped"

    def __init__(self):
        self.live = []

    def acquire(self, size_bytes):
        self.live.append(mmap.mmap(-1, size_bytes))
        return self.live[-1]

    def release(self, block):
        self.live.remove(block)
        block.close()


class Giving(plugin.Allocator):
    def __init__(self, make):
        self.make, self.released = make, 0

    def acquire(self, size_bytes):
        return self.make(size_bytes)

    def release(self, block):
        self.released += 1


def listing(owner, answer):
    owner.lanewise_memory_managers = plugin.hookimpl(lambda device: answer())
    return owner


def no_backend(id):
    return SimpleNamespace(id=id, LANEWISE_API=1)


@pytest.mark.parametrize("owner", ["a plugin", "the model's backend", "another backend"])
def test_a_listed_allocator_serves_only_models_that_choose_it(install, owner):
    allocator, backends = Mapped(), ["npu"] if owner == "the model's backend" else None
    install(listing(no_backend("broken"), lambda: 1 / 0))
    install(listing(no_backend("memory") if owner == "a plugin" else FakeBackend("npu"), lambda: [allocator]))
    plain, model = (lw.compile(GRAPH, backends=backends, memory=it) for it in (None, "mapped"))

    plain(randoms(4, 8))
    assert allocator.live == []
    assert_agrees(model, GRAPH, randoms(4, 8))
    assert len(allocator.live) == 1 and any(allocator.live[0][:])
    with pytest.raises(lw.BackendError, match=r"'maped'; installed: .*mapped.*broken: division by zero"):
        lw.compile(GRAPH, backends=backends, memory="maped")


def test_blocks_go_back_when_they_are_outgrown_released_or_dropped():
    allocator = Mapped()
    model = lw.compile(GRAPH, memory=allocator)
    for rows in (2, 2000):
        assert_agrees(model, GRAPH, randoms(rows, 8))
        assert [len(block) >= rows * 32 for block in allocator.live] == [True]
    model.release_memory()
    assert allocator.live == []

    pickle.loads(pickle.dumps(model))(randoms(2, 8))
    assert allocator.live == []

    session = model.session()
    for _ in range(4):
        session(randoms(2, 8))
    assert allocator.live
    del model, session
    assert allocator.live == []


def test_jit_takes_an_allocator():
    allocator = Mapped()
    function = lw.jit(lambda x: ops.softmax(x @ WEIGHTS), memory=allocator)
    function(randoms(4, 8))
    assert len(allocator.live) == 1


def aligned(size_bytes):
    return plugin.aligned_empty(size_bytes, np.uint8)


@pytest.mark.parametrize(
    ("make", "cause", "released"),
    [
        (lambda size: 1 / 0, r"failed to give [\d,]+ bytes: ZeroDivisionError", 0),
        (lambda size: None, "is no buffer.*NoneType", 0),
        (lambda size: 0x1000, "is no buffer.*int", 1),
        (lambda size: aligned(size - 1), "is too small", 1),
        (lambda size: aligned(size + 16)[16:], "is not aligned to 64 bytes", 1),
        (lambda size: aligned(2 * size)[::2], "is not contiguous", 1),
        (lambda size: mmap.mmap(-1, size, access=mmap.ACCESS_READ), "is read-only", 1),
    ],
)
def test_a_bad_block_is_an_error_that_the_model_survives(make, cause, released):
    allocator = Giving(make)
    model = lw.compile(GRAPH, memory=allocator)
    with pytest.raises(lw.BackendError, match=f"allocator 'Giving' .*{cause}"):
        model(randoms(4, 8))
    assert allocator.released == released
    allocator.make = aligned
    assert_agrees(model, GRAPH, randoms(4, 8))


def test_a_block_that_is_given_twice_is_an_error():
    block = aligned(1 << 20)
    first, second = (lw.compile(GRAPH, memory=Giving(lambda size: block)) for _ in range(2))
    first(randoms(4, 8))
    with pytest.raises(lw.BackendError, match="still in use"):
        second(randoms(4, 8))


def test_memory_must_be_a_name_or_an_allocator():
    with pytest.raises(lw.InputError, match="memory must be an allocator's name, or an Allocator"):
        lw.compile(GRAPH, memory=Mapped)


def test_a_backends_other_managers_acquire_and_release_with_the_arenas(install):
    manager = Manager()
    install(listing(FakeBackend("npu"), lambda: [manager]))
    model = lw.compile(GRAPH, backends=["npu"], memory=Mapped())
    assert_agrees(model, GRAPH, randoms(4, 8))
    assert len(manager.live) == 1
    del model
    assert manager.live == []


def exit_code_of_child(check):
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows does not fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_neither_uses_nor_releases_its_parents_blocks():
    allocator = Mapped()  # An anonymous map is shared with children.
    model = lw.compile(GRAPH, memory=allocator, threads=1)
    session = model.session()
    for run in (*[session] * 4, model):
        run(randoms(4, 8))
    blocks = list(allocator.live)
    before = [block[:] for block in blocks]

    def runs_elsewhere():
        x = randoms(4, 8, seed=1)
        return np.array_equal(model(x), session(x)) and not any(block.closed for block in blocks)

    assert exit_code_of_child(runs_elsewhere) == 0
    assert len(blocks) == 2 and [block[:] for block in blocks] == before


def test_the_example_plugin_passes_its_tests(tmp_path):
    for file in "src/lanewise_shared.py", "test_shared_memory.py":
        shutil.copy(EXAMPLE / file, tmp_path)
    (info := tmp_path / "example-1.dist-info").mkdir()
    (info / "entry_points.txt").write_text("[lanewise]\nshared = lanewise_shared\n")
    command = [sys.executable, "-m", "pytest", "-q"]
    settings = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
