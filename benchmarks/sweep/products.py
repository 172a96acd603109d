"""Matrix products, attention, and quantised layers."""

from collections.abc import Iterator

import numpy as np

from benchmarks.sweep.case import (
    Case,
    Fed,
    byte_weights,
    floats,
    integers,
    quantized,
    random,
    single,
    weights,
)

MICROSOFT = "com.microsoft"


def pixels(*shape: int) -> Fed:
    return integers(*shape, below=256, dtype=np.uint8)


def float_products() -> Iterator[Case]:
    yield single("MatMul", "tokens", floats(1, 128, 384), weights(384, 1536))
    yield single("MatMul", "one row", floats(1, 576), weights(576, 1536))
    yield single("MatMul", "one column", floats(2100, 256), weights(256, 1))
    yield single("MatMul", "4 columns", floats(2100, 256), weights(256, 4))
    yield single("MatMul", "points by 3x3", floats(20000, 3), weights(3, 3))
    yield single("MatMul", "heads", floats(12, 128, 32), floats(12, 32, 128))
    yield single("MatMul", "windows", floats(192, 49, 49), floats(192, 49, 16))
    yield single("MatMul", "heads of one query", floats(9, 1, 64), floats(9, 64, 512))
    yield single("MatMul", "stack of 4x4", floats(2000, 4, 4), floats(2000, 4, 4))
    yield single("MatMul", "weights first", weights(80, 257), floats(1, 257, 300))
    yield single("MatMul", "matrix by vector", floats(512, 512), floats(512, 1))
    yield single("Gemm", "classifier", floats(1, 1280), weights(1000, 1280), weights(1000), transB=1)
    yield single("Gemm", "two inputs", floats(100, 256), floats(300, 256), transB=1)
    yield single("Einsum", "masks", floats(1, 50, 64), floats(1, 64, 40, 40), equation="bqc,bchw->bqhw")
    yield single("Einsum", "scores", floats(4, 100, 32), floats(4, 100, 32), equation="bid,bjd->bij")


def decoder_parts() -> Iterator[Case]:
    codes, scales = random.integers(0, 256, (1536, 18, 16), np.uint8), weights(1536 * 18)
    sizes = {"K": 576, "N": 1536, "bits": 4, "block_size": 32, "domain": MICROSOFT}
    yield single("MatMulNBits", "one row", floats(1, 1, 576), codes, scales, accuracy_level=4, **sizes)
    yield single("MatMulNBits", "prompt", floats(1, 64, 576), codes, scales, accuracy_level=4, **sizes)
    table, tokens = codes.reshape(1536, -1), integers(1, 64, below=1536)
    blocks = {"bits": 4, "block_size": 32, "domain": MICROSOFT}
    yield single("GatherBlockQuantized", "tokens", table, tokens, scales.reshape(1536, -1), **blocks)
    for note, new, past in ("one token", 1, 255), ("prompt", 128, 0):
        operands = [floats(1, new, heads * 64) for heads in (9, 3, 3)]
        operands += [floats(1, 3, past, 64), floats(1, 3, past, 64)]
        operands += [Fed(np.array([past + new - 1], np.int32)), Fed(np.array(past + new, np.int32))]
        heads = {"num_heads": 9, "kv_num_heads": 3, "domain": MICROSOFT}
        yield single("GroupQueryAttention", note, *operands, outputs=3, **heads)


def recurrent_layers() -> Iterator[Case]:
    x, hidden = floats(40, 1, 128), 128
    for op, gates in ("LSTM", 4), ("GRU", 3):
        yield single(op, "40 steps", x, *weights(2, 1, gates * hidden, 128) * 16, hidden_size=hidden)
    scale, zero = np.full(1, 0.001), np.zeros(1, np.int8)
    operands = [x, *byte_weights(2, 1, 128, 4 * hidden), *[None] * 5, scale, zero, scale, zero]
    yield single("DynamicQuantizeLSTM", "quantised", *operands, hidden_size=hidden, domain=MICROSOFT)


def quantized_layers() -> Iterator[Case]:
    same, zero = {"pads": [1] * 4}, np.uint8(128)
    yield quantized("Conv", "3x3", pixels(1, 64, 40, 40), byte_weights(64, 64, 3, 3), **same)
    yield quantized("Conv", "from 3 channels", pixels(1, 3, 160, 160), byte_weights(16, 3, 3, 3), **same)
    yield quantized("Conv", "to 2 channels", pixels(1, 16, 192, 192), byte_weights(2, 16, 1, 1))
    yield quantized("Conv", "depthwise", pixels(1, 96, 56, 56), byte_weights(96, 1, 3, 3), group=96, **same)
    yield quantized(
        "Conv", "multiplier 2", pixels(1, 32, 56, 56), byte_weights(64, 1, 3, 3), group=32, **same
    )
    yield quantized("ConvTranspose", "2x2", pixels(1, 32, 96, 96), byte_weights(32, 16, 2, 2), strides=[2, 2])
    yield quantized("MatMul", "tokens", pixels(128, 384), byte_weights(384, 384))
    yield quantized("MaxPool", "2x2", pixels(1, 16, 192, 192), kernel_shape=[2, 2], strides=[2, 2])
    yield quantized("GlobalAveragePool", "7x7", pixels(1, 1280, 7, 7))
    yield quantized("Add", "images", pixels(1, 64, 56, 56), pixels(1, 64, 56, 56))
    yield quantized("Mul", "by channel", pixels(1, 64, 56, 56), pixels(1, 64, 1, 1))
    yield quantized("Sigmoid", "image", pixels(1, 64, 56, 56))
    yield quantized("Softmax", "2 classes", pixels(36864, 2))
    yield quantized("Softmax", "1000 classes", pixels(16, 1000))
    yield quantized("Resize", "nearest", pixels(1, 64, 40, 40), None, [1.0, 1, 2, 2])
    yield single("ConvInteger", "3x3", pixels(1, 24, 32, 96), byte_weights(48, 24, 3, 3), zero, **same)
    yield single("MatMulInteger", "tokens", pixels(128, 384), byte_weights(384, 384), zero)
    yield single("QuantizeLinear", "quantised image", floats(1, 3, 224, 224), 0.01, zero)
    yield single("DequantizeLinear", "image", pixels(1, 3, 224, 224), 0.01, zero)
    yield single("DynamicQuantizeLinear", "quantised tokens", floats(128, 384), outputs=3)


def cases() -> Iterator[Case]:
    yield from float_products()
    yield from decoder_parts()
    yield from recurrent_layers()
    yield from quantized_layers()
