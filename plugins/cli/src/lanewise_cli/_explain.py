"""`lanewise explain`"""

import argparse
import contextlib
import dataclasses
import itertools
from collections import Counter, defaultdict
from typing import Any

import lanewise as lw
from lanewise_cli import _inputs, _options
from lanewise_cli._report import Report, format_bytes, format_shape, note, printable, table

_COLOURS = ("#a6cee3", "#fdbf6f", "#b2df8a", "#cab2d6", "#fb9a99", "#ffff99")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_model_arguments(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--dot", action="store_true", help="print the graph for Graphviz, coloured by backend")
    add("--passes", action="store_true", help="also show which rewrite rules fired, and why others declined")


def execute(arguments: argparse.Namespace) -> Report:
    model = _options.compile_model(arguments)
    _plan_one_batch(model)
    explanation = model.explain(passes=arguments.passes)
    tensors = {
        kind: [{"name": info.name, "dtype": str(info.dtype), "shape": info.shape} for info in infos]
        for kind, infos in (("inputs", model.inputs), ("outputs", model.outputs))
    }
    text = _dot(model, explanation) if arguments.dot else _text(model, explanation)
    data = dataclasses.asdict(explanation)
    if not arguments.passes:
        del data["passes"], data["rules"]
    return Report(text, tensors | data)


def _plan_one_batch(model: lw.Model) -> None:
    """Kernels and the arena follow from shapes. Where only the batch is open, 1 is the one to show."""
    open_shapes = [info.shape for info in model.inputs if not _options.is_fixed(info)]
    if open_shapes and all(shape and all(isinstance(d, int) for d in shape[1:]) for shape in open_shapes):
        # A model may need a longer first axis, or real data; it can still be explained without a plan.
        with contextlib.suppress(lw.Error):
            model.run({info.name: _inputs.generated(info) for info in model.inputs})
            note("the kernels and the arena are for a batch of 1; --shape gives another")


def _text(model: lw.Model, explanation: Any) -> str:
    """The nodes first, so that the summary, or the rules if they were asked for, stay on the screen."""
    nodes, edges = explanation.nodes, explanation.edges
    rows = ([node.backend, node.summary, node.kernel or "", node.name] for node in nodes)
    parts = [table(["backend", "operator", "kernel", "node"], rows), _tensors(model), _by_backend(nodes)]
    if refusals := Counter((node.op, *refusal) for node in nodes for refusal in node.refusals.items()):
        rows = ([str(count), *refusal] for refusal, count in refusals.most_common())
        parts.append(table([">nodes", "operator", "refused by", "because"], rows))
    if handovers := explanation.handovers:
        rows = ([it.node, it.shapes, it.backend, ", ".join(it.takers), it.reason] for it in handovers)
        parts.append(table(["node", "at shapes", "refused by", "handed to", "because"], rows))
    if edges:
        rows = ([edge.source, edge.target, edge.strategy, edge.value] for edge in edges)
        parts.append(table(["from", "to", "crossing", "value"], rows))
    arena = explanation.arena_bytes
    totals = [
        f"crossings  {len(edges)}",
        f"arena      {'not known until --shape fixes the inputs' if arena is None else format_bytes(arena)}",
        f"weights    {format_bytes(explanation.weight_bytes)}",
    ]
    parts.append("\n".join(totals))
    if explanation.passes:
        rows = ([it.pass_name, it.rule, it.node, it.op, it.declined or ""] for it in explanation.rules)
        parts.append(table(["pass", "outcome"], explanation.passes.items()))
        parts.append(table(["pass", "rule", "node", "operator", "declined because"], rows))
    return "\n\n".join(parts)


def _tensors(model: lw.Model) -> str:
    rows = (
        [kind, info.name, f"{info.quantization or info.dtype}", format_shape(info.shape)]
        for kind, infos in (("input", model.inputs), ("output", model.outputs))
        for info in infos
    )
    return table(["tensor", "name", "type", "shape"], rows)


def _by_backend(nodes: list[Any]) -> str:
    """Fused operators count too, since a whole subgraph is one node."""
    totals = Counter(node.backend for node in nodes)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for node in nodes:
        counts[node.backend].update([node.op, *node.fused])
    rows = (
        [backend, totals[backend], ", ".join(f"{count} {op}" for op, count in ops.most_common())]
        for backend, ops in counts.items()
    )
    return table(["backend", ">nodes", "operators"], rows)


def _quoted(*lines: str) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'


def _dot(model: lw.Model, explanation: Any) -> str:
    """Vertices have generated ids, so a name from the file is only ever a quoted label."""
    nodes = explanation.nodes
    backends = dict.fromkeys(node.backend for node in nodes)
    colours = dict(zip(backends, itertools.cycle(_COLOURS), strict=False))
    crossings = {(edge.value, edge.target): edge.strategy for edge in explanation.edges}
    sources = {info.name: f"input{index}" for index, info in enumerate(model.inputs)}
    sources |= {label: f"node{index}" for index, node in enumerate(nodes) for label in node.outputs}
    lines = ['node [shape=box, style="filled,rounded", fillcolor=white, fontname="sans-serif"]']
    for kind, infos in ("input", model.inputs), ("output", model.outputs):
        for index, info in enumerate(infos):
            label = _quoted(info.name, f"{info.dtype}{format_shape(info.shape)}")
            lines.append(f"{kind}{index} [shape=ellipse, label={label}]")
    for index, node in enumerate(nodes):
        label = _quoted(node.summary, node.name, node.backend)
        lines.append(f'node{index} [label={label}, fillcolor="{colours[node.backend]}"]')
        for value in filter(sources.__contains__, dict.fromkeys(node.inputs)):
            strategy = crossings.get((value, node.backend))
            style = f" [color=red, penwidth=2, label={_quoted(strategy)}]" if strategy else ""
            lines.append(f"{sources[value]} -> node{index}{style}")
    for index, info in enumerate(model.outputs):
        if info.name in sources:
            lines.append(f"{sources[info.name]} -> output{index}")
    return "\n".join(["digraph {", *(f"  {line};" for line in lines), "}"])
