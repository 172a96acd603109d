"""Estimates for the NEON kernels on any machine: a pipeline model's cycles, and instructions under qemu.

Needs what scripts/emulate.py does, and Debian's llvm-19. Neither figure is a time on Arm hardware.
"""

import itertools
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from scripts import emulate

from benchmarks.corpus import fetch
from benchmarks.report import table
from benchmarks.timing import Options
from lanewise_neon._microkernels import MICROKERNELS, Microkernel

_CORES = {  # With their features.
    "cortex-a53": {"neon"},
    "cortex-a55": {"neon", "dot", "fp16"},
    "cortex-a72": {"neon"},
    "neoverse-n1": {"neon", "dot", "fp16"},
    "neoverse-v1": {"neon", "dot", "fp16", "i8mm"},
}
_MULTIPLIES = ("fmla", "smlal", "sdot", "smmla")
_ITERATIONS = 200
_FOUR_BITS = "4-bit products.onnx"
_MODELS = (
    "tiny_resnet8_f32.tflite",
    "tiny_vww_int8.tflite",
    "face_detection.tflite",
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


def _loops() -> Iterator[tuple[str, Microkernel, str]]:
    """The title of each hot loop, the row of the table that it is compiled with, and its source."""
    rows = {(row.format, row.name): row for row in reversed(MICROKERNELS) if row.vec == "neon"}
    for row in sorted(rows.values(), key=lambda row: row.format):
        yield f"{row.format} tile, {row.name}", row, f"micro/{row.source}"
    yield "f32 depthwise, neon", rows["f32", "neon"], "kernels/conv/depthwise.c"
    yield "i8 depthwise, neon-dot", rows["i8", "neon-dot"], "kernels/conv/depthwise_i8.c"


def _innermost_loops(file: Path) -> Iterator[list[str]]:
    listing = subprocess.check_output(["llvm-objdump-19", "-d", "--no-show-raw-insn", file], text=True)
    code = {int(at, 16): text.strip() for at, text in re.findall(r"^ +([0-9a-f]+):([^/\n]+)", listing, re.M)}
    branches = {
        at: int(target[1], 16) for at, text in code.items() if (target := re.search(r"0x(\w+) <", text))
    }
    for end, start in branches.items():
        if start < end and not any(start <= at < end for at in branches):
            yield [code[at] for at in range(start, end, 4)] + [re.sub(r"0x\w+ <.*", ".", code[end])]


def _cycles(body: list[str], core: str) -> float:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={_ITERATIONS}"]
    report = subprocess.check_output(command, input="\n".join(body), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / _ITERATIONS


def _loop_row(title: str, row: Microkernel, source: str) -> list[object]:
    """The figures for the innermost loop of `source` that has the most multiplications."""

    def multiplies(body: list[str]) -> list[str]:
        return [line for line in body if line.startswith(_MULTIPLIES)]

    (file,) = emulate.BUILD.glob(f"objects/**/{row.format}_{row.suffix}.dir/{source}.o")
    body = max(_innermost_loops(file), key=lambda body: len(multiplies(body)))
    # The limit is the same multiplications alone, with enough sums that none waits for another.
    independent = [re.sub(r"v\d+", "v0", line) for line in multiplies(body)]
    independent = [line.replace("v0", f"v{1 + at % 30}", 1) for at, line in enumerate(independent * 30)]
    cells: list[object] = []
    for core, features in _CORES.items():
        if row.needs <= features:
            cycles, limit = _cycles(body, core), _cycles(independent, core) / 30
            cells.append(f"{cycles:.0f} ({limit / cycles:.0%})")
        else:
            cells.append(None)
    spills = sum(bool(re.search(r"\b[qd]\d+, \[sp", line)) for line in body)
    return [title, len(body), len(multiplies(body)), spills, *cells]


def pipelines(options: Options) -> str:
    emulate.prepare()
    return table(
        ["loop", "instructions", "multiplies", "spills", *_CORES], (_loop_row(*loop) for loop in _loops())
    )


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


def instructions(options: Options) -> str:
    emulate.prepare(["ai-edge-litert", "onnxruntime"])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        plugin, source = Path(folder, "instructions.so"), Path(__file__).with_name("instructions.c")
        subprocess.run(
            ["cc", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", source, "-o", plugin], check=True
        )
        for model in options.models or _MODELS:
            file = _write_four_bit_products(Path(folder, model)) if model == _FOUR_BITS else fetch(model)
            ours, peer = (_millions(file, runtime, plugin) for runtime in ("float32", "peer"))
            fp16 = None if "int8" in model or model == _FOUR_BITS else _millions(file, "float16", plugin)
            rows.append([model, ours, peer, ours / peer, fp16])
    return table(["millions of instructions", "Lanewise", "peer", "our share", "Lanewise, float16"], rows)
