"""One subgraph behind an interpreter: its buffers, and the compiled model for their present shapes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import lanewise as lw
from lanewise.plugin import Array, BoundSession, Limits, Network, Shape, TensorType
from lanewise_tflite import _tensors
from lanewise_tflite._importer import import_signature, whole_subgraph
from lanewise_tflite._schema import Model, Tensor
from lanewise_tflite._sparsity import Level, Sparsity
from lanewise_tflite._variables import Variables

Sizes = tuple[int, ...]


class Runner:
    def __init__(
        self,
        model: Model,
        index: int,
        limits: Limits,
        compile: Callable[[Network], lw.Model],
        variables: Variables,
        preserve_all: bool,
    ) -> None:
        self.subgraph = subgraph = model.subgraphs[index]
        self._model, self._limits, self._compile, self._variables = model, limits, compile, variables
        self._signature = whole_subgraph(model, index)
        if preserve_all:
            made = [at for operator in subgraph.operators for at in operator.outputs]
            kept = {subgraph.names[at]: at for at in made if _tensors.is_array(subgraph.tensors[at])}
            self._signature = self._signature._replace(outputs={**self._signature.outputs, **kept})
        self._sizes = {at: subgraph.tensors[at].sizes for at in subgraph.inputs}
        self._inputs: dict[int, Array] = {}
        self._positions: dict[int, int] = {}  # Of each output among the session's.
        self._results: Sequence[Array] = ()  # Of the latest run, at those positions.
        self._session: BoundSession | None = None
        self._compiled_shapes: dict[int, Shape] = {}
        self._defaults: Mapping[str, Array] = {}
        self._inferred: dict[str, Sizes] | None = {}  # Shapes by name; None until asked for after a resize.
        self._is_allocated = False

    def resize(self, index: int, sizes: Sizes, strict: bool) -> None:
        tensor = self._tensor(index)
        if index not in self._sizes and index not in self.subgraph.outputs:
            raise lw.InputError(f"tensor {index} ({tensor.name!r}) is neither an input nor an output")
        if min(sizes, default=0) < 0 or (strict and not _fits(sizes, tensor.shape)):
            subject = f"tensor {tensor.name!r} {list(tensor.shape)}"
            raise lw.InputError(f"{subject} cannot have the shape {list(sizes)}")
        # Scripts resize the outputs too, but as in LiteRT their shapes follow from the inputs' anyway.
        if index in self._sizes and sizes != self._sizes[index]:
            self._sizes[index], self._results, self._inferred, self._is_allocated = sizes, (), None, False
            self._inputs.pop(index, None)

    def allocate(self) -> BoundSession:
        """Sizes that the file leaves open need no new model. Any other change of shape does."""
        fitting = (_fits(self._sizes[at], shape) for at, shape in self._compiled_shapes.items())
        if self._session is None or not all(fitting):
            shapes = {at: self._shape_to_compile(at) for at in self._sizes}
            network = import_signature(self._model, self._limits, self._signature, shapes)
            self._session = BoundSession(self._compile(network), {name: name for name in network.defaults})
            self._compiled_shapes, self._defaults = shapes, network.defaults
            returned = (at for name, at in self._signature.outputs.items() if name not in network.defaults)
            self._positions = {index: at for at, index in enumerate(returned)}
        self._session.bind([self.buffer(index) for index in self._signature.inputs.values()])
        self._is_allocated = True
        return self._session

    def invoke(self) -> None:
        session = self._session if self._session is not None and self._is_allocated else self.allocate()
        if self._variables.holder is not session:
            self._variables.hand_to(session, self._defaults)
        self._results = session.invoke()

    def write(self, index: int, value: ArrayLike) -> None:
        buffer = self._inputs.get(index)
        if (
            buffer is None
            or type(value) is not np.ndarray
            or value.dtype is not buffer.dtype
            or value.shape != buffer.shape
        ):
            buffer = self._checked_target(index, value)
        buffer[...] = value

    def _checked_target(self, index: int, value: ArrayLike) -> Array:
        tensor, array = self._tensor(index), np.asarray(value)
        if index not in self._sizes and not tensor.is_variable:
            raise lw.InputError(f"tensor {index} ({tensor.name!r}) is neither an input nor a variable")
        buffer = self.buffer(index)
        if array.shape != buffer.shape or not np.can_cast(array.dtype, buffer.dtype, "equiv"):
            given, expected = TensorType(array.dtype, array.shape), TensorType(buffer.dtype, buffer.shape)
            raise lw.InputError(f"cannot set tensor {index} ({tensor.name!r}): it is {expected}, not {given}")
        return buffer

    def buffer(self, index: int) -> Array:
        if index in self._inputs:
            return self._inputs[index]
        if self._results and index in self._positions:
            return self._results[self._positions[index]]
        tensor, name = self._tensor(index), self.subgraph.names[index]
        if index in self._sizes:
            return self._inputs.setdefault(index, self._zeros(tensor, self._sizes[index]))
        if tensor.is_variable:
            self.allocate()
            default = self._defaults.get(name, self._zeros(tensor, tensor.sizes))
            return self._variables.arrays().setdefault(name, np.array(default))
        if name in self._signature.outputs:
            return self._zeros(tensor, self._present_sizes(index))
        if tensor.data[1]:
            return _tensors.constant(self._model.file, tensor, self._limits).array()
        raise lw.InputError(
            f"tensor {index} ({name!r}) is not kept; ask for it with experimental_preserve_all_tensors=True"
        )

    def details(self, index: int) -> dict[str, Any]:
        tensor, sizes = self._tensor(index), self._present_sizes(index)
        scales, zero_points, axis, *_ = tensor.quantization
        is_per_tensor = len(scales) == len(zero_points) == 1
        return {
            "name": tensor.name,
            "index": index,
            "shape": np.array(sizes, np.int32),
            "shape_signature": np.array(tensor.signature or sizes, np.int32),
            "dtype": _tensors.dtype_of(tensor).type if _tensors.is_array(tensor) else np.object_,
            "quantization": (float(scales[0]), int(zero_points[0])) if is_per_tensor else (0.0, 0),
            "quantization_parameters": {
                "scales": scales.copy(),
                "zero_points": zero_points.astype(np.int32) if len(scales) else np.empty(0, np.int32),
                "quantized_dimension": axis if len(scales) else 0,
                "block_size": 0,
            },
            "sparsity_parameters": _sparsity_details(tensor.sparsity) if tensor.sparsity else {},
        }

    def _shape_to_compile(self, index: int) -> Shape:
        declared = self.subgraph.tensors[index].shape
        return declared if _fits(self._sizes[index], declared) else self._sizes[index]

    def _present_sizes(self, index: int) -> Sizes:
        name = self.subgraph.names[index]
        if index in self._sizes:
            return self._sizes[index]
        if self._results and index in self._positions:
            return self._results[self._positions[index]].shape
        if self._inferred is None and self._is_allocated:
            program = import_signature(self._model, self._limits, self._signature, self._sizes).program
            values = [value for node in program.nodes for value in node.outputs]
            self._inferred = {value.name: value.sizes for value in values if value.type.is_concrete}
        return (self._inferred or {}).get(name, self.subgraph.tensors[index].sizes)

    def _tensor(self, index: int) -> Tensor:
        if not 0 <= index < len(self.subgraph.tensors):
            raise lw.InputError(f"there is no tensor {index}; the model has {len(self.subgraph.tensors)}")
        return self.subgraph.tensors[index]

    def _zeros(self, tensor: Tensor, sizes: Sizes) -> Array:
        type = TensorType(_tensors.dtype_of(tensor), sizes)
        self._limits.check("memory_bytes", type.size_bytes, f"tensor {tensor.name!r}")
        return np.zeros(sizes, type.dtype)


def _fits(sizes: Sizes, shape: Shape) -> bool:
    return len(sizes) == len(shape) and all(dim in (None, sizes[axis]) for axis, dim in enumerate(shape))


def _sparsity_details(sparsity: Sparsity) -> dict[str, Any]:
    levels = list(map(_level_details, sparsity.levels))
    blocks = {"block_map": np.array(sparsity.blocked_axes, np.int32)} if sparsity.blocked_axes else {}
    return {"traversal_order": np.array(sparsity.order, np.int32), **blocks, "dim_metadata": levels}


def _level_details(level: Level) -> dict[str, Any]:
    if level.is_dense:
        return {"format": 0, "dense_size": level.dense_size}
    segments, indices = level.segments.astype(np.int32), level.indices.astype(np.int32)
    return {"format": 1, "array_segments": segments, "array_indices": indices}
