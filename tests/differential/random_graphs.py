"""Random valid graphs, each with its expected outputs and the error that rounding may add to them.

Each node is evaluated on the reference backend as it is added: once exactly, and several times with noise of
the size of rounding errors on every inexact result so far. How far the noisy runs spread is the tolerance.
A node that magnifies the noise too much, as Floor does at a whole number, is drawn again.
"""

import math
import random
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from lanewise._operators.image import ImageOp
from lanewise.plugin import Node, Program, operators
from lanewise.testing._cases import draw_node, find_recipe, first_operand
from lanewise.testing._draw import FLOAT32, Draw
from lanewise.testing._reference import evaluate, may_round_differently, reference

ALL = [name for name in operators.names() if find_recipe(name)]
IMAGE = [name for name in ALL if issubclass(operators.find(name), ImageOp)]
COMMON = """Conv Conv Conv Conv MatMul MatMul Gemm Add Add Add Mul Mul Sub Relu Clip Sigmoid HardSwish MaxPool
AveragePool GlobalAveragePool BatchNormalization ConvTranspose Concat Concat Split Slice Pad
Transpose Transpose
Reshape Resize ReduceMean Softmax LayerNormalization Quantize Dequantize""".split()  # noqa: SIM905
VOCABULARIES = {
    "network": COMMON,
    "quantized": COMMON,
    "anything": COMMON + ALL,
    "image": [*IMAGE, "Add", "Sub", "Mul", "Cast", "Slice"],
}

_NOISE = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-13}
_NOISY_RUNS = 4  # In pairs of opposite signs, so that one of each pair crosses any threshold that is near.
_EXACT_ON_FLOATS = """Abs Ceil Clip Concat Floor GlobalMaxPool Hardmax Max MaxPool Min Neg ReduceMax ReduceMin
Relu
Round Sign Where""".split()  # noqa: SIM905
_MOST_ELEMENTS = 40_000
_ATTEMPTS = 8


@dataclass(frozen=True)
class Spec:
    """All that decides a graph. Pass the one that Hypothesis prints to `RandomGraph` to see it again."""

    kind: str
    seed: int
    steps: tuple[tuple[int, int], ...]  # For each node: how many values back its operand is, and a seed.
    special_values: bool = False
    empty: bool = False
    symbolic: bool = False
    extra_outputs: int = 0  # A bit for each value that is returned although a node reads it.


_KINDS = ["network", "network", "quantized", "anything", "anything", "image"]
_STEPS_BACK = [0, 0, 0, 0, 1, 2, 4]


def seeded_spec(seed):
    choice = random.Random(seed)
    steps = tuple((choice.choice(_STEPS_BACK), choice.getrandbits(32)) for _ in range(choice.randint(1, 9)))
    flags = (choice.random() < chance for chance in (0.1, 0.1, 0.3))
    return Spec(choice.choice(_KINDS), choice.getrandbits(32), steps, *flags, choice.getrandbits(4))


_SEEDS = st.integers(0, 2**32)
_RARELY = st.integers(0, 9).map(lambda roll: roll == 7)
specs = st.builds(
    Spec,
    kind=st.sampled_from(_KINDS),
    seed=_SEEDS,
    steps=st.lists(st.tuples(st.sampled_from(_STEPS_BACK), _SEEDS), min_size=1, max_size=9).map(tuple),
    special_values=_RARELY,
    empty=_RARELY,
    symbolic=st.booleans(),
    extra_outputs=st.one_of(st.just(0), st.integers(0, 255)),
)


class _SharingDraw(Draw):
    """Often reuses a value of the graph for an operand, the same one twice included."""

    def __init__(self, seed, graph):
        super().__init__(seed, graph.channels_last)
        self.arrays, self._graph = graph.arrays, graph

    def like(self, x, shape, constant_chance=0.5):
        fitting = [v for v in self._graph.values if v.sizes == tuple(shape) and _same_kind(v, x)]
        if fitting and self.flag(0.7):
            return self.one_of(*fitting)
        return super().like(x, shape, constant_chance)


def _same_kind(a, b):
    return a.dtype == b.dtype and bool(a.quantization) == bool(b.quantization)


