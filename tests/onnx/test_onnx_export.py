"""Graphs, models and programs become files that pass ONNX's checker, and give the same answers."""

import subprocess
import sys
from collections import Counter

import numpy as np
import onnx
import pytest
from loop_models import LOOPS, model_of
from tests.onnx.exported import checked_export, session_of

import lanewise as lw
import lanewise_onnx
from lanewise import ops
from lanewise.plugin import Builder, Fused, Op, Subgraph, TensorType, Value, fuse_epilogues, operators

RANDOM = np.random.default_rng(0)
FLOAT32 = np.dtype(np.float32)


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def graph_of(function, **inputs):
    graph = lw.Graph()
    results = function(*(graph.input(name, it.shape, it.dtype) for name, it in inputs.items()))
    for index, result in enumerate(results if isinstance(results, tuple) else [results]):
        graph.output(f"y{index}", result)
    return graph


def assert_agrees(graph, feed, tolerance=1e-5, **options):
    """On ONNX Runtime, and once it is imported again. Returns the file."""
    content = checked_export(graph, **options)
    expected = (graph if isinstance(graph, lw.Model) else lw.compile(graph, backends=["ref"])).run(feed)
    again = lw.compile(content, backends=["ref"]).run(feed)
    assert list(again) == list(expected)
    for results in session_of(content).run(None, feed), again.values():
        for actual, wanted in zip(results, expected.values(), strict=True):
            np.testing.assert_allclose(actual, wanted, tolerance, tolerance, strict=True)
    return onnx.load_from_string(content)


def counts(model):
    return Counter(node.op_type for node in model.graph.node)


def test_inputs_and_outputs_keep_their_names_types_sizes_and_order():
    graph = lw.Graph()
    graph.metadata["licence"] = "MIT"
    x, unused = graph.input("z x\n", ("batch", None, 2)), graph.input("a", (), "uint8")
    y = -x
    for name, value in {"scale": y, "twice": y, "a": unused, "copy": x, "fixed": np.int16([7])}.items():
        graph.output(name, value)
    model = assert_agrees(graph, {"z x\n": floats(3, 1, 2), "a": np.array(5, np.uint8)})
    session = session_of(model.SerializeToString())
    assert [(it.name, it.shape, it.type) for it in session.get_inputs()] == [
        ("z x\n", ["batch", None, 2], "tensor(float)"),
        ("a", [], "tensor(uint8)"),
    ]
    assert session.get_modelmeta().custom_metadata_map == {"licence": "MIT"}
    assert model.opset_import[0].version == 18


def test_attributes_that_only_8_bit_floats_heed_are_left_out():
    def conversions(x):
        quantized = ops.quantize_linear(x, np.float32(0.1), np.int8(3), saturate=False)
        return x.astype("int32"), ops.cast(x, to="float64", round_mode="down"), quantized

    feed = {"x": floats(5) * 4}
    assert assert_agrees(graph_of(conversions, **feed), feed).opset_import[0].version == 18


def test_an_input_keeps_its_default():
    text = "net (float[2] x, float[2] bias) => (float[2] y) <float[2] bias = {1, 2}> { y = Add(x, bias) }"
    source = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> {text}').SerializeToString()
    session = session_of(checked_export(lw.load(source, inputs=["bias"])))
    ones = np.ones(2, np.float32)
    assert session.run(None, {"x": ones})[0].tolist() == [2, 3]
    assert session.run(None, {"x": ones, "bias": ones})[0].tolist() == [2, 2]


def test_a_function_under_jit_is_exported_through_its_model():
    function, x = lw.jit(lambda image: ops.gelu(image[:, ::2] * 3).sum(axis=0)), floats(3, 6)
    assert_agrees(function.compile(x), {"image": x})
    with pytest.raises(lw.InputError, match=r"function.compile"):
        lanewise_onnx.export(function)


def two_layers(element=None):
    """Two channels-last convolutions with a PRelu between them, and their input."""
    builder = Builder()
    y = x = Value(TensorType(element or FLOAT32, ("batch", 5, 5, 3)))
    for layer in range(2):
        weights, bias = Value.of(floats(3, 3, 3, 3)), Value.of(floats(3))
        if element:
            scales = np.float32([0.001, 0.002, 0.003])
            weights = Value.of(floats(3, 3, 3, 3) * 30, element.of("int8", scales, axis=0))
            bias = Value.of([100, -200, 0], element.of("int32", scales * np.float32(element.scale), axis=0))
        conv = operators.Conv(channels_last=True, auto_pad="SAME_UPPER", dilations=(1, 1 + layer))
        y = builder.add(conv, y, weights, bias, element=element)
        y = builder.add(operators.PRelu(), y, Value.of(floats(3)), element=element)
    return builder.program([x], [y])


def run_program(program, x):
    network = lw.plugin.Network(program, (lw.plugin.TensorInfo.of("y", program.outputs[0].type),))
    return lw.compile(network, backends=["ref"])(x)


