"""Infers shapes again, and removes what need not run: constant nodes, repeats and shape arithmetic."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lanewise import _operators as ops
from lanewise._errors import ModelError
from lanewise._ir.builder import Builder
from lanewise._ir.constant import SMALL_BYTES
from lanewise._ir.graph import Node, Program, is_a
from lanewise._ir.infer import retype
from lanewise._ir.op import Op
from lanewise._ir.record import replace
from lanewise._ir.size import tape_of
from lanewise._ir.types import Array, TensorType
from lanewise._ir.value import MAX_DIMS, TracedValue, Unknown, Value
from lanewise._limits import Limits
from lanewise._passes.body_types import typed_body, without_names

Compute: TypeAlias = Callable[[Sequence[Array | None]], Sequence[Array]]

_SCALAR_BYTES = 64  # Equal constants up to this size become one value, so that their readers can merge.
_HOLD_ITEMS = {
    np.dtype(np.int64): 2**63,
    np.dtype(np.int32): 2**31,
    np.dtype(np.float32): 2**24,
    np.dtype(np.float64): 2**53,
}
_fresh_numbers = itertools.count()


class Folder(NamedTuple):
    """Turns nodes whose results are already decided into constants."""

    evaluator: Callable[[Node[Op]], Compute | None]
    limits: Limits

    def constants(self, node: Node[Op]) -> Sequence[Value] | None:
        """`node`'s outputs as constants, or None if it has to run. Large ones are computed when read.

        While a template is traced, a short output may be a `TracedValue` instead.
        """
        dims = node.output.known_dims
        items = self._moved_items(node) if dims is None else [dim for dim in dims if isinstance(dim, int)]
        if items is not None and len(items) == len(dims or items):
            return [Value.of_sizes(items, node.output.type, node.output.name)]
        if node.op.is_random or not all(value is None or value.constant for value in node.inputs):
            return None
        types = [value.type for value in node.outputs]
        concrete = all(type.is_concrete for type in types)
        if node.op.bodies() or (concrete and sum(it.size_bytes for it in types) > self.limits.folding_bytes):
            return None
        compute = _reshape_to(types[0]) if concrete and node.is_view else self.evaluator(node)
        if compute is None:
            return None
        if concrete and any(v.type.size_bytes > SMALL_BYTES for v in (*node.present_inputs, *node.outputs)):
            return [_pending(node, compute, index) for index in range(len(types))]
        arrays = compute([value and value.array() for value in node.inputs])
        return [Value.of(array, v.element, v.name) for v, array in zip(node.outputs, arrays, strict=False)]

    def _moved_items(self, node: Node[Op]) -> list[int] | None:
        """What a node gives that only casts or rearranges traced items."""
        x, y = node.input(0), node.output
        if (
            not isinstance(x, TracedValue)
            or len(node.outputs) > 1
            or y.quantization
            or not y.type.is_concrete
        ):
            return None
        if is_a(node, ops.Cast):
            is_exact = y.dtype in _HOLD_ITEMS and all(abs(item) < _HOLD_ITEMS[y.dtype] for item in x.items)
            return list(x.items) if is_exact else None
        others = node.inputs[1:]
        if not is_a(node, ops.View, ops.Slice, ops.Gather) or not all(it.is_constant for it in others if it):
            return None
        if tape_of(y.sizes) or math.prod(y.sizes) > MAX_DIMS:
            return None
        compute = self.evaluator(node)
        positions = np.arange(len(x.items), dtype=x.dtype).reshape(x.sizes)
        moved = None if compute is None else compute([positions, *(it and it.array() for it in others)])
        return None if moved is None else [x.items[int(at)] for at in np.ravel(moved[0])]

    def simplify(self, program: Program) -> Program:
        """Fold and merge `program`'s own nodes."""
        return _Sweep(self, (), specializing=False).run(program, program.inputs)

    def specialize(
        self, program: Program, types: Sequence[TensorType], *, keep: Collection[type[Op]] = ()
    ) -> Program:
        """`simplify` for inputs of these `types`, subgraphs too, with every unknown size named uniquely.

        Nodes of the operators in `keep` are not folded.
        """
        inputs = [Value(_renamed(it), value.name) for it, value in zip(types, program.inputs, strict=True)]
        return _Sweep(self, keep, specializing=True).run(program, inputs)