class RandomGraph:
    def __init__(self, spec):
        self.spec, self.nodes = spec, []
        draw = Draw(spec.seed)
        self.channels_last = draw.one_of(False, False, True, None)
        self.values, self.arrays = [self._first_input(draw)], draw.arrays
        self._noisy = [{} for _ in range(_NOISY_RUNS)]
        self._inexact = set()
        for back, seed in spec.steps:
            known = [value for value in self.values if value.type.is_concrete]
            self._add_node(known[max(-len(known), -1 - back)], seed)
        read = {value for node in self.nodes for value in node.inputs}
        self.outputs = [
            value
            for index, value in enumerate(self.values)
            if value not in read or spec.extra_outputs >> index & 1
        ]
        operands = (self.values[0], *(value for node in self.nodes for value in node.present_inputs))
        made = {value for node in self.nodes for value in node.outputs}
        self.inputs = [v for v in dict.fromkeys(operands) if not v.is_constant and v not in made]
        self.program = Program.of(self.inputs, self.nodes, self.outputs)

    def _first_input(self, draw):
        kind = self.spec.kind
        if kind == "image":
            return first_operand(draw, find_recipe(draw.one_of("BoxBlur", "ConvertColor")))
        elements = {"network": FLOAT32, "quantized": draw.quantized(draw.one_of("int8", "uint8"))}
        element = elements[kind] if kind in elements else draw.element()
        shape = list(draw.shape(draw.one_of(1, 2, 3, 4, 4, 4, 4, 5)))
        if self.spec.empty:
            shape[draw.axis(len(shape))] = 0
        array = draw.array(shape, element)
        if self.spec.special_values and array.dtype.kind == "f" and array.size:
            array.flat[draw.integers((3,), 0, array.size - 1)] = draw.several(3, np.nan, np.inf, -np.inf)
        return draw.input(array, element)

    def _add_node(self, x, seed):
        for attempt in range(_ATTEMPTS):
            draw = _SharingDraw(f"{self.spec.seed} {len(self.nodes)} {seed} {attempt}", self)
            name = draw.one_of(*VOCABULARIES[self.spec.kind])
            node = draw_node(draw, name, find_recipe(name), x)
            if node and self._is_suitable(node) and self._evaluate(node, seed):
                self.nodes.append(Node(node.op, node.inputs, node.outputs, f"n{len(self.nodes)}"))
                self.values += node.outputs
                return

    def _is_suitable(self, node):
        if reference().refusal(node):
            return False
        if any(v.type.is_concrete and math.prod(v.sizes) > _MOST_ELEMENTS for v in node.outputs):
            return False
        if node.op.name == "Attention" and node.op.is_causal:  # A NaN in a hidden key may or may not show.
            return all(
                np.isfinite(self.arrays[value]).all() for value in node.inputs[:3] if value in self.arrays
            )
        # Winograd, and the phases of a transposed convolution, spread a NaN or an infinity over their tiles.
        return node.op.name not in ("Conv", "ConvTranspose") or bool(
            np.isfinite(self.arrays[node.inputs[0]]).all()
        )

    def _evaluate(self, node, seed):
        """Record the node's results, and say whether they are steady enough to be compared."""
        clean = evaluate(node, self.arrays)
        self.arrays.update(zip(node.outputs, clean, strict=True))
        disturbed = any(value in self._noisy[0] for value in node.inputs)
        for run, noisy in enumerate(self._noisy):
            generator = np.random.default_rng([seed, len(self.nodes), run // 2])
            results = evaluate(node, self.arrays | noisy) if disturbed else clean
            for value, result in zip(node.outputs, results, strict=True):
                signs = generator.choice([-1, 1], result.shape) * (-1) ** run
                noisy[value] = self._with_noise(node, value, result, signs)
        rounds = any(may_round_differently(node, v) or _noise_of(node, v) for v in node.outputs)
        if rounds or not self._inexact.isdisjoint(node.inputs):
            self._inexact.update(node.outputs)
        return all(self._is_steady(node, value) for value in node.outputs)

    def _with_noise(self, node, value, result, signs):
        if result.dtype.kind == "f":
            operands = (self.arrays[v] for v in node.present_inputs if v.dtype.kind == "f")
            size = _noise_of(node, value) * max(0.1, *map(_largest, (result, *operands)))
            with np.errstate(over="ignore"):  # The sign of a zero is not promised either.
                return (np.where(result == 0, signs * 0.0, result) + signs * size).astype(result.dtype)
        copies = node.op.moves_data and value.element == node.inputs[0].element
        if may_round_differently(node, value) or (value.quantization and not copies):
            limits = np.iinfo(result.dtype)
            return np.asarray(np.clip(result + signs, limits.min, limits.max), result.dtype)
        return result

    def _is_steady(self, node, value):
        spread, array = self._spread(value), self.arrays[value]
        if array.dtype.kind == "f":
            return _largest(array) < 1e4 and spread <= 0.05 * max(_largest(array), 0.1)
        return spread <= (8 if value.quantization or may_round_differently(node, value) else 0)

    def _spread(self, value):
        return max(
            distance(noisy.get(value, self.arrays[value]), self.arrays[value]) for noisy in self._noisy
        )

    def tolerance(self, value, exact_sums=True):
        """`exact_sums` is false for a runtime that computes quantised operators in floating point."""
        if self.arrays[value].dtype == np.float64 and not exact_sums:  # ONNX's attributes are float32.
            return 1e6 * self._spread(value)
        if self.arrays[value].dtype.kind == "f":
            return 4 * self._spread(value) if value in self._inexact or not exact_sums else 0
        return 2 * self._spread(value) if value in self._inexact or not exact_sums else 0

    def __str__(self):
        labels = {value: f"x{index}" for index, value in enumerate(self.inputs)}
        labels |= {value: f"v{index}" for index, value in enumerate(self.values) if index}

        def spelt(value):
            if value is None or value in labels:
                return labels.get(value, "None")
            return f"{value.array().tolist()}" if value.array().size <= 8 else f"constant {value.type}"

        lines = [repr(self.spec), *(f"{labels[value]}: {value.type}" for value in self.inputs)]
        for node in self.nodes:
            outputs = ", ".join(f"{labels[value]}: {value.type}" for value in node.outputs)
            lines.append(f"{outputs} = {node.op} of {', '.join(map(spelt, node.inputs))}")
        return "\n".join([*lines, f"returns {', '.join(labels[value] for value in self.outputs)}"])


def _noise_of(node, value):
    if value.dtype.kind != "f":
        return 0
    if node.op.name.startswith("Dynamic"):
        return 5e-3  # One of its inner roundings to 8 bits may flip.
    is_exact = node.op.moves_data or node.op.name in _EXACT_ON_FLOATS
    return 0 if is_exact and node.inputs[0].quantization is None else _NOISE[value.dtype.name]


def _largest(array):
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


def distance(actual, expected):
    """The largest difference. Another shape, or a NaN or an infinity in another place, is infinitely far."""
    if actual.shape != expected.shape:
        return math.inf
    a, b = actual.astype(np.float64), expected.astype(np.float64)
    with np.errstate(invalid="ignore"):
        differences = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(a - b))
    return float(np.where(np.isnan(differences), np.inf, differences).max(initial=0))
