"""A graph's expected values on one set of inputs, and the error that rounding may add to them.

Each node is evaluated alone by the oracle, with no pass or plan in between: once exactly, and
several times with noise of the size of rounding errors on every inexact result so far. How far the noisy runs
spread is the tolerance. A value that magnifies the noise too much, as Floor does at a whole number, is
unsteady, and cannot be compared.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.infer import retype
from lanewise._ir.op import Op
from lanewise._ir.types import Array
from lanewise._ir.value import Value
from lanewise._passes.fold import Compute
from lanewise.testing._cases import Unsuitable
from lanewise.testing._recipes.elementwise import cast_is_defined
from lanewise.testing._reference import Oracle
from lanewise.testing._tolerance import may_round_differently

_NOISE = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-13}
_NOISY_RUNS = 4  # In pairs of opposite signs, so that one of each pair crosses any threshold that is near.
_EXACT_ON_FLOATS = (
    ops.Abs, ops.Ceil, ops.Clip, ops.Concat, ops.Floor, ops.GlobalMaxPool, ops.Hardmax, ops.Max, ops.MaxPool,
    ops.Min, ops.Neg, ops.ReduceMax, ops.ReduceMin, ops.Relu, ops.Round, ops.Sign, ops.Where,
)  # fmt: skip
_NEVER_CANCEL = (ops.Mul, ops.Div, ops.DynamicQuantizeLinear)  # So their error is relative to their result.
_KEEP_TIES = (ops.Dequantize, ops.DequantizeLinear)
_INTEGER_SUMS = (ops.ConvInteger, ops.MatMulInteger)
_MIN_MASK = 1e8  # Added to a score, a number this large gives itself, so it says nothing of the noise.


class Trial:
    """`arrays` has the elements of the inputs, and gains those of each node that is added.

    `noise` is the relative error of a float32 result, and `steps` is how far any quantised one may be off.
    """

    def __init__(
        self,
        arrays: dict[Value, Array],
        seed: int,
        oracle: Oracle | None = None,
        noise: float = _NOISE["float32"],
        steps: int = 0,
        max_elements: int = 40_000,
    ) -> None:
        self.arrays, self._seed, self._oracle = arrays, seed, oracle or Oracle()
        self._noise, self._steps = _NOISE | {"float32": noise}, steps
        self._max_elements = max_elements
        self._noisy: list[dict[Value, Array]] = [{} for _ in range(_NOISY_RUNS)]
        self._inexact: set[Value] = set()
        self._unsteady: set[Value] = set()
        self._spreads: dict[Value, float] = {}

    def array(self, value: Value) -> Array:
        return value.array() if value.is_constant else self.arrays[value]

    def add(self, node: Node[Op]) -> None:
        """Record the node's results. Raises `lw.Error` where its operands do not fit it.

        Raises `Unsuitable` if it has no one right answer on them, or is too large to be worth its time.
        """
        operands = [value and self.array(value) for value in node.inputs]
        compute = _evaluator(self._oracle, node, operands, self._max_elements)
        clean = compute(operands)
        self.arrays.update(zip(node.outputs, clean, strict=True))
        for run, noisy in enumerate(self._noisy):
            generator = np.random.default_rng([self._seed, len(self._spreads), run // 2])
            shaken = [noisy.get(*pair) for pair in zip(node.inputs, operands, strict=True)]
            results = compute(shaken) if any(value in noisy for value in node.inputs) else clean
            for value, result in zip(node.outputs, results, strict=True):
                shape = () if is_a(node, *_KEEP_TIES) else result.shape
                signs = (generator.integers(0, 2, shape) * 2 - 1) * (-1) ** run
                if (
                    self._steps and value.quantization and run < 2
                ):  # A device that truncates errs to one side.
                    signs = np.full(shape, (-1) ** run)
                weights = generator.uniform(1, 1.5, shape)  # Or two nodes' noise would often cancel.
                noisy[value] = self._with_noise(node, value, result, signs, weights)
        rounds = any(self._rounds(node, value) for value in node.outputs)
        if rounds or _rounds_its_bias(node) or not self._inexact.isdisjoint(node.inputs):
            self._inexact.update(node.outputs)
        for value, array in zip(node.outputs, clean, strict=True):
            self._spreads[value] = spread = max(distance(noisy[value], array) for noisy in self._noisy)
            if not _is_steady(node, value, array, spread, max(self._steps, 1)):
                self._unsteady.add(value)

    def is_steady(self, value: Value) -> bool:
        return value not in self._unsteady

    def tolerance(self, value: Value, exact_sums: bool = True) -> float:
        """`exact_sums` is false for a runtime that computes quantised operators in floating point."""
        dtype, spread = value.dtype, self._spreads.get(value, 0)
        if dtype == np.float64 and not exact_sums:  # ONNX's attributes are float32.
            return 1e6 * spread
        if exact_sums and value not in self._inexact:
            return 0
        return (4 if dtype.kind == "f" else 2) * spread

    def _rounds(self, node: Node[Op], value: Value) -> bool:
        is_off = self._steps and value.quantization
        return bool(is_off or may_round_differently(node, value) or self._noise_of(node, value))

    def _noise_of(self, node: Node[Op], value: Value) -> float:
        if value.dtype.kind != "f":
            return 0
        if is_a(node, ops.Dynamic) or (is_a(node, ops.MatMulNBits) and node.op.input_ranges != "none"):
            return 5e-3  # One of its inner roundings to 8 bits may flip.
        is_exact = node.op.moves_data or is_a(node, *_EXACT_ON_FLOATS)
        return 0 if is_exact and node.inputs[0].quantization is None else self._noise[value.dtype.name]

    def _with_noise(self, node: Node[Op], value: Value, result: Array, signs: Array, weights: Array) -> Array:
        if result.dtype.kind == "f":
            noise = self._noise_of(node, value)
            size = weights * noise * self._scale_of(node, result) if noise else 0.0
            with np.errstate(all="ignore"):  # The sign of a zero is not promised either.
                return (np.where(result == 0, signs * 0.0, result) + signs * size).astype(result.dtype)
        copies = node.op.moves_data and value.element == node.inputs[0].element
        # The bias of a dynamically quantised layer may be added without being rounded down to a whole sum.
        is_dynamic_sum = is_a(node, *_INTEGER_SUMS) and node.inputs[0] in self._inexact
        if may_round_differently(node, value) or is_dynamic_sum or (value.quantization and not copies):
            limits = np.iinfo(result.dtype)
            return np.asarray(
                np.clip(result + signs * max(self._steps, 1), limits.min, limits.max), result.dtype
            )
        return result

    def _scale_of(self, node: Node[Op], result: Array) -> float:
        """The size of the numbers that are rounded on the way to `result`."""
        if is_a(node, *_NEVER_CANCEL):
            return max(float(np.finfo(result.dtype).tiny), _largest(result))
        operands = (self.array(value) for value in node.present_inputs if value.dtype.kind == "f")
        below = _MIN_MASK if is_a(node, ops.Add, ops.Softmax) else math.inf
        return max(0.1, *(_largest(array, below) for array in (result, *operands)))


def _is_steady(node: Node[Op], value: Value, array: Array, spread: float, steps: int) -> bool:
    if array.dtype.kind == "f":
        return _largest(array) < 1e4 and spread <= 0.05 * max(_largest(array), 0.1)
    return spread <= (8 * steps if value.quantization or may_round_differently(node, value) else 0)


def _evaluator(oracle: Oracle, node: Node[Op], operands: Sequence[Array], max_elements: int) -> Compute:
    """The node's function, for operands of these sizes."""
    inputs = [
        value and (Value.of(array, value.element) if value in node.shape_operands else _sized(value, array))
        for value, array in zip(node.inputs, operands, strict=True)
    ]
    node = retype(node, inputs)
    counts = [math.prod(v.sizes) if v.type.is_concrete else None for v in node.outputs]
    compute = oracle.evaluator(node)
    if compute is None or any(count and count > max_elements for count in counts):
        raise Unsuitable
    if all(count == 0 for count in counts):
        return lambda arrays: [np.empty(value.sizes, value.dtype) for value in node.outputs]
    if not _is_defined(node, operands):
        raise Unsuitable
    return compute


