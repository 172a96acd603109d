"""Export the wild files and the language models to ONNX, and judge each file on ONNX Runtime.

python -m scripts.check_exports [NAME ...]

tests/models/test_exported_models.py judges the rest of the corpus, which is quicker.
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from benchmarks import wild_files
from benchmarks.agreement import disagreement
from benchmarks.corpus import fetch
from benchmarks.decoding import token_inputs
from benchmarks.drop_ins import Opened, at_home
from benchmarks.inputs import Array
from benchmarks.unrounded import write_unrounded

import lanewise as lw
import lanewise_onnx

LANGUAGE_MODELS = ("smollm2", "smollm2_q4")
STATEFUL = (
    "keras_lstm_stateful.tflite", "micro_dtln_int8.tflite", "micro_keyword.tflite", "micro_wake_word.tflite",
)  # fmt: skip
"""ONNX has no variables, so these must be refused."""
_PROMPT = (504, 3575, 282, 4649, 314, 7042, 28, 284, 260, 3575, 282, 7158, 314)
_CACHE = np.zeros((1, 3, 0, 64), np.float32)  # SmolLM2's keys or values, before the first token.


def main(names: Sequence[str]) -> int:
    failed = [name for name in names or (*wild_files.FILES, *LANGUAGE_MODELS) if not passes(name)]
    print(f"failed: {', '.join(failed)}" if failed else "all pass")
    return 1 if failed else 0


def passes(name: str) -> bool:
    try:
        share = (
            _logits_error(name) if name in LANGUAGE_MODELS else disagreement(wild_files.find(name), exported)
        )
    except lw.UnsupportedError as error:
        print(f"{name}: refused: {error}", flush=True)
        return name in STATEFUL
    print(f"{name}: the error is {share:.2g} of what its rule allows", flush=True)
    return share <= 1


def exported(path: Path) -> Opened:
    """The export of a file in ONNX Runtime, with the inputs that the file gets at home."""
    session = _session(_checked_export(path))
    names = [it.name for it in session.get_inputs()]
    return Opened(
        lambda arrays: session.run(None, dict(zip(names, arrays, strict=True))), at_home(path).make_inputs
    )


def _logits_error(name: str) -> float:
    """By the rule for floats, against the file without `accuracy_level`, which an export leaves out.

    The rounding that it allows moves the logits by a few percent, and differently in each runtime.
    """
    path = fetch(name) / "model.onnx"
    with tempfile.TemporaryDirectory() as folder:
        write_unrounded(path, unrounded := Path(folder, path.name))
        expected = _logits(_session(unrounded))
    error = np.abs(_logits(_session(_checked_export(path))) - expected).max()
    return float(error / (1e-3 * np.abs(expected).max() + 1e-5))


def _logits(session: onnxruntime.InferenceSession) -> Array:
    names = [it.name for it in session.get_inputs()]
    feed = dict.fromkeys(names, _CACHE) | token_inputs(names, _PROMPT, 0)
    return np.asarray(session.run(["logits"], feed)[0])


def _checked_export(path: Path) -> bytes:
    content = lanewise_onnx.export(lw.load(path))
    onnx.checker.check_model(content, full_check=True)
    return content


def _session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.add_session_config_entry("session.x64quantprecision", "1")  # Or it saturates without VNNI.
    return onnxruntime.InferenceSession(model, options)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
