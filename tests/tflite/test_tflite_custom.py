"""A plugin's operators: in CUSTOM nodes, from Python, in saved models, and under `lanewise check`."""

import copy
import json
import random
import struct
from dataclasses import dataclass

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from tflite_models import Net, floats, integers

import lanewise as lw
from lanewise import _discovery
from lanewise._ir import registry
from lanewise.plugin import BackendInfo, DType, HostKernel, Op, Value, hookimpl, is_a, operators
from lanewise_cli import main

X = floats(2, 5)


class Gain(Op, domain="com.example", register=False):
    """Has an expansion and a kernel."""

    gain: float = 1.0

    def infer_shapes(self, x):
        return [x.shape]

    def expand(self, builder, x):
        return [builder.add(operators.Mul(), x, Value.of(self.gain, x.real_dtype))]


@dataclass(frozen=True)
class SumAndDifference(Op, register=False):
    """Has only a kernel."""

    def infer_shapes(self, a, b, offset=None):
        return [a.shape, a.shape]


@dataclass(frozen=True)
class Everything(Op, register=False):
    name = "every-thing"
    count: int = 0
    ratio: float = 0.0
    is_on: bool = False
    mode: str = ""
    sizes: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()
    blob: bytes = b""
    limit: float | None = None
    t: DType | None = None

    def infer_shapes(self, x):
        return [x.shape]


@dataclass(frozen=True)
class Raw(Op, register=False):
    custom_options: bytes = b""

    def infer_shapes(self, x):
        return [x.shape]


@dataclass(frozen=True)
class TANH(Gain, register=False):
    pass


class Vendor:
    LANEWISE_API = 1
    error = 0  # Is added to the results of Gain and Neg.

    @hookimpl
    def lanewise_backend(self):
        return BackendInfo(id="vendor", priority=99)

    @hookimpl
    def lanewise_operators(self):
        return [Gain, SumAndDifference, Everything, Raw, TANH]

    @hookimpl
    def lanewise_supports(self, node):
        is_float = all(value.element == np.float32 for value in (*node.present_inputs, *node.outputs))
        return is_float and is_a(node, Gain, SumAndDifference, operators.Neg)

    @hookimpl
    def lanewise_create_kernel(self, node):
        def sum_and_difference(a, b, offset=None, *, out):
            out[0][...], out[1][...] = a + b + (0 if offset is None else offset), a - b

        if is_a(node, SumAndDifference):
            return HostKernel("pair", sum_and_difference)
        gain = node.op.gain if is_a(node, Gain) else -1
        return HostKernel("gain", lambda x, out: np.copyto(out, x * gain + self.error))


@pytest.fixture(autouse=True)
def vendor(monkeypatch):
    _discovery.plugins()  # So that what the installed ones offer is not forgotten.
    monkeypatch.setattr(registry, "_OFFERED", copy.deepcopy(registry._OFFERED))
    backend = Vendor()
    found = [*_discovery.plugins(), _discovery.load_plugin("vendor", lambda: backend)]
    monkeypatch.setattr(_discovery, "plugins", lambda: found)
    return backend


def one_node(name, options=b""):
    net = Net()
    options = bytes(flexbuffers.Dumps(options)) if isinstance(options, dict) else options
    return net.returns(net.op(name, [net.input(X)], options)).save()


def imported(file):
    return lw.load(file).to_network().program.nodes[0].op


def test_options_fill_the_fields():
    fields = {"count": 3, "ratio": 2, "isOn": True, "mode": "fast", "sizes": [1, 2], "weights": [0.5, 1]}
    options = fields | {"blob": b"\0\1", "limit": None, "T": schema.TensorType.FLOAT32}
    expected = Everything(3, 2.0, True, "fast", (1, 2), (0.5, 1.0), b"\0\1", None, np.dtype(np.float32))
    assert imported(one_node("every-thing", options)) == expected


def test_typed_vectors_are_tuples_too():
    builder = flexbuffers.Builder()
    with builder.Map():
        builder.TypedVectorFromElements("sizes", [1, 2, 3, 4, 5])
        builder.FixedTypedVectorFromElements("weights", [0.5, 1.5])
    expected = Everything(sizes=(1, 2, 3, 4, 5), weights=(0.5, 1.5))
    assert imported(one_node("every-thing", bytes(builder.Finish()))) == expected


@pytest.mark.parametrize("name", ["Gain", "com.example.Gain"])
@pytest.mark.parametrize("options", [b"", {}])
def test_absent_options_leave_the_defaults(name, options):
    assert imported(one_node(name, options)) == Gain()


@pytest.mark.parametrize("options", [b"", struct.pack("<if", 2, 0.5), bytes(flexbuffers.Dumps({"a": 1}))])
def test_a_class_may_take_its_options_unread(options):
    assert imported(one_node("Raw", options)) == Raw(options)