def expanded(builder: Builder, node: Node[Op]) -> Sequence[Value] | None:
    return node.op.expand(builder, *node.inputs)


def respelt(node: Node[Op], spell: Callable[[Builder, Node[Op]], Sequence[Value] | None]) -> Program | None:
    """What `spell` builds in place of `node`, as a program that reads the node's own inputs."""
    builder = Builder(node.name)
    try:
        outputs = spell(builder, node)
    except Unknown:
        return None
    outputs = (outputs or ())[: len(node.outputs)]
    if [value.element for value in outputs] != [value.element for value in node.outputs]:
        return None
    made = {value for part in builder.nodes for value in part.outputs}
    for old, new in zip(node.outputs, outputs, strict=True):
        if new in made:
            new.name, new.type = old.name, merged_type(old.type, new.type)
    inputs = dict.fromkeys(value for value in node.present_inputs if not value.is_constant)
    return builder.program(inputs, outputs)


def _reshape_to(type: TensorType) -> Compute:
    return lambda arrays: [np.reshape(np.asarray(arrays[0]), type.sizes)]


def _pending(node: Node[Op], compute: Compute, index: int) -> Value:
    def transform(*arrays: Array) -> Array:
        present = iter(arrays)
        return compute([value and next(present) for value in node.inputs])[index]

    value = Value.derived(node.outputs[index].type, transform, node.present_inputs)
    value.name = node.outputs[index].name
    return value


def _renamed(type: TensorType, *, only_unknown: bool = False) -> TensorType:
    if type.shape is None or type.is_concrete:
        return type
    kept = (int, str) if only_unknown else int
    shape = tuple(dim if isinstance(dim, kept) else f"#{next(_fresh_numbers)}" for dim in type.shape)
    return TensorType(type.element, shape)


