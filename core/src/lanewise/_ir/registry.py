"""Which class an operator's domain and name stand for.

A domain is a namespace of operators, as in ONNX. Built-in operators state one of those below. Any other
class is custom: it is kept apart, so it can share a name with a built-in one and never take its place.
"""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from lanewise._errors import ModelError

if TYPE_CHECKING:
    from lanewise._ir.op import Op


class BuiltInDomain(NamedTuple):
    """Not a string, so that a custom class which names ONNX's domain stays custom."""

    name: str


ONNX = BuiltInDomain("ai.onnx")
LANEWISE = BuiltInDomain("lanewise")
TRAIT = BuiltInDomain("")  # For an abstract base, which is no operator itself.
ANY_DOMAIN = "*"


class Definition(NamedTuple):
    """What a `class` statement said."""

    place: str  # The class's module and qualified name.
    domain: BuiltInDomain | str
    is_public: bool


class _BuiltIn(Mapping[str, "type[Op]"]):
    """The built-in operators by name. Looking one up imports its family, so a model pays only for its own."""

    def __init__(self) -> None:
        self.modules: dict[str, str] = {}  # Of each class in the families, as `_operators` lists them.
        self._found: dict[str, type[Op]] = {}

    def __getitem__(self, name: str) -> type[Op]:
        if name not in self._found:
            if not is_built_in(found := self.class_called(name)):
                raise KeyError(name)
            self._found[name] = found
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.modules if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def class_called(self, name: str) -> type:
        """An operator, a trait or a type that operators give."""
        found: type = getattr(importlib.import_module(self.modules[name]), name)
        return found


BUILT_IN = _BuiltIn()
_IMPORTED: set[type] = set()  # The built-in operators whose families have been imported.
# Custom classes by full name, and then by their place, so that a definition run twice counts once.
_DEFINED: dict[str, dict[str, type[Op]]] = {}
_OFFERED: dict[str, dict[str, type[Op]]] = {}


def full_name(name: str, domain: BuiltInDomain | str) -> str:
    return name if isinstance(domain, BuiltInDomain) else f"{domain or ONNX.name}.{name}"


def is_built_in(cls: type) -> bool:
    """Whether `cls` is itself one of our operators, rather than a trait or a custom subclass."""
    return cls in _IMPORTED


def define(op_type: type[Op]) -> None:
    place, domain, is_public = op_type._definition
    if domain is ONNX or domain is LANEWISE:
        _IMPORTED.add(op_type)
    elif is_public and domain is not TRAIT:
        _DEFINED.setdefault(op_type.full_name, {})[place] = op_type


def offer(op_types: Iterable[type[Op]]) -> None:
    """Register the classes that a plugin's hook returns. They outrank those that are only defined."""
    for op_type in op_types:
        _OFFERED.setdefault(op_type.full_name, {})[op_type._definition.place] = op_type


def find(name: str, *, domain: str | None = None) -> type[Op] | None:
    """The operator whose name or full name is `name`. A built-in one comes first.

    With a `domain`, it is the operator for a model file's node of that domain and name. The domain "*" is
    for a format that has none, and finds only custom operators.
    """
    if domain == ANY_DOMAIN:
        return _custom(name) or _custom(full_name(name, ANY_DOMAIN)) or _custom(*_namesakes(name))
    if domain is None:
        return BUILT_IN.get(name) or _custom(name) or _custom(*_namesakes(name))
    built_in = BUILT_IN.get(name) if domain in ("", ONNX.name) else None
    if built_in and built_in._definition.domain is ONNX:
        return built_in
    return _custom(full_name(name, domain)) or _custom(full_name(name, ANY_DOMAIN)) or built_in


def names() -> list[str]:
    """The name of every operator. It is the full name where another operator has the same one."""
    custom = {each: next(iter(rivals.values())).name for each, rivals in (_DEFINED | _OFFERED).items()}
    taken = [*BUILT_IN, *custom.values()]
    return sorted({*BUILT_IN, *(name if taken.count(name) == 1 else each for each, name in custom.items())})


def answers_to(op: Op, names: tuple[str, ...]) -> bool:
    """Whether `names` has the full name of `op`, or its short one where no built-in operator has that."""
    return op.full_name in names or (op.name in names and op.name not in BUILT_IN)


def is_registered(op_type: type[Op]) -> bool:
    """Whether a file may name it."""
    place, _, is_public = op_type._definition
    return is_public or place in _OFFERED.get(op_type.full_name, ())


def _namesakes(name: str) -> list[str]:
    return [each for each in _DEFINED | _OFFERED if each.endswith(f".{name}")]


def _custom(*full_names: str) -> type[Op] | None:
    """The one custom class that has any of these names."""
    for table in (_OFFERED, _DEFINED):
        rivals = [op_type for each in full_names for op_type in table.get(each, {}).values()]
        if len(rivals) > 1:
            raise ModelError(
                f"the operator {rivals[0].name!r} could be {' or '.join(sorted(map(repr, rivals)))}. Give "
                f'each class its domain, as in `class {rivals[0].name}(Op, domain="com.example")`'
            )
        if rivals:
            return rivals[0]
    return None
