"""Runs one operator on arrays at once, with a model that later calls at other sizes share."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise import _backends
from lanewise import _operators as operators
from lanewise._frontend.traces import TraceCache, TracedCall
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Network, Node
from lanewise._ir.infer import make_node
from lanewise._ir.op import Op
from lanewise._ir.types import Array, Element, TensorInfo, TensorType
from lanewise._ir.value import MAX_DIMS, TracedValue, Value
from lanewise._model.compile import compile
from lanewise._model.model import Model
from lanewise._model.options import Options


class _OneNode(NamedTuple):
    model: Model
    fed: Sequence[int]  # The positions of the operands that are its inputs.
    takes_size: bool  # Its last input gives the result's size: see `SizedLike`.


_MODELS = TraceCache[_OneNode]()
_LARGE_IMAGE = 1 << 17  # The items from which a mirrored view is worth a model of its own.


def environment() -> tuple[str | None, ...]:
    """What decides the defaults, so that a cache of models can notice a change."""
    get = os.environ.get
    return get("LANEWISE_BACKENDS"), get("LANEWISE_THREADS"), get("LANEWISE_ISA")


def run_now(
    op: Op,
    arrays: Sequence[Any],
    constants: Collection[int],
    count: int | None,
    elements: Sequence[Element] | None,
) -> tuple[Array, ...]:
    """`constants` has the positions of the arrays whose contents the model may depend on."""
    key: list[object] = [count, elements and tuple(elements), environment()]
    sizes: list[int] = []
    for at, array in enumerate(arrays):
        if array is None:
            key.append(None)
        elif at not in constants:
            key.append((array.dtype, array.ndim))
            sizes += array.shape
        elif _holds_sizes(op, at, array):
            key.append(array.shape)
            sizes += array.ravel().tolist()
        else:
            key.append((array.dtype, array.shape, array.tobytes()))
    attributes = vars(op)
    if op.has_result_size:
        sizes += attributes["size"]
        key += type(op), *(attributes | {"size": None}).values()
    else:
        # `==` takes -0.0 for 0.0, so the signs of the attributes are part of the key.
        key += op, *[math.copysign(1, it) for it in attributes.values() if isinstance(it, float)]
    found = _MODELS.find(tuple(key), sizes)
    if found is None:
        call = TracedCall(sizes)
        found = _compiled(_traced_node(op, arrays, constants, count, elements, call), call)
        _MODELS.add(tuple(key), call, found)
    inputs = [_copied_if_mirrored(arrays[at]) for at in found.fed]
    if found.takes_size:
        inputs.append(np.empty((*attributes["size"], 0), np.uint8))
    return tuple(found.model._run(inputs))


def _copied_if_mirrored(array: Array) -> Array:
    """NumPy copies a view such as `image[:, ::-1]` item by item. A Slice of the image is much faster."""
    if array.size < _LARGE_IMAGE or array.ndim not in (2, 3) or min(array.strides[1:]) >= 0:
        return array
    axes = [axis for axis, stride in enumerate(array.strides) if stride < 0]
    image = np.flip(array, tuple(axes))
    if array.dtype not in (np.uint8, np.uint16, np.float32) or image.strides[-1] != image.itemsize:
        return array
    starts, ends, steps = ([number] * len(axes) for number in (-1, np.iinfo(np.int64).min, -1))
    bounds = [np.array(each, np.int64) for each in (starts, ends, axes, steps)]
    return run_now(operators.Slice(), [image, *bounds], range(1, 5), None, None)[0]


def _holds_sizes(op: Op, at: int, array: Array) -> bool:
    """Whether an operand is like a Reshape's target, or a Slice's bounds, which change with the sizes."""
    is_short = array.ndim <= 1 and array.size <= MAX_DIMS
    return op.moves_data and at in op.shape_inputs and array.dtype == np.int64 and is_short


def _traced_node(
    op: Op,
    arrays: Sequence[Array | None],
    constants: Collection[int],
    count: int | None,
    elements: Sequence[Element] | None,
    call: TracedCall,
) -> Node[Op]:
    """Takes the call's sizes in the order of `run_now`."""

    def operand(at: int, array: Array) -> Value:
        name = f"input {at}"
        if at not in constants:
            return Value(TensorType(array.dtype, call.take_shape(array.ndim)), name)
        if _holds_sizes(op, at, array):
            return Value.of_sizes(call.take(array.size), TensorType(array.dtype, array.shape), name)
        return Value.of(array.copy(), name=name)

    values = [None if array is None else operand(at, array) for at, array in enumerate(arrays)]
    if op.has_result_size:
        op = op.with_result_size(call.take(2))
    return make_node(op, values, name=op.name.lower(), count=count, elements=elements)


def _compiled(node: Node[Op], call: TracedCall) -> _OneNode:
    def opened(value: Value) -> Value:
        if isinstance(value, TracedValue) and not any(map(call.is_free, value.items)):
            return Value.of(value.array(), name=value.name)
        return (
            value
            if value.is_constant
            else Value(TensorType(value.element, call.open_shape(value.shape)), value.name)
        )

    op, size = node.op, vars(node.op)["size"] if node.op.has_result_size else ()
    takes_size = bool(size) and _first_backend_takes_any_size(node)
    if size and not takes_size:
        op = op.with_result_size(tuple(map(int, size)))
    call.finish(None)
    values = [value and opened(value) for value in node.inputs]
    fed = [at for at, value in enumerate(values) if value and not value.is_constant]
    if takes_size:
        op = _sized_like(op)
        values.append(Value(TensorType(np.dtype(np.uint8), (None, None, 0)), "size"))
    builder = Builder(node.name)
    outputs = builder.add_all(
        op, values, count=len(node.outputs), elements=[it.element for it in node.outputs]
    )
    program = builder.program((value for value in values if value and not value.is_constant), outputs)
    infos = tuple(TensorInfo.of(f"output {index}", value.type) for index, value in enumerate(outputs))
    model = compile(Network(program, infos))
    call.replay_with(model)
    return _OneNode(model, fed, takes_size)


def _sized_like(op: Op) -> Op:
    return operators.SizedLike(op.with_result_size((1, 1)))


def _first_backend_takes_any_size(node: Node[Op]) -> bool:
    """Any other would lose the node to a later backend."""
    if not _backends.all_have_templates(None):
        return False
    first, *_ = _backends.select(None, Options().settings(), {})[0]
    return first.refusal(Node(_sized_like(node.op), node.inputs, node.outputs)) is None
