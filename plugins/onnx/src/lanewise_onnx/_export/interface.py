"""The names of a file's inputs and outputs."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from lanewise import Graph, InputError, Model, ModelError, UnsupportedError
from lanewise.plugin import Builder, Network, Program, TensorInfo, Value, is_a
from lanewise.plugin import operators as ops


class Names:
    """Gives out each name once, since ONNX knows a tensor only by its name."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._numbers = itertools.count(1)

    def new(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            name = f"{wanted}_{next(self._numbers)}"
        self._taken.add(name)
        return name


def network_of(graph: Graph | Model | Network | Program) -> Network:
    """`graph`, with a name of its own for each input and output."""
    if isinstance(graph, Program):
        network = _with_names(graph)
    elif isinstance(graph, Graph | Model):
        network = graph.to_network()
    elif isinstance(graph, Network):
        network = graph
    else:
        raise InputError(
            f"export takes a Graph, a Model or a Program, not {type(graph).__name__}. Use `lanewise.load` "
            "for a file, and `function.compile(*arrays)` for a function under `jit`"
        )
    if not network.outputs:
        raise ModelError("the graph has no outputs")
    _check_names(network)
    return network


def _with_names(program: Program) -> Network:
    """Its values may have no name, or share one. The body of a `Subgraph` lists constants as inputs too."""
    names, builder = Names(), Builder()
    free = [value for value in program.inputs if not value.is_constant]
    inputs = {it: Value(it.type, names.new(it.name or f"input_{at}")) for at, it in enumerate(free)}
    for node in program.nodes:
        builder.append(node.reading(inputs))
    infos = tuple(
        TensorInfo.of(names.new(value.name or f"output_{at}"), value.type)
        for at, value in enumerate(program.outputs)
    )
    return Network(builder.program(inputs.values(), (inputs.get(it, it) for it in program.outputs)), infos)


def _check_names(network: Network) -> None:
    program = network.program
    inputs = {value.name: value for value in program.inputs}
    if "" in inputs or not all(info.name for info in network.outputs):
        raise UnsupportedError("ONNX needs a name for each input and output, and one of these is empty")
    for info, value in zip(network.outputs, program.outputs, strict=True):
        if inputs.get(info.name, value) is value:
            continue
        if info.name in network.defaults:
            raise UnsupportedError(
                f"ONNX has no variables, and {_assigner(program, value)} keeps state in {info.name!r}, "
                "as TFLite's ASSIGN_VARIABLE and its recurrent layers do"
            )
        raise UnsupportedError(f"in ONNX an input and another output cannot both be called {info.name!r}")


def _assigner(program: Program, value: Value) -> str:
    """The node that computes `value`, rather than one that only gives it another shape."""
    node = program.producers.get(value)
    while is_a(node, ops.View, ops.Reinterpret) and node.inputs[0] in program.producers:
        node = program.producers[node.inputs[0]]
    return "the graph" if node is None else f"{node.op.name} {node.name!r}"
