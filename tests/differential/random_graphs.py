"""Random valid graphs: single nodes from the kit's recipes, and spelt-out patterns among them."""

import random
from dataclasses import dataclass

import float_patterns  # noqa: F401  Importing registers the patterns.
import layer_patterns  # noqa: F401
import numpy as np
import quantized_patterns  # noqa: F401
from spelling import PATTERNS, Speller

import lanewise as lw
from lanewise._ir.registry import BUILT_IN
from lanewise.plugin import Node, Program
from lanewise.plugin import operators as ops
from lanewise.testing._cases import Unsuitable, draw_node, first_operand, is_comparable
from lanewise.testing._draw import FLOAT32, Draw
from lanewise.testing._trials import Trial

ALL = [op_type for _, op_type in sorted(BUILT_IN.items()) if is_comparable(op_type)]
IMAGE = [op_type for op_type in ALL if issubclass(op_type, ops.ImageOp)]
COMMON = [
    *[ops.Conv] * 4, *[ops.Add] * 3, *[ops.MatMul, ops.Mul, ops.Concat, ops.Transpose] * 2, ops.Gemm, ops.Sub,
    ops.Relu, ops.Clip, ops.Sigmoid, ops.HardSwish, ops.MaxPool, ops.AveragePool, ops.GlobalAveragePool,
    ops.BatchNormalization, ops.ConvTranspose, ops.Split, ops.Slice, ops.Pad, ops.Reshape, ops.Resize,
    ops.ReduceMean, ops.Softmax, ops.LayerNormalization, ops.Quantize, ops.Dequantize,
]  # fmt: skip
VOCABULARIES = {
    "network": COMMON,
    "quantized": COMMON,
    "anything": COMMON + ALL,
    "image": [*IMAGE, ops.Add, ops.Sub, ops.Mul, ops.Cast, ops.Slice],
}

_KINDS = {"network": 13, "quantized": 3, "anything": 5, "image": 1}
_PATTERN_CHANCES = {"network": 0.6, "quantized": 0.1, "anything": 0.2, "image": 0}
_NEAR_MISS_CHANCE = 0.35
_ATTEMPTS = 8


@dataclass(frozen=True)
class Spec:
    """All that decides a graph."""

    seed: int
    kind: str
    steps: tuple[int, ...]  # A seed for each node or pattern.
    special_values: bool
    empty: bool
    symbolic: bool
    extra_output_chance: float  # That a value is returned although a node reads it.

    @classmethod
    def of(cls, seed):
        choice = random.Random(seed)
        (kind,) = choice.choices(list(_KINDS), list(_KINDS.values()))
        steps = tuple(choice.getrandbits(32) for _ in range(choice.randint(1, 7)))
        flags = [choice.random() < chance for chance in (0.05, 0.03, 0.5)]
        return cls(seed, kind, steps, *flags, choice.choice([0, 0, 0.05, 0.3]))


class RandomGraph:
    """`values` are those steady enough to be read by further nodes, and to be compared."""

    def __init__(self, spec):
        self.spec, self.nodes = spec, []
        draw = Draw(spec.seed)
        self.channels_last = draw.one_of(False, False, True, None)
        self.trial = Trial(draw.arrays, spec.seed)
        self.values = [self._first_input(draw)]
        for step in spec.steps:
            self._take_step(f"{spec.seed} {step}")
        read = {value for node in self.nodes for value in node.inputs}
        outputs = [v for v in self.values[1:] if v not in read or draw.flag(spec.extra_output_chance)]
        if not outputs or draw.flag(spec.extra_output_chance):
            outputs.append(self.values[0])
        nodes = Program.of([], self.nodes, outputs).nodes
        operands = (*(value for node in nodes for value in node.present_inputs), *outputs)
        made = {value for node in nodes for value in node.outputs}
        inputs = [v for v in dict.fromkeys(operands) if not v.is_constant and v not in made]
        self.program = Program.of(inputs, nodes, outputs)

    def _first_input(self, draw):
        kind = self.spec.kind
        if kind == "image":
            return first_operand(draw, draw.one_of(ops.BoxBlur, ops.ConvertColor))
        elements = {"network": FLOAT32, "quantized": draw.quantized(draw.one_of("int8", "uint8"))}
        element = elements[kind] if kind in elements else draw.element()
        shape = list(draw.shape(draw.one_of(1, 2, 3, 3, 4, 4, 4, 4, 5)))
        if self.spec.empty:
            shape[draw.axis(len(shape))] = 0
        array = draw.array(shape, element)
        if self.spec.special_values and array.dtype.kind == "f" and array.size:
            array.flat[draw.integers((3,), 0, array.size - 1)] = draw.several(3, np.nan, np.inf, -np.inf)
        return draw.input(array, element)

    def _take_step(self, seed):
        choice = Draw(seed)
        pattern = choice.flag(_PATTERN_CHANCES[self.spec.kind]) and choice.one_of(*PATTERNS)
        for attempt in range(_ATTEMPTS):
            attempt_seed = f"{seed} {attempt}"
            nodes = self._spelt(pattern, attempt_seed) if pattern else self._one_node(attempt_seed)
            if nodes and self._keep(nodes):
                return

    def _operand(self, draw, suits=lambda value: True):
        """Mostly the latest value."""
        known = [value for value in self.values if value.type.is_concrete and suits(value)]
        return known[max(-len(known), -draw.one_of(1, 1, 1, 1, 2, 3, 5))] if known else None

    def _sharing_draw(self, seed):
        """Often reuses a value of the graph for an operand, the same one twice included."""
        draw = Draw(seed, self.channels_last)
        draw.arrays, draw.shared = self.trial.arrays, self.values
        return draw

    def _one_node(self, seed):
        draw = self._sharing_draw(seed)
        node = draw_node(draw, draw.one_of(*VOCABULARIES[self.spec.kind]), self._operand(draw))
        return node and [node]

    def _spelt(self, pattern, seed):
        """The pattern's nodes. A near miss is spelt twice, since the first time counts the places to slip."""
        choice = Draw(f"{seed} slip")
        try:
            speller, result = self._spell(pattern, seed, None)
            if speller.places and choice.flag(_NEAR_MISS_CHANCE):
                speller, result = self._spell(pattern, seed, choice.integer(0, speller.places - 1))
        except (lw.ModelError, lw.UnsupportedError):
            return None
        return speller.program([], [result]).nodes

    def _spell(self, pattern, seed, slip):
        draw = self._sharing_draw(seed)
        dtype = np.dtype(draw.one_of(*pattern.dtypes))

        def suits(value):
            return value.element == dtype and value.rank in pattern.ranks and 0 not in value.sizes

        x = pattern.first(draw) if pattern.first else self._operand(draw, suits)
        speller = Speller(draw, slip)
        return speller, pattern.spell(
            speller, x or draw.tensor(draw.shape(draw.one_of(*pattern.ranks)), dtype)
        )

    def _keep(self, nodes):
        """Add the nodes if the last is steady. Those before it need not be, as masked scores are not."""
        try:
            for node in nodes:
                self.trial.add(node)
        except Unsuitable:
            return False
        if not all(map(self.trial.is_steady, nodes[-1].outputs)):
            return False
        for node in nodes:
            self.nodes.append(Node(node.op, node.inputs, node.outputs, f"n{len(self.nodes)}"))
            self.values += filter(self.trial.is_steady, node.outputs)
        return True
