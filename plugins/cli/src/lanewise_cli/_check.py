"""`lanewise check`: compares each node alone with the reference backend, and then the whole model."""

import argparse
import bisect
import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import lanewise as lw
from lanewise.plugin import Array, Network, Node, Op, TensorInfo, is_a
from lanewise.plugin import operators as ops
from lanewise_cli import _inputs, _isolate, _options
from lanewise_cli._judge import Judge
from lanewise_cli._quantized import dequantize
from lanewise_cli._report import Report, printable, table

_FLOAT_TOLERANCE = 1e-3
_FP16_TOLERANCE = 2e-2
_QUANTIZED_TOLERANCE = 0.1  # For a whole model, in which one flipped rounding sets off others.
_MIN_ERROR = 1e-5  # Below this a tensor is rounding noise, whatever its relative error.
# These give plain integers that stand for quantised values, and may be one step off, like typed ones.
_QUANTIZING = (
    ops.Quantize, ops.QuantizeLinear, ops.DynamicQuantizeLinear, ops.QuantizedLookup, ops.QLinearConv,
    ops.QLinearMatMul,
)  # fmt: skip

_Culprit = dict[str, Any]  # The first node to depart, as --json shows it.


class Difference(NamedTuple):
    name: str
    error: float  # The largest absolute one. Infinite for another shape, or a NaN on one side.
    relative: float  # To the largest expected value.
    departs: bool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_model_arguments(parser)
    _inputs.add_input_arguments(parser)
    add = parser.add_argument_group("comparing").add_argument
    add("--against", type=_options.names, default=["ref"], metavar="ID,...", help="the judge (default: ref)")
    add("--expected", type=Path, metavar="FILE", help="compare only the outputs, with a .npz or .npy file")
    add("--tolerance", type=float, help="the error allowed, as a share of a tensor's largest value")


def _difference(info: TensorInfo, actual: Array, expected: Array, tolerance: float) -> Difference:
    if actual.shape != expected.shape:
        return Difference(info.name, math.inf, math.inf, True)
    quantization = info.quantization
    a = dequantize(actual, quantization).astype(np.float64)
    b = dequantize(expected, quantization if expected.dtype.kind in "iu" else None).astype(np.float64)
    with np.errstate(invalid="ignore"):
        errors = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(a - b))
    error = float(np.where(np.isnan(errors), np.inf, errors).max(initial=0))
    largest = float(np.abs(b[np.isfinite(b)]).max(initial=0))
    if quantization is not None:
        allowed = max(tolerance * largest, 1.5 * float(np.max(quantization.scale)))
    elif info.dtype.kind in "iub":
        allowed = 0
    else:
        allowed = tolerance * largest + _MIN_ERROR
    return Difference(info.name, error, error / largest if largest else error and math.inf, error > allowed)


