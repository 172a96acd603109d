"""What must hold for every operator, on seeded random uses. LANEWISE_OPS_ROUNDS sets how many."""

import contextlib
import dataclasses

import ml_dtypes
import numpy as np
import ops_layer_cases  # noqa: F401
import ops_tensor_cases  # noqa: F401
import pytest
from ops_draw import CASES, examples
from ops_harness import assert_same, constants, run, run_nodes, run_onnxruntime

import lanewise as lw
from lanewise.plugin import Builder, Op, Spatial, TensorType, Value, operators

# Tested with the parts that they belong to.
OTHER_FAMILIES = ("control", "fused", "structural", "quantize", "integer", "image")
NOT_IN_ONNX_RUNTIME = {
    "Expm1",
    "HammingWindow",
    "Log1p",
    "DetectionPostProcess",
    "TrainingBatchNormalization",
}
# The opset at which ONNX Runtime has a kernel, where that is not 25.
OPSETS = {"BitCast": 26, "CumProd": 26, "GlobalLpPool": 21, "MaxRoiPool": 21, "RoiAlign": 21, "Swish": 24}


def names(condition=lambda op: True):
    return pytest.mark.parametrize(
        "name", [name for name in sorted(CASES) if condition(operators.find(name))]
    )


@contextlib.contextmanager
def showing(op, inputs):
    try:
        yield
    except Exception as error:
        shown = [
            x.tolist()
            if x is not None and x.size < 7 and x.dtype.kind == "i"
            else x is not None and f"{x.dtype}{x.shape}"
            for x in inputs
        ]
        error.add_note(f"{op} on {shown}")
        raise


def test_every_operator_has_cases():
    modules = {name: operators.find(name).__module__.split(".") for name in operators.names()}
    ours = {
        name
        for name, module in modules.items()
        if module[0] == "lanewise" and not module[-1].startswith(OTHER_FAMILIES)
    }
    assert ours - {"FusedAttention"} == set(CASES)


@names(lambda op: op.name not in NOT_IN_ONNX_RUNTIME and not op.is_random)
def test_agrees_with_onnx_runtime(name):
    for _, op, inputs in examples(name):
        with showing(op, inputs):
            actual = run(op, *inputs)
            if name == "Attention" and len(inputs) < 5:
                actual = actual[:1]
            assert_same(actual, run_onnxruntime(op, inputs, len(actual), OPSETS.get(name, 25)))


