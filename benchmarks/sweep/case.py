"""A row of the sweep: an ONNX model of one operator, or of a few that networks put together."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper

from benchmarks.export import Writer
from benchmarks.inputs import Array

random = np.random.default_rng(0)


class Fed(NamedTuple):
    """An operand that is an input of the model. A plain array or list is a constant."""

    array: Array


def floats(*shape: int, low: float = -1, high: float = 1) -> Fed:
    return Fed(low + (high - low) * random.random(shape, np.float32))


def integers(*shape: int, below: int, dtype: DTypeLike = np.int64) -> Fed:
    return Fed(random.integers(0, below, shape).astype(dtype))


def flags(*shape: int) -> Fed:
    return integers(*shape, below=2, dtype=bool)


def weights(*shape: int) -> Array:
    return floats(*shape).array / np.float32(np.sqrt(np.prod(shape[1:])))


def byte_weights(*shape: int) -> Array:
    """Of 7 bits, so that ONNX Runtime's sums do not saturate on any CPU."""
    return random.integers(-63, 64, shape, np.int8)


class Case:
    """The outputs of the last node are the model's."""

    def __init__(self, name: str) -> None:
        self.name, self.inputs = name, dict[str, Array]()
        self._writer, self._outputs = Writer({}), list[str]()

    def value(self, operand: Fed | ArrayLike | None) -> str:
        """The name of an operand. A string is one already."""
        if operand is None or isinstance(operand, str):
            return operand or ""
        name = f"operand_{len(self.inputs) + len(self._writer.constants)}"
        if isinstance(operand, Fed):
            self.inputs[name] = operand.array
        else:
            array = np.asarray(operand)
            self._writer.constants[name] = array.astype(np.float32) if array.dtype == np.float64 else array
        return name

    def add(self, op: str, *operands: Fed | ArrayLike | None, outputs: int = 1, **attributes: Any) -> str:
        further = [f"{op}_output_{at}" for at in range(1, outputs)]
        first = self._writer.add(op, *map(self.value, operands), further_outputs=further, **attributes)
        self._outputs = [first, *further]
        return first

    def save(self, path: Path) -> None:
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in self.inputs.items()
        ]
        self._writer.save_with(path, inputs, list(map(helper.make_empty_tensor_value_info, self._outputs)))


def single(op: str, note: str, *operands: Fed | ArrayLike | None, **attributes: Any) -> Case:
    case = Case(f"{op}, {note}")
    case.add(op, *operands, **attributes)
    return case


def quantized(op: str, note: str, *operands: Fed | ArrayLike | None, **attributes: Any) -> Case:
    """One operator in QDQ form, whose operands of bytes are quantised."""
    case = Case(f"{op}, quantised, {note}")

    def real(operand: Fed | ArrayLike | None) -> str:
        if isinstance(operand, Fed):
            return case.add("DequantizeLinear", operand, 0.02, np.uint8(128))
        if isinstance(operand, np.ndarray) and operand.dtype == np.int8:
            return case.add("DequantizeLinear", operand, 0.002, np.int8(0))
        return case.value(operand)

    case.add("QuantizeLinear", case.add(op, *map(real, operands), **attributes), 0.02, np.uint8(128))
    return case
