"""The kit sets every attribute, so that a kernel which ignores one fails it."""

import dataclasses
from contextlib import nullcontext

import numpy as np
import pytest

from lanewise import _discovery
from lanewise._ir.registry import BUILT_IN
from lanewise.plugin import BackendInfo, HostKernel, Pointwise, hookimpl
from lanewise.testing import conformance_tests
from lanewise.testing._cases import first_operand, is_comparable, pointwise
from lanewise.testing._draw import Draw
from lanewise.testing._kit import Kit
from lanewise.testing._reference import Oracle, defaults
from lanewise.testing._single_nodes import cases_of

KIT = Kit("ref")
WITH_ATTRIBUTES = [name for name, it in BUILT_IN.items() if is_comparable(it) and dataclasses.fields(it)]
WITHOUT_EFFECT = {
    **{f"{name}.hidden_size": "follows from the weights" for name in ("RNN", "GRU", "LSTM")},
    **{
        f"{name}.kernel_shape": "follows from the weights"
        for name in ("Conv", "ConvInteger", "ConvTranspose", "DeformConv", "DynamicConv", "QLinearConv")
    },
    "QuantizedLookup.steps": "only labels the node",
    "Cast.saturate": "applies to 8-bit floats, which NumPy lacks",
    "Cast.round_mode": "applies to 8-bit floats",
    "QuantizeLinear.saturate": "applies to 8-bit floats",
    "QuantizeLinear.precision": "moves a result by the one step that rounding may",
    **{f"FusedDecoderAttention.{it}_num_heads": "follows from a shape of rank 4" for it in ("q", "kv")},
    "GroupQueryAttention.grows": "only decides what a session refuses",
    "Reshape.allowzero": "applies to empty tensors, which no kernel sees",
    "TopK.sorted": "allows any order, the sorted one too",
}


@pytest.mark.parametrize("name", WITH_ATTRIBUTES)
def test_every_attribute_is_drawn_at_several_values(name):
    fixed = {field.name for field in dataclasses.fields(BUILT_IN[name])}
    ops = (node.op for _, node in KIT.drawn_nodes(name, 300))
    first = next(ops)
    while fixed and (op := next(ops, None)):
        fixed = {it for it in fixed if getattr(op, it) == getattr(first, it)}
    assert {f"{name}.{it}" for it in fixed} <= {"QuantizedLookup.steps"}


@pytest.mark.parametrize("name", WITH_ATTRIBUTES)
def test_however_few_the_cases_each_attribute_decides_the_result_of_one(name):
    cases = list(cases_of(KIT, name, 1))
    untested = set(defaults(cases[0][1].op))
    for draw, node in cases:
        untested -= Oracle().decisive_attributes(node, untested, draw.arrays)
    assert {f"{name}.{it}" for it in untested} == {
        label for label in WITHOUT_EFFECT if label.startswith(f"{name}.")
    }


def backend_of(name, function):
    class Backend:
        LANEWISE_API = 1

        @hookimpl
        def lanewise_backend(self):
            return BackendInfo(id="stranger")

        @hookimpl
        def lanewise_supports(self, node):
            return node.op.full_name == name and node.output.element == node.inputs[0].element == np.float32

        @hookimpl
        def lanewise_create_kernel(self, node):
            return HostKernel(name, lambda x, *, out: np.copyto(out, function(node.op, x)))

    return Backend()


def celu(x, alpha):
    return np.maximum(x, 0) + np.minimum(alpha * np.expm1(x / alpha), 0)


def shrink(x, lambd, bias):
    return np.where(np.abs(x) > lambd, x - np.sign(x) * bias, 0)


@pytest.mark.parametrize(
    ("name", "function", "is_right"),
    [
        ("Celu", lambda op, x: celu(x, op.alpha), True),
        ("Celu", lambda op, x: celu(x, 1), False),
        ("Shrink", lambda op, x: shrink(x, op.lambd, op.bias), True),
        ("Shrink", lambda op, x: shrink(x, op.lambd, 0), False),
        ("Shrink", lambda op, x: shrink(x, 0.5, op.bias), False),
    ],
)
def test_a_backend_that_ignores_an_attribute_fails(monkeypatch, name, function, is_right):
    found = [*_discovery.plugins(), _discovery.load_plugin("stranger", lambda: backend_of(name, function))]
    monkeypatch.setattr(_discovery, "plugins", lambda: found)
    with nullcontext() if is_right else pytest.raises(AssertionError, match="Not equal to tolerance"):
        conformance_tests("stranger", cases=1)().test_operator(name)


def drawn_ops(op_type):
    draws = [Draw(seed) for seed in range(40)]
    return [pointwise(draw, op_type, first_operand(draw, op_type)).op for draw in draws]


def test_a_custom_pointwise_operator_has_its_floats_and_flags_varied_within_what_it_accepts():
    @dataclasses.dataclass(frozen=True)
    class Leak(Pointwise, register=False):
        slope: float = 0.5
        mirrored: bool = False
        mode: str = "fast"
        bits: int = 8

        def __post_init__(self):
            if self.slope < 0.3:
                raise ValueError("too flat")

        def infer_shapes(self, x):
            return [x.shape]

    ops = drawn_ops(Leak)
    assert {op.slope for op in ops} == {0.5, 0.375}
    assert {op.mirrored for op in ops} == {False, True}
    assert {(op.mode, op.bits) for op in ops} == {("fast", 8)}
