"""The thread pool, and what a run leaves of the process's state."""

import ctypes
import gc
import platform
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops, vision

RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.standard_normal((32, 32, 3, 3), np.float32)
X = RANDOM.standard_normal((1, 32, 40, 40), np.float32)


def layers(x):
    y = ops.relu(ops.conv(x, WEIGHTS, pads=(1, 1, 1, 1)))
    return ops.softmax(ops.conv(y, WEIGHTS[:, :1], group=32) @ WEIGHTS.reshape(-1)[: 38 * 64].reshape(38, 64))


def blur(image):
    return vision.dilate(vision.gaussian(image, 5), 3)


@pytest.mark.threaded
@pytest.mark.emulated
def test_models_that_compete_for_the_pool_get_what_one_thread_gets():
    cases = [(layers, X), (blur, RANDOM.integers(0, 256, (400, 600), np.uint8))] * 2
    expected = [lw.jit(function, threads=1)(x) for function, x in cases]

    def work(index):
        function, x = cases[index]
        model = lw.jit(function, threads=2 + index).compile(x)
        for _ in range(5):
            np.testing.assert_array_equal(model(x), expected[index])

    with ThreadPoolExecutor(len(cases)) as pool:
        list(pool.map(work, range(len(cases))))


@pytest.mark.emulated
def test_the_floating_point_environment_is_left_as_found():
    libm = ctypes.CDLL("libm.so.6")
    model = lw.jit(layers, threads=2).compile(X)
    upward = 0x800 if platform.machine() == "x86_64" else 0x400000  # Both kinds of Arm agree.
    assert libm.fesetround(upward) == 0
    try:
        model(X)
        rounding = libm.fegetround()
    finally:
        libm.fesetround(0)
    assert rounding == upward
    assert np.float32(1e-38) / np.float32(100) > 0  # Subnormal results are not flushed.


def test_a_dropped_model_is_freed():
    model = lw.jit(layers, threads=2).compile(X)
    model(X)
    arenas = weakref.ref(model._executor.arenas.idle[0])
    del model
    gc.collect()
    assert arenas() is None


def test_a_process_may_exit_while_a_thread_runs_a_model():
    program = """
import threading, numpy as np, lanewise as lw
x = np.ones((300, 300), "f")
model, started = lw.jit(lambda x: x @ x, threads=2).compile(x), threading.Event()
def forever():
    while True:
        model(x), started.set()
threading.Thread(target=forever, daemon=True).start()
started.wait()
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, b"")