class Checker:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._options = _options.compile_options(arguments)
        self.network = network = _options.load(arguments).to_network()
        self.inputs = _inputs.gather(arguments, network.inputs)
        self.names = _isolate.unique_names(network)
        self.nodes = _isolate.data_nodes(network.program)
        values = [value for node in self.nodes for value in node.outputs]
        fp16 = arguments.precision == "float16" or any(value.dtype == np.float16 for value in values)
        quantized = any(v.quantization or v.dtype in (np.int8, np.uint8) for v in values)
        given = arguments.tolerance
        self._node_tolerance = (_FP16_TOLERANCE if fp16 else _FLOAT_TOLERANCE) if given is None else given
        self._tolerance = _QUANTIZED_TOLERANCE if quantized and given is None else self._node_tolerance
        self.refusals: dict[str, str] = {}  # By backend, its first reason for handing nodes over.

    def _run(self, model: lw.Model, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        results = model.run(inputs)
        for handover in model.explain().handovers:
            self.refusals.setdefault(handover.backend, handover.reason)
        return results

    def compare(self, network: Network, expected: Mapping[str, Array]) -> list[Difference]:
        actual = self._run(lw.compile(network, **self._options), self.inputs)
        return [
            _difference(info, actual[info.name], expected[info.name], self._tolerance)
            for info in network.outputs
            if info.name in expected
        ]

    def first_alone(self, nodes: Sequence[Node[Op]], expected: Mapping[str, Array]) -> _Culprit | None:
        """The first of `nodes` that departs when given the inputs that it had on the judging backends."""
        apart, feeds = _isolate.cut_apart(self.network, expected)
        model = lw.compile(apart, **self._options)
        actual = self._run(model, {**self.inputs, **feeds})
        for node in nodes:
            for value in () if node.op.is_random else node.outputs:
                name = self.names[value]
                info = TensorInfo.of(name, value.type)
                found = _difference(info, actual[name], expected[name], self._node_tolerance)
                if found.departs and not (found.error == 1 and is_a(node, *_QUANTIZING)):
                    placed = [it for it in model.explain().nodes if it.name == self.names[node.output]]
                    return self._culprit(node, found, placed, alone=True)
        return None

    def first_in_context(self, expected: Mapping[str, Array]) -> _Culprit:
        """The end of the shortest prefix of the model that departs. A prefix keeps its fused kernels."""

        def prefix(last: int) -> Network:
            values = _isolate.frontier(self.network.program, self.nodes[: last + 1])
            return _isolate.returning(self.network, values, self.names)

        def departures(last: int) -> list[Difference]:
            return [found for found in self.compare(prefix(last), expected) if found.departs]

        last = bisect.bisect(range(len(self.nodes) - 1), False, key=lambda index: bool(departures(index)))
        found = departures(last) or self.compare(prefix(last), expected)
        placed = [it for it in lw.compile(prefix(last), **self._options).explain().nodes if it.kernel]
        return self._culprit(self.nodes[last], found[-1], placed[-1:], alone=False)

    def _culprit(self, node: Node[Op], found: Difference, placed: Sequence[Any], alone: bool) -> _Culprit:
        return {
            "node": node.name or self.names[node.output],
            "op": node.op.name,
            "backend": ", ".join(dict.fromkeys(it.backend for it in placed if it.backend)),
            "value": found.name,
            "error": found.error,
            "relative": found.relative,
            "alone": alone,
        }


def _read_expected(path: Path, outputs: Sequence[TensorInfo]) -> dict[str, Array]:
    loaded, names = _inputs.read_arrays(path), [info.name for info in outputs]
    if loaded is None:
        raise lw.InputError(f"{str(path)!r} is not a .npy or a .npz file")
    arrays = loaded if isinstance(loaded, dict) else dict(zip(names, [loaded], strict=False))
    if not arrays or not set(arrays) <= set(names):
        raise lw.InputError(f"{str(path)!r} holds {list(arrays)}, but the outputs are {names}")
    if any(array.dtype.kind not in "fiub" for array in arrays.values()):
        raise lw.InputError(f"{str(path)!r} holds something other than real numbers")
    return arrays


def _verdict(culprit: _Culprit, judge: str) -> str:
    place = f" on {culprit['backend']}" if culprit["backend"] else ""
    text = (
        f"The first node to depart from {judge} is {culprit['node']!r} ({culprit['op']}{place}): "
        f"its largest error is {culprit['error']:.3g}, or {culprit['relative']:.3g} of its largest value."
    )
    if not culprit["alone"]:
        text += " It is right alone, so suspect a fused kernel, or small errors that add up."
    return printable(text)


def execute(arguments: argparse.Namespace) -> Report:
    warnings.simplefilter("ignore", lw.FallbackWarning)  # Each of the many compilations would repeat it.
    checker, culprit = Checker(arguments), None
    network = checker.network
    unjudged: list[Node[Op]] = []
    if arguments.outputs:
        raise lw.InputError("check looks at every node, so it takes no --outputs")
    if arguments.expected:
        judge = str(arguments.expected)
        outputs = checker.compare(network, _read_expected(arguments.expected, network.outputs))
    else:
        judge = ",".join(arguments.against)
        oracle = Judge(arguments, network)
        expected = oracle.every_value(checker.inputs)
        unjudged = [node for node in checker.nodes if not oracle.can_run(node)]
        outputs = checker.compare(network, expected)
        if any(node.op.is_random for node in checker.nodes):  # Then only single nodes can be compared.
            outputs = []
        judged = [node for node in checker.nodes if node not in unjudged]
        culprit = checker.first_alone(judged, expected) if judged else None
        if culprit is None and checker.nodes and any(found.departs for found in outputs):
            culprit = checker.first_in_context(expected)
    agrees = culprit is None and not any(found.departs for found in outputs)
    if culprit:
        verdict = _verdict(culprit, judge)
    else:
        nodes = f"{'The other' if unjudged else 'All'} {len(checker.nodes) - len(unjudged)} nodes"
        subject = "The outputs" if arguments.expected else nodes
        verdict = f"{subject} {'agree with' if agrees else 'depart from'} {printable(judge)}."
    rows = ([it.name, f"{it.error:.3g}", f"{it.relative:.3g}", "departs" * it.departs] for it in outputs)
    lines = [table(["output", ">largest error", ">relative", ""], rows), ""] if outputs else []
    left_out = [{"node": node.name or checker.names[node.output], "op": node.op.name} for node in unjudged]
    lines += [printable(f"{it['node']!r} is not judged, as {judge} has no {it['op']}.") for it in left_out]
    for backend, reason in checker.refusals.items():
        lines.append(printable(f"{backend} refused some shapes, so others ran in its place: {reason}"))
    differences = [found._asdict() for found in outputs]
    data = {"agrees": agrees, "first": culprit, "unjudged": left_out, "outputs": differences}
    data["refusals"] = checker.refusals
    return Report("\n".join([*lines, verdict]), data, 0 if agrees else 1)
