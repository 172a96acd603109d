"""Recurrent networks that were exported as loops, and streaming models, through the drop-in classes."""

import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.corpus import SHARED, fetch
from benchmarks.report import machine, table
from benchmarks.timing import Options, race

Run = Callable[[], list[NDArray[Any]]]

_FROM_KERAS = ("keras_gru_stack_128.tflite", "keras_lstm_seq_100.tflite", "keras_lstm_stateful.tflite")
_FROM_PACKAGES = ("nakdimon.onnx", "micro_wake_word.tflite", "open_wake_word.tflite")
_LETTERS = 80  # For nakdimon, which adds the vowels to Hebrew text.


def _interpreted(interpreter_class: Any, path: Path) -> Run:
    interpreter = interpreter_class(model_path=str(path), num_threads=1)
    interpreter.allocate_tensors()
    generator, inputs = np.random.default_rng(0), {}
    for it in interpreter.get_input_details():
        spread = 40 if np.issubdtype(it["dtype"], np.integer) else 0.2
        inputs[it["index"]] = generator.uniform(-spread, spread, it["shape"]).astype(it["dtype"])
    outputs = [it["index"] for it in interpreter.get_output_details()]

    def run() -> list[NDArray[Any]]:
        for index, array in inputs.items():
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return run


def _in_session(module: Any, path: Path) -> Run:
    options = module.SessionOptions()
    options.intra_op_num_threads = 1
    session = module.InferenceSession(str(path), options)
    letters = np.random.default_rng(0).integers(1, 12, (1, _LETTERS)).astype(np.float32)
    feeds = {session.get_inputs()[0].name: letters}
    return lambda: session.run(None, feeds)


def _ours_and_home(path: Path) -> tuple[Run, Run]:
    if path.suffix == ".onnx":
        import onnxruntime

        import lanewise_onnx

        return _in_session(lanewise_onnx, path), _in_session(onnxruntime, path)
    from ai_edge_litert.interpreter import Interpreter as HomeInterpreter

    from lanewise_tflite.interpreter import Interpreter

    return _interpreted(Interpreter, path), _interpreted(HomeInterpreter, path)


def _check_agreement(name: str, ours: Run, home: Run) -> None:
    for _ in range(3):  # Some of the models keep state.
        for actual, expected in zip(ours(), home(), strict=True):
            allowed = 1e-3 * np.abs(expected).max() if expected.dtype.kind == "f" else 1
            if not np.abs(actual.astype(np.float64) - expected).max() <= allowed:
                raise RuntimeError(f"Lanewise's output for {name} differs from the home runtime's")


def _paths(options: Options) -> list[Path]:
    paths = []
    for name in (*_FROM_KERAS, *_FROM_PACKAGES):
        if options.models and Path(name).stem not in options.models:
            continue
        path = SHARED / "models" / "wild" / name if name in _FROM_KERAS else fetch(name)
        if path.exists():
            paths.append(path)
        else:
            options.left_out[path.stem] = "only the shared folder has the Keras files"
    return paths


def measure(options: Options) -> str:
    rows: list[list[object]] = []
    speed_ups = []
    for path in _paths(options):
        ours, home = _ours_and_home(path)
        _check_agreement(path.stem, ours, home)
        seconds = race({"ours": ours, "home": home}, quick=options.quick)
        speed_ups.append(seconds["home"] / seconds["ours"])
        rows.append([path.stem, 1e6 * seconds["ours"], 1e6 * seconds["home"], speed_ups[-1]])
    rows.append(["**geometric mean**", None, None, statistics.geometric_mean(speed_ups)])
    header = ["microseconds a call", "Lanewise", "home runtime", "speed-up"]
    return f"{table(header, rows)}\n\n{machine('onnxruntime', 'ai-edge-litert')}"