@pytest.mark.parametrize("name", ["Add", "Sub", "Mul"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_arithmetic_into_a_float_type_expands_to_the_same(name, dtype):
    op, builder = operators.find(name)(dtype=np.dtype(dtype)), Builder()
    inputs = [np.int16([1, 2049, -300]), np.float32([0.1, 1.0004, 7])]
    outputs = op.expand(builder, *constants(inputs))
    np.testing.assert_array_equal(run_nodes(builder.nodes, outputs), run(op, *inputs), strict=True)


@names(lambda op: op.expand is not Op.expand and op.name not in ("Add", "Sub", "Mul"))
def test_expansion_gives_the_same(name):
    expanded = 0
    for _, op, inputs in examples(name):
        with showing(op, inputs):
            builder = Builder()
            outputs = op.expand(builder, *constants(inputs))
            if outputs is not None:
                expanded += 1
                assert_same(run_nodes(builder.nodes, outputs), run(op, *inputs))
    assert expanded


@names(lambda op: issubclass(op, Spatial))
def test_channels_last_gives_the_same(name):
    for _, op, (x, *others) in examples(name):
        with showing(op, [x, *others]):
            expected = [np.moveaxis(y, 1, -1) for y in run(op, x, *others)]
            op, inputs = dataclasses.replace(op, channels_last=True), [np.moveaxis(x, 1, -1), *others]
            assert_same(run(op, *inputs), expected)
            builder = Builder()
            if outputs := op.expand(builder, *constants(inputs)):
                assert_same(run_nodes(builder.nodes, outputs), expected)


def disguised(draw, array):
    """A value that hides some of what is known of `array`. The name of a size is that size, as text."""
    if array is None or draw.int(0, 2) == 0:
        return constants([array])[0]
    shape = tuple(draw.pick(size, size, str(size), None) for size in array.shape)
    value = Value(TensorType(array.dtype, shape if draw.int(0, 7) else None))
    if array.dtype == np.int64 and array.ndim < 2 and value.type.is_concrete:
        value.known_dims = tuple(draw.pick(n, str(n) if n > 0 else n, None) for n in array.ravel().tolist())
    return value


def assert_claims_hold(dims, sizes):
    assert all(dim in (None, size, str(size)) for dim, size in zip(dims, map(int, sizes), strict=True)), dims


@names()
def test_symbolic_shapes_claim_only_what_is_true(name):
    for draw, op, inputs in examples(name):
        results = run(op, *inputs)
        for _ in range(5):
            values = [disguised(draw, array) for array in inputs]
            with showing((op, values), inputs):
                for value, result in zip(
                    Builder().add_all(op, values, count=len(results)), results, strict=True
                ):
                    assert value.dtype == result.dtype
                    if value.type.shape is not None:
                        assert_claims_hold(value.shape, result.shape)
                    if value.known_dims is not None:
                        assert_claims_hold(value.known_dims, result.ravel())
                if op.is_view(*values):
                    assert results[0].tobytes() == inputs[0].tobytes()


def damaged_attribute(draw, value):
    if isinstance(value, tuple):
        return (
            draw.pick(value[1:], value * 2, (*value[1:], damaged_attribute(draw, value[0]))) if value else ()
        )
    if isinstance(value, bool | np.dtype):
        return not value if isinstance(value, bool) else np.dtype(draw.pick(*"?bqe"))
    if isinstance(value, int):
        return draw.pick(0, -1, -7, value + 1, 9)
    return {str: "other", float: draw.pick(0.0, -1.0, np.nan, np.inf)}.get(type(value), value)


def damaged_input(draw, x):
    if x is None:
        return None
    sizes = list(x.shape)
    if sizes:
        sizes[draw.axis(x.ndim)] = draw.pick(0, 0, 1, 7)
    other_numbers = np.asarray(x * draw.pick(0.0, -1.0, 3.0, np.nan if x.dtype.kind == "f" else -5.0)).astype(
        x.dtype
    )
    retyped = x.astype(draw.pick(*"?Bqd"))
    return draw.pick(
        None,
        x[None],
        np.resize(x, sizes[1:]),
        np.resize(x, sizes),
        np.resize(x, sizes),
        other_numbers,
        retyped,
    )


@names()
@pytest.mark.filterwarnings("error")
def test_damaged_node_is_refused_or_runs(name):
    """If the rule lets a node through, NumPy must find nothing wrong with it: native kernels do not look."""
    for draw, original, arrays in examples(name):
        for _ in range(8):
            op, inputs, fields = original, list(arrays), dataclasses.fields(original)
            if fields and (draw.flag() or not inputs):
                field = draw.pick(*fields).name
                op = dataclasses.replace(op, **{field: damaged_attribute(draw, getattr(op, field))})
            else:
                at = draw.axis(len(inputs))
                with np.errstate(all="ignore"):
                    inputs[at] = damaged_input(draw, inputs[at])
            with showing(op, inputs), contextlib.suppress(lw.Error):
                run(op, *inputs)


@names(lambda op: not op.is_random)
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_narrow_floats_are_rounded_once(name, dtype):
    for _, op, inputs in list(examples(name))[:3]:
        narrow = [x.astype(dtype) if x is not None and x.dtype == np.float32 else x for x in inputs]
        wide = [y.astype(x.dtype) if x is not None else x for x, y in zip(inputs, narrow, strict=True)]
        with showing(op, narrow), np.errstate(over="ignore"):
            actual = run(op, *narrow)
            expected = [y.astype(x.dtype) for x, y in zip(actual, run(op, *wide), strict=True)]
            assert_same(actual, expected, float(ml_dtypes.finfo(dtype).eps))
