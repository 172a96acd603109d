"""A plugin adds cases for its own operators."""

import tempfile

import numpy as np
import pytest

import lanewise as lw
from lanewise import _discovery
from lanewise._ir import registry
from lanewise.plugin import (
    BackendInfo,
    HostKernel,
    Op,
    Pointwise,
    Quantized,
    Value,
    hookimpl,
    is_a,
    operators,
)
from lanewise.testing import Case, conformance_tests

X = np.linspace(-3, 3, 24, dtype=np.float32).reshape(4, 6)
INT8 = Quantized.of("int8", 0.05, 3)


class Shift(Op, domain="com.example", register=False):
    """Rolls the last axis, and adds an offset."""

    by: int = 1

    def infer_shapes(self, x, offset):
        return [x.shape]


class Double(Pointwise, register=False):
    def infer_shapes(self, x):
        return [x.shape]

    def expand(self, builder, x):
        return [builder.add(operators.Add(), x, x)]


def shift(op, x, offset):
    return np.roll(x, op.by, -1) + offset


class Vendor:
    LANEWISE_API = 1
    error = 0

    @hookimpl
    def lanewise_backend(self):
        return BackendInfo(id="vendor", automatic=False)

    @hookimpl
    def lanewise_supports(self, node):
        return is_a(node, Shift, Double) and node.inputs[0].element in (np.float32, INT8)

    @hookimpl
    def lanewise_create_kernel(self, node):
        def run(x, *others, out):
            x = (x.astype(np.float32) - 3) * 0.05 if x.dtype == np.int8 else x
            y = (shift(node.op, x, *others) if others else 2 * x) + self.error
            q = node.output.quantization
            out[...] = np.clip(np.rint(y / q.scale) + q.zero_point, -128, 127) if q else y

        return HostKernel("vendor", run)


@pytest.fixture
def vendor(monkeypatch, tmp_path):
    backend = Vendor()
    found = [*_discovery.plugins(), _discovery.load_plugin("vendor", lambda: backend)]
    monkeypatch.setattr(_discovery, "plugins", lambda: found)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(registry, "names", list)  # Spares the search for other claims.
    return backend


@pytest.mark.parametrize(
    "case",
    [
        Case(Shift(by=2), [X, Value.of(np.float32(0.5))], shift),
        Case(Shift(), [Value.of(np.int8(X * 20), INT8), X], shift, elements=[INT8]),
        Case(Double(), [X]),
    ],
    ids=["function", "quantised", "expansion"],
)
@pytest.mark.parametrize(
    "test", ["test_operator", "test_chains", "test_shapes", "test_reuse", "test_threads"]
)
def test_a_case_joins_every_test(vendor, case, test):
    tests = conformance_tests("vendor", graphs=8, extra_cases=[case])()
    assert tests.suite.operators_of(test) == [case.op.name]
    getattr(tests, test)(case.op.name)
    vendor.error = 1
    with pytest.raises(AssertionError, match="Mismatched"):
        getattr(tests, test)(case.op.name)


@pytest.mark.parametrize(
    ("case", "message"),
    [(Case(Shift(), [X, X]), "needs a `reference`"), (Case(Double(), [np.float64(X)]), "it refuses")],
)
def test_a_case_that_cannot_be_judged_fails(vendor, case, message):
    with pytest.raises(AssertionError, match=message):
        conformance_tests("vendor", extra_cases=[case])().test_operator(case.op.name)


@pytest.mark.parametrize("case", [Case(Shift, [X, X]), Case(Shift(), [X]), (Double(), [X])])
def test_a_case_that_is_not_valid_is_refused(case):
    with pytest.raises(lw.Error, match=r"must be a Case|'offset' is missing"):
        conformance_tests("vendor", extra_cases=[case])


def test_a_pointwise_operator_with_an_expansion_needs_no_case(vendor, monkeypatch):
    monkeypatch.setitem(registry._OFFERED, Double.full_name, {"here": Double})
    tests = conformance_tests("vendor", cases=3)()
    tests.test_operator("Double")
    vendor.error = 1
    with pytest.raises(AssertionError, match="Mismatched"):
        tests.test_operator("Double")
