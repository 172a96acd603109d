import subprocess
import sys

import numpy as np

import lanewise as lw


def test_the_memory_of_many_outputs_is_used_again_only_once_no_view_of_it_is_left():
    graph = lw.Graph()
    x = graph.input("x", ("length", 1024))
    for at in range(6):
        graph.output(f"y{at}", x + (at + 1))
    model, zeros = lw.compile(graph), np.zeros((64, 1024), np.float32)
    first = model.run({"x": zeros})
    addresses, kept = [it.ctypes.data for it in first.values()], first["y0"][3:, ::2].T
    del first
    second = model.run({"x": zeros[:60] + 10})
    assert [it.ctypes.data in addresses for it in second.values()] == [False] + [True] * 5
    assert (kept == 1).all() and (second["y5"] == 16).all() and second["y5"].flags.writeable


AT_EXIT = """
import atexit
atexit.register(lambda: (model(zeros + 10), print(kept[0].max())))  # It runs after those registered later.
import numpy as np, lanewise as lw
graph = lw.Graph()
x = graph.input("x", (20_000,))
for at in range(6):
    graph.output(f"y{at}", x + (at + 1))
model, zeros = lw.compile(graph), np.zeros(20_000, np.float32)
kept = model(zeros)
"""


def test_outputs_stay_the_callers_while_the_interpreter_exits():
    assert subprocess.check_output([sys.executable, "-c", AT_EXIT], text=True) == "1.0\n"
