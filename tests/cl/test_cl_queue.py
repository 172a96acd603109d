"""Queued work never outlives the host memory that it uses, however a run ends."""

import signal
import threading
import time

import numpy as np
import pyopencl as cl
import pytest
from cl_checks import anywhere, whole

import lanewise as lw
from lanewise import vision
from lanewise_cl import _transfers
from lanewise_cl._memory import SharedHandle

COMPLETE = cl.command_execution_status.COMPLETE
HELD_SECONDS = 0.3  # Only a run that fails to wait depends on this, and then it ends far sooner.


def press_ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.fixture(autouse=True)
def ctrl_c_interrupts():
    """A shell's background jobs start with the signal ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


class BusyDevice:
    """Holds kernels back for a while from the first launch on, as a GPU with other work does."""

    def __init__(self):
        self.enqueue, self.events = cl.enqueue_nd_range_kernel, []
        self.after_launch = self.while_held = lambda: None

    def launch(self, queue, *arguments):
        if not self.events:
            self.queue, gate = queue, cl.UserEvent(queue.context)
            cl.enqueue_barrier(queue, wait_for=[gate])
            self.holder = threading.Thread(target=self.hold, args=[gate])
            self.holder.start()
        self.events.append(self.enqueue(queue, *arguments))
        self.after_launch()
        return self.events[-1]

    def hold(self, gate):
        time.sleep(HELD_SECONDS / 2)
        self.while_held()
        time.sleep(HELD_SECONDS / 2)
        gate.set_status(COMPLETE)

    def assert_idle(self):
        """Called while the test still holds the memory, so that a failure is no crash."""
        statuses = {event.command_execution_status for event in self.events}
        self.holder.join()
        self.queue.finish()
        assert statuses == {COMPLETE}


@pytest.fixture
def device(monkeypatch, pose_as):
    pose_as("mobile")
    busy = BusyDevice()
    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", busy.launch)
    return busy


def blur(image, border="replicate"):
    function = lw.jit(lambda x: vision.box(vision.box(x, 3), 5, border=border), backends=["cl"])
    return function.compile(image)


@pytest.mark.parametrize("twice", [False, True], ids=["once", "again during the wait"])
def test_ctrl_c_leaves_no_kernel_queued(device, twice):
    model = blur(image := anywhere(np.uint8, 20, 30))
    device.after_launch = press_ctrl_c
    if twice:
        device.while_held = press_ctrl_c
    with pytest.raises(KeyboardInterrupt) as caught:
        model(image)
    device.while_held = device.after_launch = lambda: None
    device.assert_idle()
    assert isinstance(caught.value.__context__, KeyboardInterrupt) == twice
    np.testing.assert_array_equal(model(image), vision.box(vision.box(image, 3), 5))


def fail(*arguments):
    raise cl.RuntimeError("out of resources")


def test_a_launch_that_fails_leaves_no_kernel_queued(device):
    model = blur(image := anywhere(np.uint8, 20, 30))
    device.after_launch = fail
    with pytest.raises(lw.BackendError, match="out of resources"):
        model(image)
    device.assert_idle()


def test_a_later_step_that_fails_leaves_no_kernel_queued(device, monkeypatch):
    # Misaligned arrays are copied, so no kernel touches the caller's memory.
    image, out = (anywhere(np.uint8, 601)[1:].reshape(20, 30) for _ in range(2))
    model = blur(image)
    monkeypatch.setattr(SharedHandle, "read", fail)
    with pytest.raises(cl.RuntimeError):
        model.run({model.inputs[0].name: image}, out={model.outputs[0].name: out})
    device.assert_idle()


def test_a_model_with_an_empty_output_can_be_dropped_at_once(device):
    image = anywhere(np.uint8, 121)[1:].reshape(4, 30)
    model = blur(image, "valid")
    assert model(image).size == 0
    device.assert_idle()


def test_ctrl_c_while_tuning_leaves_no_kernel_queued(device, monkeypatch, tmp_path):
    monkeypatch.setenv("LANEWISE_CACHE", str(tmp_path))
    weights, device.after_launch = whole(8, 8), press_ctrl_c
    with pytest.raises(KeyboardInterrupt) as caught:
        lw.jit(lambda x: x @ weights, backends=["cl"], options={"cl": {"tune": True}})(whole(8, 8))
    device.assert_idle()
    assert "time_launches" in [entry.name for entry in caught.traceback]


def test_a_staged_copy_has_stopped_when_ctrl_c_twice_ends_it():
    started, ended = [], []

    def copy(index):
        started.append(index)
        for _ in range(2):
            time.sleep(HELD_SECONDS / 3)
            if index == 0 and not ended:
                press_ctrl_c()
        time.sleep(HELD_SECONDS / 3)
        ended.append(index)

    transfers = _transfers.Transfers(None, threads=2)
    with pytest.raises(KeyboardInterrupt), transfers._copies() as copies:
        copies += (transfers._pool.submit(copy, index) for index in range(8))
    ended_in_time = sorted(ended)
    transfers._pool.shutdown()
    assert ended_in_time == sorted(started)


def test_an_array_larger_than_the_pinned_memory_arrives_whole(pose_as):
    pose_as("discrete")
    x = anywhere(np.int32, _transfers._PINNED_BYTES // 4 + 700_001)
    np.testing.assert_array_equal(lw.jit(lw.ops.neg, backends=["cl"], threads=2)(x), -x)
