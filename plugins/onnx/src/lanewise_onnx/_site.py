"""One ONNX node, as the function that converts it sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from lanewise import Error, ModelError, UnsupportedError
from lanewise.plugin import DType, Op, Unknown, Value, parse_attributes
from lanewise.plugin import operators as ops
from lanewise_onnx._dtypes import dtype_of
from lanewise_onnx._proto import NodeProto
from lanewise_onnx._scope import Item, Scope

NO_SUCH_OPERATOR = "there is no such operator"
# Hints for training or for precision. Our operators always sum in float32 or better.
_WITHOUT_EFFECT = {"consumed_inputs", "is_test", "momentum", "softmax_precision", "stash_type"}

_T = TypeVar("_T")

Converter: TypeAlias = Callable[["Site"], Sequence[Value]]


class Site:
    """A converter takes the attributes that it understands, and may change `inputs` before it emits."""

    def __init__(self, scope: Scope, node: NodeProto) -> None:
        self.scope, self.node = scope, node
        self.name = scope.caller or node.label
        self.opset = scope.opsets.get(node.domain, 0)
        self.inputs = [scope.values.get(name) for name in node.inputs]
        self.attributes = scope.resolve(node.attributes)

    @property
    def count(self) -> int:
        """The number of outputs, without trailing ones that are left out."""
        outputs = self.node.outputs
        count = len(outputs)
        while count > 1 and not outputs[count - 1]:
            count -= 1
        return count

    def input(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def required(self, index: int) -> Value:
        value = self.input(index)
        if value is None:
            raise ModelError(f"{self} lacks its input {index}")
        return value

    def take(self, name: str, kind: type[_T], default: _T | None = None) -> _T:
        """Remove an attribute and return it. Without a `default`, it has to be there."""
        value = self.attributes.pop(name, default)
        if not isinstance(value, kind):
            raise ModelError(f"{self} needs an attribute {name!r} of type {kind.__name__}")
        return value

    def make(self, op_type: type[Op] | None = None, **fields: Any) -> Op:
        """The node's own operator, or `op_type`, with `fields` and the attributes that are left."""
        op_type = op_type or ops.find(self.node.op_type)
        if op_type is None:
            raise UnsupportedError(NO_SUCH_OPERATOR)
        parsed = parse_attributes(op_type, self.attributes, dtype_of=_dtype_or_none, ignored=_WITHOUT_EFFECT)
        return op_type(**(parsed | fields))

    def emit(self, op_type: type[Op] | None = None, **fields: Any) -> Sequence[Value]:
        """Add `make`'s operator, on the present `inputs`."""
        op = self.make(op_type, **fields)
        return self.scope.builder.add_all(op, self.inputs, count=self.count if op.optional_outputs else None)

    def add(self, op: Op, *inputs: Value | None) -> Value:
        return self.scope.builder.add(op, *inputs)

    def add_all(self, op: Op, inputs: Sequence[Value | None]) -> Sequence[Value]:
        return self.scope.builder.add_all(op, inputs)

    def give(self, items: Sequence[Item]) -> Sequence[Value]:
        """What a converter returns when its outputs may be sequences or optionals."""
        for name, item in zip(self.node.outputs[: self.count], items[: self.count], strict=True):
            if name and isinstance(item, Value):
                self.scope.define(name, item)
            elif name:
                self.scope.bind(name, item)
        return []

    def convert(self, converter: Converter) -> Sequence[Value]:
        try:
            return converter(self)
        except Error:
            raise
        except Unknown as error:
            raise UnsupportedError(str(error)) from error
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"{self} is malformed: {error}") from error

    def __str__(self) -> str:
        return f"{self.name!r} ({self.node.title})"


def _dtype_or_none(code: int) -> DType | None:
    return dtype_of(code) if code else None  # 0 is TensorProto.UNDEFINED.
