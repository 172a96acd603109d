"""`RunOptions.terminate`, beside ONNX Runtime's."""

import queue
import threading

import numpy as np
import onnxruntime
import pytest
from loop_models import counted, model_of

import lanewise_onnx

# It turns a million times for each row after the first.
MODEL = model_of(
    "rest = Sub(steps, n1) million = Constant <value_int = 1000000> () trips = Mul(rest, million)"
    + counted("product = MatMul(h, w) h1 = Tanh(product)", trips="trips")
)
QUICK, SLOW = {"x": np.ones((1, 4), np.float32)}, {"x": np.ones((2, 4), np.float32)}


def run(session, feed, options):
    return session.run(None, feed, options)


def run_async(session, feed, options):
    answers = queue.Queue()
    session.run_async(None, feed, lambda outputs, _, error: answers.put((outputs, error)), None, options)
    outputs, error = answers.get(timeout=100)
    if error:
        raise RuntimeError(error)
    return outputs


def run_with_iobinding(session, feed, options):
    binding = session.io_binding()
    binding.bind_cpu_input("x", feed["x"])
    binding.bind_output("y")
    session.run_with_iobinding(binding, options)
    return binding.copy_outputs_to_cpu()


@pytest.mark.parametrize(
    ("runtime", "call"),
    [(onnxruntime, run), *((lanewise_onnx, it) for it in (run, run_async, run_with_iobinding))],
)
def test_terminate_stops_runs_until_it_is_cleared(runtime, call):
    session, options = runtime.InferenceSession(MODEL), runtime.RunOptions()
    expected = call(session, QUICK, options)

    threading.Timer(0.02, setattr, (options, "terminate", True)).start()
    with pytest.raises(Exception, match="terminate flag being set"):
        while True:  # The timer may be late.
            call(session, SLOW, options)
    with pytest.raises(Exception, match="terminate flag being set"):
        call(session, QUICK, options)

    options.terminate = False
    np.testing.assert_array_equal(call(session, QUICK, options), expected)