def _sized(value: Value, array: Array) -> Value:
    return value if value.is_constant else Value(value.type._replace(shape=array.shape))


def _is_defined(node: Node[Op], operands: Sequence[Array]) -> bool:
    if is_a(node, ops.Attention) and _skips_keys(node, operands):  # A NaN in such a key may or may not show.
        return all(np.isfinite(array).all() for array in operands[:3])
    if is_a(node, ops.GroupQueryAttention):
        return all(np.isfinite(array).all() for array in operands if array is not None)
    # Winograd, and a transposed convolution's phases, spread a NaN. No scale fits an infinite range.
    if is_a(node, ops.Conv, ops.ConvTranspose, ops.DynamicQuantizeLinear, ops.Dynamic, ops.MatMulNBits):
        return bool(np.isfinite(operands[0]).all())
    if is_a(node, ops.Div):  # A Softmax does not overflow where its spelt-out form does.
        return not all(np.isinf(array).any() for array in operands)
    if is_a(node, ops.Pool):  # A dilated window may step over a short axis, and hold only padding.
        return all(axis.input >= axis.dilation for axis in node.op.geometry(*node.inputs).axes)
    return not is_a(node, ops.Cast) or cast_is_defined(operands[0], node.output.dtype)


def _skips_keys(attention: Node[ops.Attention], operands: Sequence[Array]) -> bool:
    """Those after the query, or past the end of a short mask."""
    keys, mask = operands[1], operands[3] if len(operands) > 3 else None
    return attention.op.is_causal or (mask is not None and mask.shape[-1] not in (1, keys.shape[-2]))


def _rounds_its_bias(node: Node[Op]) -> bool:
    """The sums of a quantised layer are exact, but a bias of another type may be rounded to whole sums."""
    bias = node.input(2) if is_a(node, ops.Conv, ops.Gemm) else None
    return bias is not None and bias.dtype != np.int32


def _largest(array: Array, below: float = math.inf) -> float:
    sizes = np.abs(array, dtype=np.float64)
    return float(sizes.max(initial=0, where=sizes < below))


def distance(actual: Array, expected: Array) -> float:
    """The largest difference. Another shape, or a NaN or an infinity in another place, is infinitely far."""
    if actual.shape != expected.shape:
        return math.inf
    a, b = actual.astype(np.float64), expected.astype(np.float64)
    with np.errstate(invalid="ignore"):
        differences = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(a - b))
    return float(np.where(np.isnan(differences), np.inf, differences).max(initial=0))
