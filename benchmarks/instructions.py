"""Counts the instructions of a run under qemu, beside the peers'. They are no time on Arm hardware.

Needs what scripts/emulate.py does.
"""

import itertools
import os
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from scripts import emulate

from benchmarks.corpus import fetch
from benchmarks.report import table
from benchmarks.timing import Options

_FOUR_BITS = "4-bit products.onnx"
_MODELS = (
    "tiny_resnet8_f32.tflite",
    "tiny_vww_int8.tflite",
    "face_detection.tflite",
    "mobilenet_v2_int8.tflite",
    "mobilenetv2.onnx",
    "resnet50.onnx",
    _FOUR_BITS,
)

_COUNT = """
import os, sys, numpy as np, lanewise as lw
path, runtime = sys.argv[1:]
(info,) = lw.load(path).inputs
x = np.ones([size if isinstance(size, int) else 1 for size in info.shape], info.dtype)
if runtime != "peer":
    model = lw.compile(path, threads=1, precision=runtime)
    run = lambda: model(x)
elif path.endswith(".onnx"):
    import onnxruntime
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    run = lambda: session.run(None, {info.name: x})
else:
    from ai_edge_litert.interpreter import Interpreter
    peer = Interpreter(path, num_threads=1)
    peer.allocate_tensors()
    given, wanted = peer.get_input_details()[0]["index"], [it["index"] for it in peer.get_output_details()]
    run = lambda: (peer.set_tensor(given, x), peer.invoke(), [peer.get_tensor(it) for it in wanted])
run(), os.getppid(), run(), os.getppid()
"""


def _write_four_bit_products(path: Path) -> Path:
    """A chain of MatMulNBits, with the widths of a small language model."""
    random, widths = np.random.default_rng(0), [576, *[576, 576, 1536, 576] * 10]
    nodes, constants = [], {}
    for at, (depth, columns) in enumerate(itertools.pairwise(widths)):
        constants[f"w{at}"] = random.integers(0, 256, (columns, depth // 32, 16), np.uint8)
        constants[f"s{at}"] = random.standard_normal((columns, depth // 32), np.float32) / (5 * depth**0.5)
        sizes = {"K": depth, "N": columns, "bits": 4, "block_size": 32, "accuracy_level": 4}
        inputs = [f"x{at}", f"w{at}", f"s{at}"]
        nodes.append(helper.make_node("MatMulNBits", inputs, [f"x{at + 1}"], domain="com.microsoft", **sizes))
    x, y = (helper.make_tensor_value_info(f"x{at}", TensorProto.FLOAT, [1, 576]) for at in (0, len(nodes)))
    tensors = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "products", [x], [y], tensors)
    path.write_bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())
    return path


def _millions(model: Path, runtime: str, plugin: Path) -> float:
    environment = emulate.environment("cortex-a76") | {
        "QEMU_PLUGIN": str(plugin),
        "ORT_DISABLE_TELEMETRY": "1",
    }
    command = [str(emulate.PYTHON), "-c", _COUNT, str(model), runtime]
    printed = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
    return int(re.findall(r"^executed (\d+)", printed, re.M)[-1]) / 1e6


def measure(options: Options) -> str:
    emulate.prepare(["ai-edge-litert", "onnxruntime"])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        plugin, source = Path(folder, "instructions.so"), Path(__file__).with_name("instructions.c")
        subprocess.run(
            ["cc", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", source, "-o", plugin], check=True
        )
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            counts = {}
            for model in options.models or _MODELS:
                file = _write_four_bit_products(Path(folder, model)) if model == _FOUR_BITS else fetch(model)
                is_float = "int8" not in model and model != _FOUR_BITS
                runtimes = ("float32", "peer", "float16") if is_float else ("float32", "peer")
                counts[model] = [pool.submit(_millions, file, runtime, plugin) for runtime in runtimes]
    for model, futures in counts.items():
        ours, peer, *fp16 = (future.result() for future in futures)
        rows.append([model, ours, peer, ours / peer, fp16[0] if fp16 else None])
    return table(["millions of instructions", "Lanewise", "peer", "our share", "Lanewise, float16"], rows)