class Npu(Subgraph, register=False):
    pass


def test_a_backends_program_is_transposed_only_at_its_ends():
    program, x = two_layers(), floats(2, 5, 5, 3)
    fused = fuse_epilogues(program, lambda *_: True)
    assert [type(node.op) for node in fused.nodes] == [Fused, Fused]
    wrapped = Npu.wrap(fused.nodes, fused.outputs)
    for form in fused, wrapped.op.body, lw.plugin.Program(fused.inputs, (wrapped,), fused.outputs):
        content = checked_export(form)
        assert counts(onnx.load_from_string(content)) == {"Transpose": 2, "Conv": 2, "PRelu": 2}
        (y,) = session_of(content).run(["output_0"], {"input_0": x})
        np.testing.assert_allclose(y, run_program(program, x), 1e-4, 1e-4)


@pytest.mark.parametrize("storage", ["int8", "uint8"])
def test_quantised_layers_become_the_pairs_that_onnx_runtime_fuses(storage, tmp_path):
    program = two_layers(lw.plugin.Quantized.of(storage, 0.05, 9))
    content, x = checked_export(program), RANDOM.integers(0, 100, (2, 5, 5, 3)).astype(storage)
    (y,) = session_of(content, optimized=tmp_path / "fused.onnx").run(None, {"input_0": x})
    assert y.dtype == storage and np.abs(y.astype(int) - run_program(program, x)).max() <= 1
    assert counts(onnx.load(tmp_path / "fused.onnx"))["QLinearConv"] == 2


@pytest.mark.parametrize(
    ("dtype", "axis", "opset"), [("int16", None, 21), ("int32", None, 18), ("int8", 1, 18)]
)
def test_other_quantised_types(dtype, axis, opset):
    def function(x):
        scale = 1e-4 if axis is None else [0.01, 0.02, 0.04]
        stored = ops.quantize(x, scale, 3, dtype=dtype, axis=axis)
        return stored, ops.dequantize(stored)

    feed = {"x": np.float32([[-1e9, 0.5, -0.2], [0.12, 1e9, 0]])}
    assert assert_agrees(graph_of(function, **feed), feed).opset_import[0].version == opset


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_as_it_is_written_and_as_it_is_simplified(name):
    graph, feed = lw.load(model_of(LOOPS[name])), {"x": floats(12, 4)}
    expected = lw.compile(graph, backends=["ref"])
    for source in graph, expected:
        (y,) = session_of(lanewise_onnx.export(source)).run(None, feed)
        np.testing.assert_allclose(y, expected(**feed), 1e-4, 1e-5, strict=True)


@pytest.mark.parametrize("flag", [False, True])
def test_bodies_nest_and_read_what_they_capture(flag):
    def turn(_, go, total, x, flag):
        (step,) = ops.if_(flag, x, total, then_branch=lambda a, b: a * b, else_branch=lambda a, b: a)
        return go, total + step, total

    def function(x, flag):
        looped = ops.loop(3, None, x, body=turn, captured=[x, flag])
        scanned = ops.scan(x[0], x, body=lambda a, row, y: (a + row, a * y), num_scan_inputs=1, captured=[x])
        return *looped, *scanned

    feed = {"x": floats(2, 3), "flag": np.array(flag)}
    assert_agrees(graph_of(function, **feed), feed)


def test_a_loop_takes_vectors_of_one_element_as_conditions():
    def function(x):
        return ops.loop(None, x < 9, x, body=lambda _, go, y: (y * 2 < 9, y * 2))

    feed = {"x": np.ones(1, np.float32)}
    assert_agrees(graph_of(function, **feed), feed)


def test_outputs_that_onnx_demands_are_written_though_nothing_reads_them():
    def function(x):
        return ops.top_k(x, [2])[0], ops.attention_with_cache(x, x, x, None, x, x)[1]

    feed = {"x": floats(1, 2, 3, 4)}
    assert_agrees(graph_of(function, **feed), feed, opset=23)


@pytest.mark.parametrize("use_regular_nms", [False, True])
@pytest.mark.parametrize("threshold", [0.5, 2])
def test_the_end_of_a_detector_pads_its_few_boxes(use_regular_nms, threshold):
    def function(encodings, scores):
        return ops.detection_post_process(
            encodings, scores, np.abs(floats(20, 4)), num_classes=3, max_detections=15,
            nms_score_threshold=threshold, nms_iou_threshold=0.3, use_regular_nms=use_regular_nms,
        )  # fmt: skip

    feed = {"encodings": floats(1, 20, 4), "scores": RANDOM.integers(0, 4, (1, 20, 4)).astype("f") / 4}
    assert_agrees(graph_of(function, **feed), feed)


