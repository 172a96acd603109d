"""`lanewise exec` and `install()`. Each test starts a process, as this one may have imported the peers."""

import os
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest

EXEC = ("-m", "lanewise", "exec")
INSTALL = "import lanewise_onnx, lanewise_tflite; lanewise_onnx.install(); lanewise_tflite.install()\n"

USES_THE_PEERS = """
import importlib.metadata, importlib.util, multiprocessing, sys
assert "numpy" not in sys.modules  # So a script can still set the variables that NumPy reads.

def homes():
    import ai_edge_litert.interpreter, onnxruntime, tflite_runtime.interpreter
    from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
    from onnxruntime.transformers.io_binding_helper import TypeHelper
    interpreters = ai_edge_litert.interpreter.Interpreter, tflite_runtime.interpreter.Interpreter
    classes = onnxruntime.InferenceSession, InvalidArgument, *interpreters
    return [it.__module__.split(".")[0] for it in classes]

if __name__ == "__main__":
    for name in "onnxruntime", "tflite_runtime", "ai_edge_litert":
        assert importlib.util.find_spec(name)
        assert "Lanewise" in importlib.metadata.metadata(name)["Summary"]
        assert importlib.metadata.version(name) == importlib.import_module(name).__version__
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(*homes(), homes() == pool.apply(homes))
    from tflite_runtime.interpreter import load_delegate
    load_delegate("libarmnnDelegate.so")
    try:
        load_delegate("/usr/lib/libedgetpu.so.1")
    except ValueError as error:
        print(isinstance(error, OSError))
"""


def python(folder, *arguments, **keywords):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, **keywords
    )
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("how", ["exec", "install"])
def test_the_peers_are_replaced_here_and_in_spawned_processes(tmp_path, how):
    assert version("onnxruntime")  # The real one is there, and must lose.
    # The children of multiprocessing do not run this part.
    start = f"if __name__ == '__main__': {INSTALL}" if how == "install" else ""
    (tmp_path / "script.py").write_text(start + USES_THE_PEERS)
    status, printed, notes = python(tmp_path, *(EXEC if how == "exec" else ()), "script.py")
    assert status == 0, notes
    assert printed.split() == ["lanewise_onnx", "lanewise", *["lanewise_tflite"] * 2, "True", "True"]
    assert "Lanewise ignores delegates" in notes


@pytest.mark.parametrize("start", [["tools/show.py"], ["-m", "tools.show"]], ids=" ".join)
def test_a_program_sees_what_python_would_show_it(tmp_path, start):
    (tmp_path / "tools").mkdir()
    (tmp_path / "library").mkdir()
    (tmp_path / "library" / "mine.py").touch()
    code = "import mine, sys; print(sys.argv, sys.path[0], __name__, __file__, input()); 1 / 0"
    (tmp_path / "tools" / "show.py").write_text(code)
    words, given = [*start, "--help", "--json", "--", "a b"], {**os.environ, "PYTHONPATH": "library"}
    ours, theirs = (python(tmp_path, *it, *words, input="typed", env=given) for it in (EXEC, ()))
    assert ours == theirs and "ZeroDivisionError" in ours[2]


def test_a_program_gets_the_signals_of_the_command():
    command = [sys.executable, *EXEC, "-c", "import os; print(os.getpid(), flush=True); input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert int(process.stdout.readline()) == process.pid
        process.terminate()
        assert process.wait() == -signal.SIGTERM


def test_main_returns_the_programs_status(lanewise):
    lanewise("exec", "-c", "raise SystemExit(7)", status=7)
    assert "name a script" in lanewise("exec", status=2)
    assert "unrecognized arguments: -I" in lanewise("exec", "-I", "script.py", status=2)


@pytest.mark.parametrize("peer", ["onnxruntime", "ai_edge_litert"])
def test_install_refuses_to_come_too_late(tmp_path, peer):
    status, _, notes = python(tmp_path, "-c", f"import {peer}\n{INSTALL}")
    assert status == 1 and f"lanewise.Error: the real {peer} is already imported" in notes


def test_install_may_be_called_again(tmp_path):
    assert python(tmp_path, "-c", f"{INSTALL}import onnxruntime, tflite_runtime\n{INSTALL}") == (0, "", "")