class _Sweep:
    """One walk over a program. When `specializing`, it types every node again, and enters subgraphs."""

    def __init__(
        self, folder: Folder, keep: Collection[type[Op]], *, specializing: bool, depth: int = 0
    ) -> None:
        self._depth = depth  # How many subgraphs lie around this one.
        self._folder, self._keep, self._specializing = folder, keep, specializing
        self._nodes: list[Node[Op]] = []
        self._replaced: dict[Value, Value] = {}
        self._seen: dict[object, Node[Op]] = {}  # Nodes, by what they compute.
        self._origins: dict[str, tuple[Value, int]] = {}  # The first value and axis with each named size.

    def run(self, program: Program, inputs: Sequence[Value], known: Sequence[Value] = ()) -> Program:
        """`known` stands in for the inputs, which stay, where it has constants."""
        for value in inputs:
            self._note_origins(value)
        arguments = [it if it and it.is_constant else v for v, it in itertools.zip_longest(inputs, known)]
        outputs = self._inline(program, arguments)
        return Program.of(inputs, self._nodes, outputs)

    def _inline(self, program: Program, arguments: Sequence[Value]) -> list[Value]:
        replaced = self._replaced
        replaced.update(zip(program.inputs, arguments, strict=True))
        for node in program.nodes:
            inputs = tuple([replaced.get(value, value) for value in node.inputs])
            replaced.update(zip(node.outputs, self._visit(node, inputs), strict=True))
        return [replaced.get(value, value) for value in program.outputs]

    def _visit(self, node: Node[Op], inputs: tuple[Any, ...]) -> Sequence[Value]:
        op = node.op
        if self._specializing and op.bodies():
            if is_a(op, ops.If) and inputs[0].is_constant and inputs[0].type.size_bytes == 1:
                return self._inline(op.then_branch if inputs[0].array() else op.else_branch, inputs[1:])
            op = self._with_specialized_bodies(op, inputs)
        if self._specializing or inputs != node.inputs:
            node = self._retyped(node, inputs, op)
        if is_a(op, ops.Identity) and inputs[0].element == node.output.element:
            return inputs
        if type(op) not in self._keep and (constants := self._folder.constants(node)) is not None:
            return constants
        return self._add(self._as_sizes(node) or _with_copied_sizes(node) or node)

    def _retyped(self, node: Node[Op], inputs: Sequence[Value | None], op: Op) -> Node[Op]:
        typed = retype(node, inputs, op)
        if self._specializing:
            for value in typed.outputs:
                value.type = _renamed(value.type, only_unknown=True)
            return typed
        outputs = []
        for old, new in zip(node.outputs, typed.outputs, strict=True):
            new.type = merged_type(old.type, new.type)
            # Keeping the old value spares its readers from being inferred again.
            outputs.append(old if (old.type, old.known_dims) == (new.type, new.known_dims) else new)
        return Node(op, inputs, outputs, node.name)

    def _add(self, node: Node[Op]) -> Sequence[Value]:
        elements = tuple([value.element for value in node.outputs])
        key = (node.op, tuple(map(self._identity, node.inputs)), elements)
        earlier = node if node.op.is_random or node.op.bodies() else self._seen.setdefault(key, node)
        if earlier is node:
            self._nodes.append(node)
            for value in node.outputs:
                self._note_origins(value)
        return earlier.outputs

    def _identity(self, value: Value | None) -> object:
        if value is None or value.constant is None or value.type.size_bytes > _SCALAR_BYTES:
            return value
        return value.type, value.array().tobytes()

    def _note_origins(self, value: Value) -> None:
        for axis, dim in enumerate(value.type.shape or ()):
            if isinstance(dim, str):
                self._origins.setdefault(dim, (value, axis))

    def _as_sizes(self, node: Node[Op]) -> Node[Op] | None:
        """One `Sizes` node in place of the last node of some shape arithmetic."""
        dims, output = node.outputs[0].known_dims, node.outputs[0]
        if dims is None or is_a(node, ops.Sizes) or output.dtype.kind != "i":
            return None
        sources: dict[Value, int] = {}
        entries: list[int | tuple[int, int]] = []
        for dim in dims:
            if isinstance(dim, int):
                entries.append(dim)
            elif dim in self._origins:
                source, axis = self._origins[dim]
                entries.append((sources.setdefault(source, len(sources)), axis))
            else:
                return None
        return Node(ops.Sizes(tuple(entries), output.dtype, output.rank == 0), sources, [output], node.name)

    def _with_specialized_bodies(self, op: Op, inputs: Sequence[Value]) -> Op:
        bodies = {}
        for name, body in op.bodies().items():
            try:
                bodies[name] = typed_body(op, body, inputs, self._specialized, self._depth)
            except ModelError:
                # Exporters write branches that fit only other shapes. Taking one is an error then.
                bodies[name] = self._specialized(body, [without_names(it.type) for it in body.inputs], ())
        return replace(op, **bodies)

    def _specialized(self, body: Program, own: Sequence[TensorType], captured: Sequence[Value]) -> Program:
        types = [*(_renamed(it, only_unknown=True) for it in own), *(it.type for it in captured)]
        inputs = [Value(type, it.name) for type, it in zip(types, body.inputs, strict=True)]
        nested = _Sweep(self._folder, self._keep, specializing=True, depth=self._depth + 1)
        return nested.run(body, inputs, [*inputs[: len(own)], *captured])


def merged_type(old: TensorType, new: TensorType) -> TensorType:
    """The type `new`, with the names of sizes that `old` had and that inferring again has lost."""
    if old.shape is None:
        return new
    pairs = zip(old.shape, old.shape if new.shape is None else new.shape, strict=True)
    return TensorType(new.element, tuple(b if a is None or isinstance(b, int) else a for a, b in pairs))


def _with_copied_sizes(node: Node[Op]) -> Node[Op] | None:
    """A Reshape whose only unknown sizes are its input's own can say so with a constant: 0 copies one."""
    if not is_a(node, ops.Reshape) or node.inputs[1].known_dims is None:
        return None
    x, dims = node.inputs[0], node.inputs[1].known_dims
    shape = dict(enumerate(x.type.shape or ()))
    target = [0 if dim is not None and dim == shape.get(axis) else dim for axis, dim in enumerate(dims)]
    if not all(isinstance(dim, int) for dim in target) or (node.op.allowzero and (0 in dims or -1 in dims)):
        return None
    target = [dim if isinstance(dim, int) else 0 for dim in dims]
    return Node(replace(node.op, allowzero=False), [x, Value.of(target, np.int64)], node.outputs, node.name)
