"""The graph that users build or load."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lanewise import _operators as operators
from lanewise._errors import InputError, ModelError, out_of_memory
from lanewise._frontend.apply import as_tensor, builder_of, is_literal, value_of
from lanewise._frontend.batches import add_for_each_sample, batched_inputs
from lanewise._frontend.eager import environment
from lanewise._frontend.symbol import Symbol
from lanewise._ir.builder import Builder
from lanewise._ir.constant import Constant
from lanewise._ir.graph import Network
from lanewise._ir.types import Array, Dim, DType, Quantized, Shape, TensorInfo, TensorType, fits, format_shape
from lanewise._ir.value import Value
from lanewise._limits import Limits
from lanewise._model.blueprint import Blueprint
from lanewise._model.compile import Source, compile, read_network
from lanewise._model.inputs import by_position, convert, describe
from lanewise._model.model import Model
from lanewise._model.options import Options, checked_shape


class Graph:
    """Inputs, the nodes that `lanewise.ops` adds when it is given this graph's values, and outputs."""

    def __init__(self) -> None:
        self.metadata: dict[str, str] = {}
        self._builder = Builder()
        self._inputs: dict[str, Value] = {}
        self._outputs: dict[str, tuple[TensorInfo, Value]] = {}
        self._defaults: Mapping[str, Array] = {}
        self._compiled: tuple[object, dict[tuple[int, ...], Model]] | None = None  # For calls on arrays.

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        """Each has a `name`, a `shape`, a `dtype` and a `quantization`."""
        return tuple(TensorInfo.of(name, value.type) for name, value in self._inputs.items())

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        """As `inputs`, in the order in which they were added."""
        return tuple(info for info, _ in self._outputs.values())

    def input(
        self,
        name: str,
        shape: Sequence[Dim] | None,
        dtype: DTypeLike = "float32",
        *,
        quantization: Any = None,
    ) -> Symbol:
        """Add an input. A size may be a name, which is only a label, or None.

        `quantization` is `(scale, zero_point)`, `(scales, zero_points, axis)` or another tensor's.
        """
        _check_new_name("input", name, self._inputs)
        dims = None if shape is None else checked_shape(shape, f"the shape of input {name!r}")
        self._inputs[name] = Value(_tensor_type(dtype, dims, quantization), name)
        return Symbol(self._builder, self._inputs[name])

    def constant(
        self,
        data: ArrayLike | Callable[[Array], object],
        *,
        shape: Sequence[int] | None = None,
        dtype: DTypeLike | None = None,
        quantization: Any = None,
        name: str = "",
    ) -> Symbol:
        """Add a copy of an array, or an accessor with its `shape` and `dtype`.

        An accessor fills the array that it is given. It is called when the weights are needed, which is
        no earlier than compiling, and its array is released as soon as the kernels have packed it.
        """
        if callable(data):
            if shape is None:
                raise InputError("a constant with an accessor needs its shape=")
            type = _tensor_type(dtype or "float32", checked_shape(shape, "a constant's shape"), quantization)
            if not type.is_concrete:
                raise InputError(f"a constant's shape must be sizes alone, not {format_shape(type.shape)}")
            constant = Constant(lambda: _filled(data, type, name), is_accessor=True)
            return Symbol(self._builder, Value(type, name, constant))
        array = np.array(as_tensor(data, dtype), dtype, order="C")
        if shape is not None and tuple(shape) != array.shape:
            raise InputError(f"the constant has shape {format_shape(array.shape)}, not {tuple(shape)}")
        element = _tensor_type(array.dtype, array.shape, quantization).element
        return Symbol(self._builder, Value.of(array, element, name))

    def output(self, name: str, value: Symbol | ArrayLike) -> None:
        """Make `value` the output called `name`."""
        _check_new_name("output", name, self._outputs)
        tensor = as_tensor(value)
        if builder_of([tensor]) not in (None, self._builder):
            raise ModelError(f"output {name!r} is a value of another graph")
        result = value_of(tensor)
        self._outputs[name] = TensorInfo.of(name, result.type), result

    def to_network(self) -> Network:
        """The graph as plugins see it."""
        outputs = (value for _, value in self._outputs.values())
        program = self._builder.program(self._inputs.values(), outputs)
        return Network(program, self.outputs, dict(self.metadata), self._defaults)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """On values of another graph, add this one's nodes to it. On arrays, run with the defaults.

        A quantised input takes integers of its own type as they are stored, and quantises floats. If the
        graph is for a batch of 1 and is given another number of samples, it runs on each.
        """
        inputs = self.inputs
        given = by_position(inputs, self._defaults, args, kwargs)
        builder = builder_of(given)
        batched = batched_inputs(inputs, self.outputs, list(map(_shape_of, given)))
        if builder is None:
            return self._model(batched)(*given)
        arguments = [
            _argument(_for_any_batch(info) if at in batched else info, given[at], builder)
            for at, info in enumerate(inputs)
        ]
        program = self.to_network().program
        if batched:
            values = add_for_each_sample(builder, program, arguments, batched)
        else:
            values = builder.inline(program, arguments)
        results = [Symbol(builder, value) for value in values]
        return results[0] if len(results) == 1 else tuple(results)

    def __repr__(self) -> str:
        return f"<lanewise.Graph from {describe(self.inputs)} to {describe(self.outputs)}>"

    def __getstate__(self) -> dict[str, Any]:
        """The graph in the saved format, which every release reads, and any attributes that a user added."""
        from lanewise._model.saving import to_bytes

        others = {name: it for name, it in vars(self).items() if name not in vars(Graph())}
        return {**others, "_saved": to_bytes(Blueprint(self.to_network(), self.inputs, Options(), ()))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _compiled=None)
        if "_saved" in state:  # A pickle from release 0.1.0 has the attributes themselves.
            vars(self).update(vars(load(vars(self).pop("_saved"))))

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Reads no weights, and keeps symbols that are copied with it as values of the copy."""
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self) | {"_compiled": None}, memo))
        return twin

    def _traced_input(self, name: str, shape: tuple[int, ...], dtype: DType) -> Symbol:
        """`input`, whose check of the shape would pin traced sizes."""
        symbol = self.input(name, None, dtype)
        symbol._value.type = symbol._value.type._replace(shape=shape)
        return symbol

    def _model(self, batched: tuple[int, ...]) -> Model:
        state = len(self._inputs), len(self._outputs), environment()
        if self._compiled is None or self._compiled[0] != state:
            self._compiled = state, {}
        models = self._compiled[1]
        if batched not in models:
            models[batched] = compile(self._for_batches(batched) if batched else self)
        return models[batched]

    def _for_batches(self, batched: tuple[int, ...]) -> Graph:
        """A graph that calls this one, and whose `batched` inputs take any number of samples."""
        outer = Graph()
        infos = (_for_any_batch(info) if at in batched else info for at, info in enumerate(self.inputs))
        results = self(
            *(outer.input(it.name, it.shape, it.dtype, quantization=it.quantization) for it in infos)
        )
        for info, result in zip(
            self.outputs, results if isinstance(results, tuple) else [results], strict=True
        ):
            outer.output(info.name, result)
        return outer


def load(source: Source, *, limits: Mapping[str, int] | None = None, **options: Any) -> Graph:
    """Read a model from a path, from bytes, or from an address such as "hf://owner/repo/file".

    `options` are the file format's own, such as `signature=` for TFLite.
    """
    try:
        given = {key: value for key, value in options.items() if value is not None}
        network, _ = read_network(source, Limits.from_mapping(limits), given)
    except MemoryError as error:
        raise out_of_memory(error) from error
    graph = Graph()
    graph.metadata = dict(network.metadata)
    graph._builder.nodes += network.program.nodes
    graph._inputs = {value.name: value for value in network.program.inputs}
    graph._outputs = {it[0].name: it for it in zip(network.outputs, network.program.outputs, strict=True)}
    graph._defaults = network.defaults
    return graph


def _check_new_name(kind: str, name: str, taken: Mapping[str, Any]) -> None:
    if not isinstance(name, str):
        raise InputError(f"an {kind}'s name must be text, not {name!r}")
    if name in taken:
        raise ModelError(f"the graph already has an {kind} called {name!r}")


def _tensor_type(dtype: DTypeLike, shape: tuple[Dim, ...] | None, quantization: Any) -> TensorType:
    try:
        storage = np.dtype(np.dtype(dtype).type)  # In this machine's byte order.
    except (TypeError, ValueError) as error:
        raise InputError(f"{dtype!r} is not a NumPy dtype") from error
    if storage.kind not in "biufV" or not storage.itemsize:
        raise InputError(f"a tensor holds real numbers, not {np.dtype(dtype)}")
    return TensorType(
        storage if quantization is None else checked_quantization(storage, shape, quantization), shape
    )


def checked_quantization(storage: DType, shape: tuple[Dim, ...] | None, given: Any) -> Quantized:
    if hasattr(given, "scale"):
        given = given.scale, given.zero_point, given.axis
    try:
        element = (
            Quantized.of(storage, **given) if isinstance(given, Mapping) else Quantized.of(storage, *given)
        )
    except TypeError as error:
        raise InputError(f"quantization must be (scale, zero_point[, axis]), not {given!r}") from error
    if element.axis is not None and (shape or ())[element.axis :][:1] != (np.size(element.scale),):
        raise ModelError(
            f"{np.size(element.scale)} scales do not fit axis {element.axis} of shape {format_shape(shape)}"
        )
    return element


def _filled(accessor: Callable[[Array], object], type: TensorType, name: str) -> Array:
    array = np.zeros(type.sizes, type.dtype)
    answer = accessor(array)
    if answer is False or (isinstance(answer, np.ndarray) and not np.may_share_memory(answer, array)):
        raise ModelError(f"the accessor of constant {name!r} must fill the array that it is given")
    return array


def _shape_of(given: Any) -> Shape | None:
    """As far as it is known without converting anything."""
    return given._value.type.shape if isinstance(given, Symbol) else getattr(given, "shape", None)


def _for_any_batch(info: TensorInfo) -> TensorInfo:
    return info._replace(shape=(None, *(info.shape or ())[1:]))


def _argument(info: TensorInfo, given: Any, builder: Builder) -> Value:
    value = value_of(convert(info, given) if is_literal(given) else as_tensor(given))
    if info.shape is not None and value.type.shape is not None and not fits(info.shape, value.shape):
        expected = format_shape(info.shape)
        raise InputError(f"input {info.name!r} must have shape {expected}, not {format_shape(value.shape)}")
    wanted = info.quantization
    if value.element == (wanted or info.dtype):
        return value
    if wanted and value.element == info.dtype:
        return builder.add(operators.Reinterpret(wanted), value, name=info.name)
    if wanted and value.real_dtype.kind == "f":
        if value.real_dtype != np.float32:
            value = builder.add(operators.Cast(to=np.dtype(np.float32)), value, name=info.name)
        return builder.add(operators.Quantize(), value, element=wanted, name=info.name)
    accepted = f"{info.dtype} as stored, or floats to quantise" if wanted else str(info.dtype)
    raise InputError(f"input {info.name!r} takes {accepted}, not {value.element}")


Graph.__module__ = "lanewise"  # Pickles name it by this, so it must not be a private module.
