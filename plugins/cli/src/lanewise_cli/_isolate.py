"""Variants of a network that show what each of its nodes does."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from lanewise.plugin import Array, Builder, Network, Node, Op, Program, TensorInfo, TensorType, Value


def data_nodes(program: Program) -> list[Node[Op]]:
    """The nodes that depend on the inputs' contents. The others compute constants and shapes."""
    live, nodes = set(program.inputs), []
    for node in program.nodes:
        if not node.op.reads_only_shapes and (node.op.is_random or not live.isdisjoint(node.inputs)):
            live.update(node.outputs)
            nodes.append(node)
    return nodes


def unique_names(network: Network) -> dict[Value, str]:
    """A name for each output of a node: the one that users know it by, where that is not taken."""
    outputs = zip(network.program.outputs, network.outputs, strict=True)
    known = {value: info.name for value, info in outputs}
    taken = {info.name for info in (*network.inputs, *network.outputs)}
    names = {}
    for index, node in enumerate(network.program.nodes):
        for value in node.outputs:
            name = known.get(value) or value.name or f"{node.op.name}#{index}"
            while value not in known and name in taken:
                name += "'"
            taken.add(name)
            names[value] = name
    return names


def returning(network: Network, values: Sequence[Value], names: Mapping[Value, str]) -> Network:
    """`network` with `values` for its outputs."""
    program = Program.of(network.program.inputs, network.program.nodes, values)
    outputs = tuple(TensorInfo.of(names[value], value.type) for value in values)
    return replace(network, program=program, outputs=outputs)


def with_every_output(network: Network) -> Network:
    values = list(_outputs(data_nodes(network.program)))
    return returning(network, values, unique_names(network)) if values else network


def cut_apart(network: Network, results: Mapping[str, Array]) -> tuple[Network, dict[str, Array]]:
    """A network in which each node reads `results`, by name, instead of the nodes before it.

    No error can then spread from one node to the next. Returns it with the further inputs that it needs.
    """
    names, program, builder = unique_names(network), network.program, Builder()
    cut = set(_outputs(data_nodes(program)))
    sources: dict[Value, Value] = {}
    outputs: dict[str, Value] = {}
    feeds: dict[Value, Array] = {}
    for node in program.nodes:
        reads = tuple(dict.fromkeys(node.present_inputs))
        renamed = Node(node.op, node.inputs, node.outputs, names[node.output])
        copies = builder.inline(Program(reads, (renamed,), node.outputs), [sources.get(v, v) for v in reads])
        for value, copy in zip(node.outputs, copies, strict=True):
            sources[value] = copy
            if value in cut:
                name, array = names[value], results[names[value]]
                outputs[name] = copy
                sources[value] = Value(TensorType(value.element, array.shape), f"{name} (expected)")
                feeds[sources[value]] = array
    infos = tuple(TensorInfo.of(name, value.type) for name, value in outputs.items())
    apart = builder.program([*program.inputs, *feeds], outputs.values())
    return replace(network, program=apart, outputs=infos), {it.name: array for it, array in feeds.items()}


def alone(node: Node[Op]) -> Network:
    """A network of just `node`, whose inputs are the operands that are not constants."""
    operands = tuple(dict.fromkeys(value for value in node.present_inputs if not value.is_constant))
    inputs = [Value(value.type, f"input {index}") for index, value in enumerate(operands)]
    builder = Builder()
    outputs = builder.inline(Program(operands, (node,), node.outputs), inputs)
    infos = tuple(TensorInfo.of(f"output {index}", value.type) for index, value in enumerate(outputs))
    return Network(builder.program(inputs, outputs), infos)


def frontier(program: Program, nodes: Sequence[Node[Op]]) -> list[Value]:
    """The outputs of `nodes` that are returned, or that any other node reads."""
    inside = set(nodes)
    read = {value for node in program.nodes if node not in inside for value in node.inputs}
    return [value for value in _outputs(nodes) if value in read or value in program.outputs]


def _outputs(nodes: Iterable[Node[Op]]) -> Iterator[Value]:
    return (value for node in nodes for value in node.outputs)
