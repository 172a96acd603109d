"""Runs a wild file through an `Interpreter` or an `InferenceSession`, ours or its home runtime's."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.inputs import Array
from benchmarks.wild_files import make_input


class Opened(NamedTuple):
    """A file in one runtime, at one thread. Some files keep state from one run to the next."""

    run: Callable[[Sequence[Array]], list[Array]]
    make_inputs: Callable[[int], list[Array]]  # From a seed.


def in_lanewise(path: Path) -> Opened:
    import lanewise_onnx
    from lanewise_tflite import Interpreter

    return _in_session(lanewise_onnx, path) if path.suffix == ".onnx" else _interpreted(Interpreter, path)


def at_home(path: Path) -> Opened:
    if path.suffix == ".onnx":
        import onnxruntime

        return _in_session(onnxruntime, path)
    from ai_edge_litert.interpreter import Interpreter

    return _interpreted(Interpreter, path)


def on_reference_kernels(path: Path) -> Opened:
    """LiteRT's, which define what a quantised file computes."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    return _interpreted(Interpreter, path, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)


def _interpreted(interpreter_class: Any, path: Path, **options: object) -> Opened:
    interpreter = interpreter_class(model_path=str(path), num_threads=1, **options)
    interpreter.allocate_tensors()
    details = interpreter.get_input_details()
    inputs, outputs = ([it["index"] for it in each] for each in (details, interpreter.get_output_details()))

    def run(arrays: Sequence[Array]) -> list[Array]:
        for index, array in zip(inputs, arrays, strict=True):
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    def make_inputs(seed: int) -> list[Array]:
        return [
            make_input(path.stem, at, it["name"], it["shape"], it["dtype"], seed)
            for at, it in enumerate(details)
        ]

    return Opened(run, make_inputs)


def _in_session(module: Any, path: Path) -> Opened:
    options = module.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = module.InferenceSession(str(path), options)
    names = [it.name for it in session.get_inputs()]

    def make_inputs(seed: int) -> list[Array]:
        return [
            make_input(path.stem, at, it.name, it.shape, _dtype_of(it.type), seed)
            for at, it in enumerate(session.get_inputs())
        ]

    return Opened(lambda arrays: session.run(None, dict(zip(names, arrays, strict=True))), make_inputs)


def _dtype_of(onnx_type: str) -> str:
    name = onnx_type.removeprefix("tensor(").removesuffix(")")
    return "float32" if name == "float" else name
