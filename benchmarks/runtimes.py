"""Each runtime at its best settings, behind one interface: NumPy in and NumPy out."""

import importlib
import importlib.util
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from benchmarks.timing import in_fresh_process
from benchmarks.workloads import Workload

Run: TypeAlias = Callable[[Mapping[str, NDArray[Any]]], Sequence[NDArray[Any]]]


class Runtime(NamedTuple):
    title: str
    distribution: str
    modules: tuple[str, ...]  # Imported before start-up is timed.
    takes: Callable[[Workload], bool]
    load: Callable[[Workload, int], Run]

    @property
    def is_installed(self) -> bool:
        return importlib.util.find_spec(self.modules[0].partition(".")[0]) is not None

    def import_modules(self) -> None:
        for module in self.modules:
            importlib.import_module(module)


def _lanewise(work: Workload, threads: int) -> Run:
    import lanewise as lw

    run = lw.compile(work.path, threads=threads, shapes=work.static_shapes or None).run
    return lambda inputs: list(run(inputs).values())


def _onnxruntime(work: Workload, threads: int) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    for name, size in work.dims.items():
        options.add_free_dimension_override_by_name(name, size)
    session = onnxruntime.InferenceSession(work.path, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)


def _openvino(work: Workload, threads: int) -> Run:
    import openvino

    core = openvino.Core()
    model = core.read_model(work.path)
    if work.static_shapes:
        model.reshape({name: list(shape) for name, shape in work.static_shapes.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # Otherwise it may use fewer threads than the others.
        "INFERENCE_PRECISION_HINT": "f32",  # Otherwise it picks bf16 or f16 unasked.
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()


def _litert(work: Workload, threads: int) -> Run:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(work.path), num_threads=threads)
    interpreter.allocate_tensors()
    indices = {tensor["name"]: tensor["index"] for tensor in interpreter.get_input_details()}
    outputs = [tensor["index"] for tensor in interpreter.get_output_details()]

    def run(inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        for name, array in inputs.items():
            interpreter.set_tensor(indices[name], array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return run


def _convert_for_mnn(source: str, target: str) -> None:
    import _tools  # MNN's `mnnconvert` command wraps this, and also installs a logging SDK.

    kind = source.rpartition(".")[2].upper()
    _tools.mnnconvert(["mnnconvert", "-f", kind, "--modelFile", source, "--MNNModel", target])


def _mnn(work: Workload, threads: int) -> Run:
    from MNN import expr, nn

    converted = work.path.with_suffix(".mnn")
    if not converted.exists():
        in_fresh_process(_convert_for_mnn, str(work.path), str(converted))
    manager = nn.create_runtime_manager(({"backend": 0, "numThread": threads, "precision": "normal"},))
    module = nn.load_module_from_file(
        str(converted), list(work.inputs), [], runtime_manager=manager, shape_mutable=False, rearrange=True
    )
    layout = expr.NHWC if work.path.suffix == ".tflite" else expr.NCHW

    def run(inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        # MNN's variables borrow the arrays' memory, so these must outlive the call.
        arrays = [array.astype(np.int32) if array.dtype.kind == "i" else array for array in inputs.values()]
        types = (expr.int if array.dtype.kind == "i" else expr.float for array in arrays)
        variables = [expr.const(a, list(a.shape), layout, t) for a, t in zip(arrays, types, strict=True)]
        outputs = module.onForward(variables)
        plain = [expr.convert(output, layout) for output in outputs]
        return [output.read().copy() for output in plain]

    run.manager = manager  # type: ignore[attr-defined]  # The module does not keep it alive.
    return run


def _is_onnx(work: Workload) -> bool:
    return work.path.suffix == ".onnx"


OURS = "lanewise"
RUNTIMES = {
    OURS: Runtime("Lanewise", "lanewise-core", ("lanewise",), lambda work: True, _lanewise),
    "ort": Runtime("ONNX Runtime", "onnxruntime", ("onnxruntime",), _is_onnx, _onnxruntime),
    "openvino": Runtime("OpenVINO", "openvino", ("openvino",), lambda work: True, _openvino),
    "litert": Runtime(
        "LiteRT", "ai-edge-litert", ("ai_edge_litert.interpreter",), lambda work: not _is_onnx(work), _litert
    ),
    # MNN 3.6 gives no usable figure on quantised models.
    "mnn": Runtime("MNN", "mnn", ("MNN",), lambda work: not work.is_quantized, _mnn),
}
PEERS = tuple(name for name in RUNTIMES if name != OURS)


def home_runtime(work: Workload) -> str:
    return "ort" if _is_onnx(work) else "litert"