def test_a_newer_operator_is_expanded_unless_its_opset_is_asked_for():
    feed = {name: floats(1, 2, 3, 4) for name in "qkv"}
    graph = graph_of(lambda q, k, v: ops.attention(q, k, v, is_causal=True), **feed)
    assert "Attention" not in counts(assert_agrees(graph, feed))
    assert counts(assert_agrees(graph, feed, opset=23)) == {"Attention": 1}
    halves = {name: it.astype(np.float16) for name, it in feed.items()}
    assert assert_agrees(graph_of(ops.attention, **halves), halves, 2e-3).opset_import[0].version == 18


def test_the_opset_rises_for_an_operator_without_an_expansion():
    feed = {"x": floats(1, 2, 4, 4), "grid": floats(1, 3, 3, 2)}
    graph = graph_of(ops.grid_sample, **feed)
    assert assert_agrees(graph, feed).opset_import[0].version == 20
    with pytest.raises(lw.UnsupportedError, match=r"(?s)opset 19 of ONNX.*GridSample"):
        lanewise_onnx.export(graph, opset=19)


@pytest.mark.parametrize("axes", [(3, 2), (-1, 1)])
def test_lists_of_axes_are_spelt_out_at_open_sizes(axes):
    graph = lw.Graph()
    x = graph.input("x", ("n", 2, "h", "w"))
    graph.output("sized", ops.resize(x, sizes=[5, 3], axes=axes))
    graph.output("scaled", ops.resize(x, scales=[2, 3], axes=axes))
    graph.output("padded", ops.pad(x, [1, 2, 0, 3], axes=axes))
    graph.output("mirrored", ops.pad(x, [1, 2, 0, 3], axes=axes, mode="symmetric"))
    model = assert_agrees(graph, {"x": floats(3, 2, 4, 7)})
    assert not any(it.name == "axes" for node in model.graph.node for it in node.attribute)


class Opaque(Op, domain="test.export"):
    def infer_shapes(self, x):
        return [x.shape]


class Doubled(Opaque, domain="test.export"):
    def expand(self, builder, x):
        return [builder.add(operators.Add(), x, x)]


def program_of(op):
    builder, x = Builder(), Value(TensorType(FLOAT32, (2,)), "x")
    return builder.program([x], [builder.add(op, x)])


def test_a_custom_operator_needs_an_expansion():
    assert counts(onnx.load_from_string(checked_export(program_of(Doubled())))) == {"Add": 1}
    with pytest.raises(lw.UnsupportedError, match="Opaque"):
        lanewise_onnx.export(program_of(Opaque()))


def test_a_refusal_names_each_operator_as_the_user_knows_it():
    def function(image):
        return lw.vision.canny(image, 10, 20), lw.vision.median(image, 3)

    with pytest.raises(lw.UnsupportedError, match=r"(?s)Canny.*Median"):
        lanewise_onnx.export(graph_of(function, image=np.zeros((8, 8), np.uint8)))


def test_too_many_weights_are_refused_before_they_are_read():
    graph = lw.Graph()
    weights = graph.constant(lambda _: pytest.fail("they were read"), shape=(2**14, 2**15))
    graph.output("y", graph.input("x", (1, 2**14)) @ weights)
    with pytest.raises(lw.UnsupportedError, match=r"2\.15 GB"):
        lanewise_onnx.export(graph)


def test_an_output_cannot_have_the_name_of_another_input():
    graph = lw.Graph()
    graph.output("x", -graph.input("x", (2,)))
    with pytest.raises(lw.UnsupportedError, match="both be called 'x'"):
        lanewise_onnx.export(graph)


def test_onnx_is_imported_only_to_export():
    code = "import sys, lanewise_onnx; lanewise_onnx.InferenceSession; assert 'onnx' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_what_only_the_newest_opsets_have_is_spelt_in_the_oldest(dtype):
    def function(x, rows, updates):
        return (
            ops.scatter_nd(x, rows[:, :1], updates, reduction="mean"),
            ops.scatter_elements(x, rows, updates, reduction="mean"),
            ops.mod(x, updates[:2]),
        )

    feed = {
        "x": dtype([[7, -7, 4], [7.5, -7.5, -4]]),
        "rows": np.int64([[0, 1, -1], [0, 0, 1], [-2, 1, 1]]),
        "updates": dtype([[2, 2, -2], [-2, -2, 2], [1, 5, 6]]),
    }
    assert assert_agrees(graph_of(function, **feed), feed, 1e-3).opset_import[0].version == 18


@pytest.mark.parametrize("onesided", [True, False])
def test_an_stft_states_onesided_since_older_checkers_assume_otherwise(onesided):
    feed = {"x": floats(1, 16, 1)}
    graph = graph_of(lambda x: ops.stft(x, np.int64(4), np.ones(8, np.float32), onesided=onesided), **feed)
    (stft,) = (node for node in assert_agrees(graph, feed, 1e-3).graph.node if node.op_type == "STFT")
    assert {it.name: it.i for it in stft.attribute} == {"onesided": onesided}
