"""The right answers for single nodes."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lanewise import _backends
from lanewise import _operators as ops
from lanewise._api.hookspecs import Settings
from lanewise._errors import BackendError, Error, ModelError, UnsupportedError
from lanewise._ir import registry
from lanewise._ir.builder import Builder
from lanewise._ir.graph import Network, Node, Program
from lanewise._ir.infer import make_node
from lanewise._ir.op import Op
from lanewise._ir.types import Array, Element, TensorInfo, TensorType
from lanewise._ir.value import Value
from lanewise._model.compile import compile_unoptimized
from lanewise._passes.fold import Compute
from lanewise.testing._tolerance import Tolerance

Function: TypeAlias = Callable[..., ArrayLike | tuple[ArrayLike, ...]]


@cache
def reference() -> _backends.Backend:
    _, found = _backends.select(None, Settings(), {})
    if found is None:
        raise BackendError("the kit compares with the reference backend; install lanewise-ref")
    return found


class Oracle:
    """The reference backend. For a custom operator it is a plugin's own function, or else the expansion."""

    def __init__(self, functions: Mapping[type[Op], Function] | None = None) -> None:
        self._functions = functions or {}

    def evaluator(self, node: Node[Op]) -> Compute | None:
        """A function from the arrays of `node`'s inputs to its outputs, or None if nothing knows them."""
        if function := self._functions.get(type(node.op)):
            return partial(self._call, function, node)
        compute = reference().evaluator(node)
        return compute if compute or registry.is_built_in(type(node.op)) else _by_expansion(node)

    def evaluate(self, node: Node[Op], arrays: Mapping[Value, Array]) -> Sequence[Array]:
        """The outputs of one node, with no pass or plan in between."""
        compute = self.evaluator(node)
        assert compute is not None, f"the reference backend cannot run {node}"
        return compute([it and (it.array() if it.is_constant else arrays[it]) for it in node.inputs])

    def decisive_attributes(
        self, node: Node[Op], names: Collection[str], arrays: Mapping[Value, Array]
    ) -> set[str]:
        """Those of `names` for which a kernel that assumed the default would get `node` wrong."""
        expected = self.evaluate(node, arrays) if names else ()
        elements = [value.element for value in node.outputs] if node.outputs[0].quantization else None
        decisive = set()
        for name in names:
            try:
                op = dataclasses.replace(node.op, **{name: defaults(node.op)[name]})
                plain = make_node(op, node.inputs, count=len(expected), elements=elements)
                for each in zip(node.outputs, self.evaluate(plain, arrays), expected, strict=True):
                    Tolerance().assert_agrees(node, *each)
            except (AssertionError, Error, ValueError):
                decisive.add(name)
        return decisive

    def _call(self, function: Function, node: Node[Op], arrays: Sequence[Array | None]) -> Sequence[Array]:
        """The function sees real numbers, whatever is quantised."""
        reals = [
            None if array is None else self._converted(array, value.element, value.real_dtype)
            for value, array in zip(node.inputs, arrays, strict=True)
        ]
        results = function(node.op, *reals)
        pairs = zip(node.outputs, results if isinstance(results, tuple) else [results], strict=False)
        return [self._converted(np.asarray(it, y.real_dtype), y.real_dtype, y.element) for y, it in pairs]

    def _converted(self, array: Array, source: Element, target: Element) -> Array:
        if source == target:
            return array
        x, op = Value.of(array, source), ops.Dequantize() if isinstance(target, np.dtype) else ops.Quantize()
        return self.evaluate(make_node(op, [x], elements=[target]), {})[0]


def _by_expansion(node: Node[Op]) -> Compute | None:
    operands = variables(node)
    builder, inputs = Builder(), [Value(TensorType(value.element, value.shape)) for value in operands]
    outputs = builder.inline(program_of([node], node.outputs), inputs)
    try:
        model = compile_unoptimized(network_of(builder.program(inputs, outputs)))
    except (ModelError, UnsupportedError):  # It has no expansion, or none for these types.
        return None
    return lambda arrays: model._run([arrays[node.inputs.index(value)] for value in operands])


def variables(node: Node[Op]) -> list[Value]:
    """The operands that are not constants, each once."""
    return [value for value in dict.fromkeys(node.present_inputs) if not value.is_constant]


def program_of(nodes: Sequence[Node[Op]], outputs: Sequence[Value]) -> Program:
    """The nodes that `outputs` need. Whatever they read and do not make is an input."""
    needed = Program.of([], nodes, outputs)
    operands = dict.fromkeys(value for node in needed.nodes for value in variables(node))
    return Program.of((value for value in operands if value not in needed.producers), needed.nodes, outputs)


def network_of(program: Program) -> Network:
    """`program`, with its inputs called x0, x1, ... and its outputs y0, y1, ..."""
    for index, value in enumerate(program.inputs):
        value.name = f"x{index}"
    outputs = (TensorInfo.of(f"y{index}", value.type) for index, value in enumerate(program.outputs))
    return Network(program, tuple(outputs))


def defaults(op: Op) -> dict[str, Any]:
    """The default of each attribute that has one."""
    return {
        it.name: it.default
        for it in dataclasses.fields(op)
        if it.init and it.default is not dataclasses.MISSING
    }
