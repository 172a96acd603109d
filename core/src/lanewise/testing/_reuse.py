"""Checks that what a backend keeps, between calls, between models and in saved files, is not stale."""

from __future__ import annotations

import gc
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from lanewise._ir import registry
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Node
from lanewise._ir.op import Op
from lanewise._ir.record import replace
from lanewise._ir.types import Element, Quantized
from lanewise._ir.value import Value
from lanewise._model.model import Model
from lanewise.testing._draw import Draw
from lanewise.testing._replay import hinting
from lanewise.testing._samples import Sample, run


def check_reuse(sample: Sample) -> bool:
    """False if the graph has no steady answer on other data."""
    other = sample.with_other_data(Draw("other data"))
    if other is None:
        return False
    model = sample.kit.compile(sample.program)
    _check_refilled_inputs(model, sample, other)
    for difference, change in _CHANGES.items():
        if twin := _rebuilt(sample, change):
            _check_beside(model, sample, twin, difference)
    model.release_memory()
    with hinting(
        "It failed after `release_memory`. Does a kernel keep a block or a handle from an earlier call?"
    ):
        other.check(model)
    if all(registry.is_registered(type(node.op)) for node in sample.program.nodes):
        _check_saved(model, sample)
    return True


def _check_refilled_inputs(model: Model, sample: Sample, other: Sample) -> None:
    buffers = [array.copy() for array in sample.inputs]
    sample.check_results(run(model, buffers))
    for buffer, array in zip(buffers, other.inputs, strict=True):
        buffer[...] = array
    with hinting(
        "It failed at the second call, on new data in the same arrays. Is the first call's data kept?"
    ):
        other.check_results(run(model, buffers))


def _check_beside(model: Model, sample: Sample, twin: Sample, difference: str) -> None:
    twins = f"a second model, which has the same shapes and {difference}"
    with hinting(f"It failed in {twins}. Does a cache's key leave something out?"):
        second = sample.kit.compile(twin.program)
        twin.check(second)
    with hinting(f"It was right until {twins}, had run. Do the two share something on the device?"):
        sample.check(model)
    del second
    gc.collect(1)
    with hinting(f"It was right until {twins}, was dropped. Did that free something that the two share?"):
        sample.check(model)


def _check_saved(model: Model, sample: Sample) -> None:
    with hinting(
        "It failed when it was saved and opened again. Its packed weights then come from the file, so the "
        "function that makes them is not called."
    ):
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := Path(folder, "model.lw"))
            contents = path.read_bytes()
        sample.check(sample.kit.compile(contents))


def _rebuilt(sample: Sample, change: Callable[[Node[Op]], Node[Op]]) -> Sample | None:
    """The sample with each node changed, or None if that changes nothing, or gives a node that is refused."""
    program, builder = sample.program, Builder()
    changed = [change(node) for node in program.nodes]
    if change is not _copied and changed == list(program.nodes):
        return None
    made: dict[Value | None, Value | None] = {}
    for old, new in zip(program.nodes, changed, strict=True):
        inputs = [made.get(value, value) for value in new.inputs]
        elements = [value.element for value in new.outputs]
        outputs = builder.add_all(new.op, inputs, count=len(elements), elements=elements, name=old.name)
        made.update(zip(old.outputs, outputs, strict=True))
    twin = builder.program(program.inputs, filter(None, map(made.get, program.outputs)))
    return (
        Sample.of(sample.kit, twin, sample.trial.arrays) if all(map(sample.kit.claims, twin.nodes)) else None
    )


def _copied(node: Node[Op]) -> Node[Op]:
    return node


def _with_other_weights(node: Node[Op]) -> Node[Op]:
    def other(value: Value) -> Value:
        flipped = np.flip(value.array())
        return Value.of((flipped if value.quantization else flipped / 2).copy(), value.element)

    constants = (it for it in node.present_inputs if it.is_constant and it not in node.shape_operands)
    return node.reading({value: other(value) for value in constants if value.real_dtype.kind == "f"})


def _with_other_scales(node: Node[Op]) -> Node[Op]:
    def other(element: Element) -> Element:
        if not isinstance(element, Quantized):
            return element
        return Quantized.of(
            element.storage, np.multiply(element.scale, 1.5), element.zero_point, element.axis
        )

    outputs = [Value(value.type._replace(element=other(value.element))) for value in node.outputs]
    return Node(node.op, node.inputs, outputs) if node.output.quantization else node


def _with_other_attributes(node: Node[Op]) -> Node[Op]:
    """Only floats change, since a flag may change a shape, or what the inputs mean."""
    floats = {name: it * 0.5 for name, it in vars(node.op).items() if isinstance(it, float) and it}
    return Node(replace(node.op, **floats), node.inputs, node.outputs) if floats else node


_CHANGES = {
    "the same weights": _copied,
    "other weights": _with_other_weights,
    "other scales for its results": _with_other_scales,
    "other attributes": _with_other_attributes,
}
