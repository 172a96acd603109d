"""Damaged model files either run or raise `lw.Error`. LANEWISE_MUTATIONS sets how many of each are tried."""

import os
import random
from contextlib import suppress

import numpy as np
import onnx
import pytest
from tests.tflite.tflite_models import RELU6, SAME, Net, floats, int32, integers, options

import lanewise as lw

COUNT = int(os.environ.get("LANEWISE_MUTATIONS", 300))
LIMITS = {"memory_bytes": 2**26, "loop_iterations": 100, "folding_bytes": 2**20}
EDGES = (0, 1, 2, 3, 127, 128, 254, 255)

pytestmark = pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")


def onnx_file():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 17]>
        net (float[1, 2, 6, 6] x, int64[3] picks, bool flag) => (float[n, m] y)
        <float[2, 2, 1, 2] w = {1, 2, 3, 4, 5, 6, 7, 8}, float[2] b = {1, 2}, int64[2] shape = {-1, 4},
         float[4] zoom = {1, 1, 2, 2}, int64[1] one = {1}, int64[1] five = {5}, int64 trips = {2},
         float scale = {0.5}, uint8 zero = {3}, int64[4] pads = {0, 1, 2, 0}>
        {
            a = Conv<pads = [0, 1, 0, 0], strides = [2, 1], dilations = [1, 1]>(x, w, b)
            n = BatchNormalization(a, b, b, b, b)
            p = MaxPool<kernel_shape = [2, 2], strides = [1, 2]>(n)
            q = QuantizeLinear(p, scale, zero)
            d = DequantizeLinear(q, scale, zero)
            r = Resize<mode = "linear">(d, , zoom)
            m = Reshape(r, shape)
            s = Slice(m, one, five)
            g = Gather<axis = 1>(s, picks)
            t = Transpose<perm = [1, 0]>(g)
            u = MatMul(g, t)
            c = Concat<axis = 0>(u, t)
            e = Pad(c, pads)
            i = If(flag) <
                then_branch = yes () => (float[n, m] k) { k = Softmax<axis = 1>(e) },
                else_branch = no () => (float[n, m] l) { l = ReduceMean<axes = [1]>(e) }>
            y = Loop(trips, flag, i) <
                body = body (int64 at, bool go, float[n, m] v) => (bool on, float[n, m] z) {
                on = Identity(go) z = Add(v, v) }>
        }
    """)
    return model.SerializeToString()


def tflite_file():
    net, q = Net(), (0.1, 3)
    x = net.op("QUANTIZE", [net.input(floats(1, 6, 6, 2))], dtype=np.int8, q=q)
    window = {"padding": SAME, "strideW": 1, "strideH": 2}
    for name, kind, shape, axis in (
        ("CONV_2D", "Conv2D", (2, 2, 1, 2), 0),
        ("DEPTHWISE_CONV_2D", "DepthwiseConv2D", (1, 2, 2, 2), 3),
    ):
        weights, bias = (
            net.constant(integers(*shape), ([0.1, 0.2], 0, axis)),
            net.constant(int32([1, 2]), ([0.01, 0.02], 0)),
        )
        x = net.op(name, [x, weights, bias], options(kind, fusedActivationFunction=RELU6, **window), q=q)
    x = net.op(
        "ADD", [x, net.op("AVERAGE_POOL_2D", [x], options("Pool2D", filterWidth=2, filterHeight=2, **window))]
    )
    x = net.op(
        "RESIZE_BILINEAR", [net.op("PAD", [x, int32([[0, 0], [1, 0], [0, 1], [0, 0]])]), int32([2, 4])]
    )
    x = net.op("DEQUANTIZE", [net.op("RESHAPE", [x, int32([-1, 4])])], dtype=np.float32)
    x = net.op("FULLY_CONNECTED", [net.op("GATHER", [x, int32([3, 0])]), floats(3, 4), None])
    x = net.op("STRIDED_SLICE", [x, int32([0, 1]), int32([2, 3]), int32([1, 1])], options("StridedSlice"))
    return net.returns(net.op("SOFTMAX", [x], options("Softmax", beta=1))).save()


def open_and_run(content):
    model = lw.compile(bytes(content), threads=1, limits=LIMITS)
    shapes = [[size if isinstance(size, int) else 2 for size in it.shape or ()] for it in model.inputs]
    if all(np.prod(shape, dtype=float) < 1e6 and len(shape) < 32 for shape in shapes):
        return model(*(np.ones(shape, it.dtype) for shape, it in zip(shapes, model.inputs, strict=True)))


def mutated(content, choice):
    content = bytearray(content)
    for _ in range(choice.choice([1, 1, 1, 2, 4])):
        at = choice.randrange(len(content))
        content[at] = choice.choice([*EDGES, content[at] ^ 1 << choice.randrange(8), choice.randrange(256)])
    return content[: choice.randrange(len(content))] if choice.random() < 0.03 else content


@pytest.mark.parametrize("make", [onnx_file, tflite_file])
def test_a_mutated_file_runs_or_is_refused(make):
    content, ran = make(), 0
    assert open_and_run(content).size
    for seed in range(COUNT):
        try:
            with suppress(lw.ModelError, lw.InputError, lw.UnsupportedError):
                open_and_run(mutated(content, random.Random(seed)))
                ran += 1
        except Exception as error:
            error.add_note(f"with seed {seed}")
            raise
    assert 0 < ran < COUNT
