"""Weights of few bits agree with ONNX Runtime, and stay small in memory."""

import pickle

import ml_dtypes
import numpy as np
import pytest
from onnx_models import assert_agrees, assert_close, floats, graph, node, save, session

import lanewise as lw

RANDOM = np.random.default_rng(0)
DEPTH, COLUMNS = 200, 70


def random_bytes(*shape):
    return RANDOM.integers(0, 256, shape, dtype=np.uint8)


def integers(shape, dtype):
    limits = ml_dtypes.iinfo(dtype)
    return RANDOM.integers(limits.min, limits.max + 1, shape).astype(dtype)


def operators_of(model):
    return [it.op for it in model.explain().nodes]


def mat_mul_nbits(bits=4, block_size=32, zero_points=None, accuracy_level=0, **replaced):
    blocks = -(-DEPTH // block_size)
    constants = {
        "w": random_bytes(COLUMNS, blocks, block_size * bits // 8),
        "s": floats(COLUMNS, blocks) / 2**bits,
        "b": floats(COLUMNS),
    }
    if zero_points == "packed":
        constants["z"] = random_bytes(COLUMNS, -(-blocks * bits // 8))
    elif zero_points == "float":
        constants["z"] = floats(COLUMNS, blocks) + 8
    sizes = {
        "K": DEPTH,
        "N": COLUMNS,
        "bits": bits,
        "block_size": block_size,
        "accuracy_level": accuracy_level,
    }
    product = node("com.microsoft.MatMulNBits", f"x w s {'z' if zero_points else '-'} - b", **sizes)
    return save(graph([product], {"x": (np.float32, (2, "n", DEPTH))}, **constants | replaced))


@pytest.mark.parametrize(
    ("bits", "block_size", "zero_points"),
    [(4, 32, None), (4, 16, "packed"), (4, 128, "float"), (8, 64, None), (8, 32, "packed"), (2, 32, None)],
)
def test_mat_mul_nbits(bits, block_size, zero_points):
    assert_agrees(mat_mul_nbits(bits, block_size, zero_points), *({"x": floats(2, n, DEPTH)} for n in (1, 9)))


def test_only_accuracy_level_4_rounds_the_input_and_no_more_than_onnx_runtime_does():
    weights, feed = {"w": random_bytes(COLUMNS, 4, 32)}, {"x": floats(2, 9, DEPTH)}
    files = [mat_mul_nbits(block_size=64, accuracy_level=level, **weights) for level in (0, 3, 4)]
    (exact,), (theirs,) = (session(files[at]).run(None, feed) for at in (0, 2))
    unrounded, rounded = (lw.compile(file)(feed["x"]) for file in files[1:])
    assert_close(unrounded, exact)
    assert 1e-3 * np.linalg.norm(exact) < np.linalg.norm(rounded - exact) < 1e-2 * np.linalg.norm(exact)
    if not np.allclose(theirs, exact, atol=1e-4):  # It has no such kernel for some CPUs.
        assert np.linalg.norm(rounded - exact) < 1.1 * np.linalg.norm(theirs - exact)


@pytest.mark.parametrize(
    ("replaced", "message"),
    [
        ({"s": floats(COLUMNS, 6)}, r"the scales must have shape \[70,7\], not \[70,6\]"),
        ({"s": floats(7, COLUMNS)}, r"the scales must have shape \[70,7\], not \[7,70\]"),
        ({"z": random_bytes(COLUMNS, 7)}, r"the zero points must have shape \[70,4\], not \[70,7\]"),
        ({"w": random_bytes(COLUMNS, 6, 16)}, "a row of 200 weights needs 100 bytes, not 96"),
        ({"w": random_bytes(71, 7, 16)}, "has an N of 70, but the weights"),
        ({"b": floats(1)}, "has an N of 70, but the bias"),
    ],
)
def test_operands_of_the_wrong_shape_are_named(replaced, message):
    with pytest.raises(lw.ModelError, match=message):
        lw.compile(mat_mul_nbits(zero_points="packed", **replaced))


@pytest.mark.parametrize(
    ("dtype", "block_size", "has_zero_points"),
    [
        ("int4", 32, False),
        ("uint4", 48, True),
        ("uint4", 16, False),
        ("int8", 0, False),
        ("uint8", 0, True),
        ("int4", 0, True),
    ],
)
def test_dequantize_linear_before_a_product(dtype, block_size, has_zero_points):
    dtype, shape = np.dtype(dtype), (-(-DEPTH // block_size), COLUMNS) if block_size else (COLUMNS,)
    constants = {"w": integers((DEPTH, COLUMNS), dtype), "s": np.abs(floats(*shape)) + 0.1}
    constants |= {"z": integers(shape, dtype)} if has_zero_points else {}
    linear = node(
        "DequantizeLinear", " ".join(constants), "d", axis=int(not block_size), block_size=block_size
    )
    content = save(graph([linear, node("MatMul", "x d")], {"x": floats(3, DEPTH)}, **constants))
    assert_agrees(content, {"x": floats(3, DEPTH)})
    assert operators_of(lw.compile(content, backends=["neon"])) == ["MatMulNBits"]


@pytest.mark.parametrize(
    ("dtype", "shape", "bits", "axes"),
    [
        ("uint8", (9, 32), 4, (0, 1)), ("uint8", (9, 3, 48), 8, (0, 2)), ("int4", (9, 40), 4, (0, 1)),
        ("uint4", (48, 9), 4, (1, 0)), ("int4", (4, 9, 32), 4, (1, 2)),
    ],
)  # fmt: skip
@pytest.mark.parametrize("has_zero_points", [False, True])
def test_gather_block_quantized(dtype, shape, bits, axes, has_zero_points):
    dtype, (gather_axis, axis), blocks = np.dtype(dtype), axes, list(shape)
    per_item = 8 // bits if dtype == np.uint8 else 1
    blocks[axis] = -(-shape[axis] * per_item // 16)
    constants = {"w": integers(shape, dtype), "s": floats(*blocks)}
    if has_zero_points:
        constants["z"] = integers((*blocks[:-1], blocks[-1] // per_item), dtype)
    settings = {"bits": bits, "block_size": 16, "gather_axis": gather_axis, "quantize_axis": axis}
    gather = node("com.microsoft.GatherBlockQuantized", "w i s" + " z" * has_zero_points, **settings)
    feed = {"i": np.int64([[0, 8, -2], [3, 3, 1]])}
    assert_agrees(save(graph([gather], feed, **constants)), feed)


def tied(dtype=np.float32):
    """An embedding and an output layer on the same weights, as onnxruntime-genai's builder writes them."""
    nodes = [
        node("Reshape", "w shape", "table"),
        node("com.microsoft.GatherBlockQuantized", "table i s", "x", bits=4, block_size=32),
        node("com.microsoft.MatMulNBits", "x w s", K=256, N=512, bits=4, block_size=32),
    ]
    constants = {"w": random_bytes(512, 8, 16), "s": floats(512, 8).astype(dtype), "shape": [512, 128]}
    return save(graph(nodes, {"i": (np.int64, ("n",))}, **constants))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_tied_weights_are_held_once_and_stay_so_when_saved(dtype, tmp_path):
    content, indices = tied(dtype), np.int64([5, 511, 0])
    model = lw.compile(content, backends=["neon"])
    y, (expected,) = model(indices), session(content).run(None, {"i": indices})
    np.testing.assert_allclose(y, expected, atol=10 * np.finfo(dtype).eps * np.abs(expected).max())
    model.save(tmp_path / "tied.lw")
    for each in model, lw.compile(tmp_path / "tied.lw"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(each(indices), y)
        assert each.explain().weight_bytes < 1.1 * 512 * (128 + 8 * np.dtype(dtype).itemsize)


def test_float16_weights_stay_in_16_bits_when_saved(tmp_path):
    w, x = floats(256, 256).astype(np.float16), floats(3, 256)
    nodes = [node("Cast", "w", "f", to=1), node("MatMul", "x f")]
    model = lw.compile(save(graph(nodes, {"x": x}, w=w)), backends=["neon"])
    model.save(tmp_path / "half.lw")
    for each in model, lw.compile(tmp_path / "half.lw"):
        assert_close(each(x), x @ w.astype(np.float32))
        assert each.explain().weight_bytes == w.nbytes


def test_opencl_runs_the_expansions():
    content, indices = tied(), np.int64([5, 511, 0])
    assert_close(lw.compile(content, backends=["cl"])(indices), session(content).run(None, {"i": indices})[0])


@pytest.mark.parametrize("fitting", [np.float32, np.float16])
def test_tied_floats_are_held_once(fitting):
    w, feed = floats(300, 250).astype(fitting), {"i": np.int64([[5, 299, -44]])}
    nodes = [node("Gather", "w i", "x"), node("Transpose", "w", "t"), node("MatMul", "x t")]
    content = save(graph(nodes, {"i": (np.int64, (1, "n"))}, w=w.astype(np.float32)))
    assert_agrees(content, feed)
    model = lw.compile(content, backends=["neon"])
    model.run(feed)
    assert model.explain().weight_bytes < 1.1 * w.nbytes
