"""The `shared` allocator, as installed: other processes see the tensors, and no segment stays behind."""

import subprocess
import sys
from multiprocessing.shared_memory import SharedMemory

import numpy as np
import pytest

import lanewise as lw
import lanewise_shared

X = np.arange(1, 65, dtype=np.float32).reshape(8, 8)
WEIGHTS = np.triu(np.ones((8, 8), np.float32))
READER = """
import sys
from multiprocessing import resource_tracker, shared_memory
resource_tracker.register = lambda *_: None  # The segment is not this process's to remove.
segment = shared_memory.SharedMemory(sys.argv[1])
sys.stdout.buffer.write(segment.buf)
"""
LEAVES_A_MODEL = """
import lanewise_shared, test_shared_memory as test
model = test.compiled("ref")
model(test.X)
session = model.session()
for _ in range(4):
    session(test.X)
print(*test.segment_names())
"""


def compiled(backend):
    graph = lw.Graph()
    hidden = graph.input("x", ("rows", 8)) @ WEIGHTS
    graph.output("y", lw.ops.reduce_sum(hidden, [1], keepdims=False))
    return lw.compile(graph, backends=[backend], memory="shared")


def segment_names():
    return [segment.name for segment in lanewise_shared.ALLOCATOR.segments.values()]


def assert_gone(names):
    assert names
    for name in names:
        with pytest.raises(FileNotFoundError):
            SharedMemory(name)


@pytest.mark.parametrize("backend", ["neon", "ref"])
def test_another_process_reads_a_tensor(backend):
    model = compiled(backend)
    np.testing.assert_array_equal(model(X), (X @ WEIGHTS).sum(axis=1))
    (name,) = segment_names()

    arena = subprocess.check_output([sys.executable, "-c", READER, name])

    assert (X @ WEIGHTS).tobytes() in arena
    del model
    assert_gone([name])


def test_a_program_that_ends_with_a_model_alive_leaves_no_segment(request):
    command = [sys.executable, "-c", LEAVES_A_MODEL]
    result = subprocess.run(command, cwd=request.path.parent, capture_output=True, text=True, check=True)
    assert result.stderr == ""  # Python's resource tracker would warn of a segment that it had to remove.
    assert_gone(result.stdout.split())
