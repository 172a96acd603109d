"""Checks the graph after every pass, core's and the backends'."""

import contextlib
import posixpath
from unittest import mock

import pytest

from lanewise import ModelError
from lanewise._ir.infer import retype
from lanewise._passes.fold import Folder
from lanewise._passes.log import current_log
from lanewise.plugin import Composite, Pass, Quantized


class BrokenPass(BaseException):
    """Not an `Exception`, which core would answer by giving a backend's nodes to the next backend."""


def faults(before, after):
    """What is wrong with the program `after`, which a pass made of `before`."""
    defined = set(after.inputs)
    for node in after.nodes:
        for value in node.present_inputs:
            if not (value.is_constant or value in defined):
                yield f"{node} reads {value}, which is not defined before it"
        for value in node.outputs:
            if value.is_constant or value in defined:
                yield f"{node} defines {value} a second time"
            defined.add(value)
        yield from _type_faults(node)
        for body in node.op.bodies().values():
            yield from faults(body, body)
    for value in after.outputs:
        if not (value.is_constant or value in defined):
            yield f"nothing defines the output {value}"
    for kind, old, new in ("inputs", before.inputs, after.inputs), ("outputs", before.outputs, after.outputs):
        if len(old) != len(new) or not all(map(_agree, old, new)):
            yield f"the {kind} were {list(old)}, and are {list(new)}"


def _type_faults(node):
    try:
        elements, inferred = node.op.infer_elements(node.inputs), retype(node, node.inputs).outputs
    except ModelError as error:
        yield f"{node} breaks its operator's rules: {error}"
        return
    if isinstance(node.op, Composite):  # Its rules are those of the nodes that it stands for.
        elements = [value.element for value in node.op.inner(node.inputs).outputs]
    for index, (value, expected) in enumerate(zip(node.outputs, inferred, strict=True)):
        element = elements[min(index, len(elements) - 1)]
        # A node may quantise what its operator computes in float32, and in its own way.
        is_requantized = value.quantization and (element == "float32" or isinstance(element, Quantized))
        if not (value.element == element or is_requantized) or not _agree(value, expected):
            yield f"{node} gives {value.type}, not {expected.type._replace(element=element)}"


def _agree(first, second):
    """One may know sizes that the other does not."""
    a, b = first.type.shape, second.type.shape
    if first.element != second.element or a is None or b is None:
        return first.element == second.element
    return len(a) == len(b) and all(x == y for x, y in zip(a, b, strict=True) if type(x) is type(y) is int)


def _checked(name, before, after):
    if fault := next(faults(before, after), None):
        raise BrokenPass(f"after the pass {posixpath.join(current_log().running, name)}, {fault}")
    return after


@contextlib.contextmanager
def validating_passes(run=Pass.__call__, specialize=Folder.specialize):
    """Whatever compiles meanwhile raises `BrokenPass` at the first pass that leaves an invalid graph."""

    def checked_run(each, program, context):
        result = run(each, program, context)
        is_same = (result.nodes, result.outputs) == (program.nodes, program.outputs)
        return result if is_same else _checked(each.name, program, result)

    def checked_specialize(folder, program, *arguments, **keywords):
        return _checked("specialize", program, specialize(folder, program, *arguments, **keywords))

    with (
        mock.patch.object(Pass, "__call__", checked_run),
        mock.patch.object(Folder, "specialize", checked_specialize),
    ):
        yield


@pytest.fixture(autouse=True)
def valid_graphs():
    """A `conftest.py` imports this, to have all its tests validate their graphs."""
    with validating_passes():
        yield