def test_options_may_lie_after_the_flatbuffer():
    net = Net()
    net.returns(net.op("Raw", [net.input(X)]))
    net.graph.operators[0].largeCustomOptionsOffset, net.graph.operators[0].largeCustomOptionsSize = 4096, 3
    assert imported(net.save().ljust(4096) + b"abc") == Raw(b"abc")
    with pytest.raises(lw.ModelError, match="truncated"):
        lw.load(net.save())


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("Gain", {"bias": 1.0}, lw.UnsupportedError, "the attribute 'bias' is not known"),
        ("Gain", {"gain": "high"}, lw.ModelError, "the attribute 'gain' cannot be 'high'"),
        ("Gain", {"gain": {"a": 1}}, lw.ModelError, "not a FlexBuffer map of numbers"),
        ("Gain", struct.pack("<if", 2, 0.5), lw.ModelError, "custom_options: bytes"),
        ("every-thing", {"sizes": ["a" * 500] * 500}, lw.ModelError, "damaged"),
        ("SumAndDifference", b"", lw.ModelError, "input 'b' is missing"),
        ("Mish", b"", lw.UnsupportedError, "no such operator"),  # Ours of that name may mean something else.
    ],
    ids=["unknown", "wrong type", "nested", "raw", "shared bytes", "inputs", "built-in"],
)
def test_a_bad_node_is_refused_with_the_cause(name, options, error, message):
    if name == "every-thing":
        builder = flexbuffers.Builder(share_strings=True)
        builder.Add(options)
        options = bytes(builder.Finish())
    with pytest.raises(error, match=message):
        lw.load(one_node(name, options))


def test_damaged_options_load_or_are_refused():
    whole, choice = flexbuffers.Dumps({"count": 3, "mode": "fast", "sizes": [1, 2]}), random.Random(0)
    refused = 0
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[choice.randrange(len(whole))] = choice.randrange(256)
        try:
            lw.load(one_node("every-thing", bytes(damaged)))
        except lw.Error:
            refused += 1
    assert refused > 50


def test_a_custom_node_may_have_a_builtins_name():
    net = Net()
    net.returns(net.op("TANH", [net.input(X)]), net.op("Gain", [0]))
    net.model.operatorCodes[1].customCode = "TANH"
    builtin, custom = lw.compile(net.save())(X)
    np.testing.assert_allclose(builtin, np.tanh(X), atol=1e-6)
    np.testing.assert_array_equal(custom, X)


@pytest.mark.parametrize("backend", ["vendor", "neon"], ids=["kernel", "expansion"])
def test_quantised_tensors_are_computed_in_floats(backend):
    net, x = Net(), integers(3, 7)
    options = bytes(flexbuffers.Dumps({"gain": 2.0}))
    net.returns(net.op("Gain", [net.input(x, (0.25, 3))], options, q=(0.5, -2)))
    result = lw.compile(net.save(), backends=[backend, "ref"])(x)
    np.testing.assert_array_equal(result, np.clip(x.astype(int) - 5, -128, 127))


def test_several_quantised_outputs_and_an_absent_input_survive_saving(tmp_path):
    net, a, b = Net(), integers(3, 7, low=-50, high=50), integers(3, 7, low=-50, high=50, seed=1)
    inputs = [net.input(a, (0.5, 0)), net.input(b, (0.5, 0)), None]
    net.returns(net.op("SumAndDifference", inputs, q=(0.5, 4), count=2))
    model = lw.compile(net.save())
    model.save(tmp_path / "saved.lw")
    for each in model, lw.compile(tmp_path / "saved.lw"):
        np.testing.assert_array_equal(each(a, b), [a + b + 4, a - b + 4])


def test_they_run_at_once_in_graphs_and_under_jit():
    def function(x):
        return lw.ops.apply(SumAndDifference(), lw.ops.apply(Gain(gain=3.0), x), x, None)

    graph = lw.Graph()
    for name, y in zip("ab", function(graph.input("x", ("n", 5), "float32")), strict=True):
        graph.output(name, y)
    for run in function, lw.jit(function), lw.compile(graph):
        for x in X, floats(7, 5):
            np.testing.assert_allclose(run(x), [4 * x, 2 * x], rtol=1e-6)
    with pytest.raises(lw.InputError, match="an instance"):
        lw.ops.apply(Gain, X)


@pytest.mark.parametrize(("last", "error"), [("Gain", 0), ("Gain", 1), ("NEG", 1)])
def test_check_judges_every_node_that_ref_can_run(vendor, last, error, tmp_path, capsys):
    net = Net()
    total, difference = net.op("SumAndDifference", [net.input(X), net.input(X)], count=2)
    (tmp_path / "net.tflite").write_bytes(net.returns(net.op(last, [total]), difference).save())
    vendor.error = error

    status = main(["check", str(tmp_path / "net.tflite"), "--json"])

    report = json.loads(capsys.readouterr().out)
    assert status == error
    assert report["unjudged"] == [{"node": "t2", "op": "SumAndDifference"}]
    assert (report["first"] and report["first"]["node"]) == ("t4" if error else None)
