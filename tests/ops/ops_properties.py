"""What must hold for every operator, on examples from its recipe. LANEWISE_OPS_ROUNDS sets how many."""

import contextlib
import dataclasses
import functools
import warnings

import ml_dtypes
import numpy as np
import pytest
from ops_harness import assert_same, check_examples, operators_of, run, run_expansion
from tests.differential import onnx_judge

import lanewise as lw
from lanewise.plugin import Builder, Op, Spatial, Value, is_a, operators

_APPLIES = {}


def holds_for(condition=lambda op_type: True):
    """Registers a property, a function of an `Example`. It returns False where it has nothing to check."""

    def register(check):
        _APPLIES[check] = condition
        return check

    return register


def properties_of(family, exceptions=None):
    """A pytest class that checks a family. `exceptions` gives the operators that lack a property."""
    tests = {"family": family}
    for check, applies in _APPLIES.items():
        excepted = (exceptions or {}).get(check, ())
        if op_types := [it for it in operators_of(family) if applies(it) and it not in excepted]:
            tests[f"test_{check.__name__}"] = _test_of(check, op_types)
    return type("Properties", (), tests)


def _test_of(check, op_types):
    @pytest.mark.parametrize("op_type", op_types, ids=lambda op_type: op_type.name)
    def test(self, op_type):
        check_examples(op_type, check)

    return test


def _is_quantized(example):
    return any(x and x.quantization for x in example.inputs)


def _has_fp16(example):
    """Its intermediate results may be rounded, by far more than the tolerance."""
    return example.node.inputs[0].dtype == np.float16 and not is_a(example.node, operators.Cast)


@holds_for(lambda op_type: onnx_judge.opset_for(op_type) and not op_type.is_random)
def agrees_with_onnx_runtime(example):
    op, inputs = example.node.op, example.inputs
    if _has_fp16(example) or _is_quantized(example):
        return False
    # ONNX Runtime's Attention gives its further outputs only where there is a past.
    count = len(example.node.outputs) if is_a(op, operators.Attention) else None
    expected = onnx_judge.run_operator(op, inputs, count)
    if expected is None:
        return False
    assert_same(run(op, inputs)[:count], expected)


@holds_for(lambda op_type: op_type.expand is not Op.expand)
def expansion_gives_the_same(example):
    op, inputs = example.node.op, example.inputs
    if _has_fp16(example) or (results := run_expansion(op, inputs)) is None:
        return False
    assert_same(results, run(op, inputs))


@holds_for(lambda op_type: issubclass(op_type, Spatial))
def channels_last_gives_the_same(example):
    if _has_fp16(example):
        return False
    first, (x, *others) = example.node.op, example.inputs
    last = dataclasses.replace(first, channels_last=True)
    moved = [Value.of(np.moveaxis(x.array(), 1, -1), x.element), *others]
    for compute in (run, run_expansion):
        if actual := compute(last, moved):
            assert_same(actual, [np.moveaxis(y, 1, -1) for y in compute(first, example.inputs)])


def _disguised(draw, x):
    """A value that hides some of what is known of the constant `x`. A size's name is that size, as text."""
    if x is None or draw.flag(1 / 3):
        return x
    shape = tuple(draw.one_of(size, size, str(size), None) for size in x.sizes)
    value = Value(x.type._replace(shape=draw.maybe(shape, 7 / 8)))
    if x.dtype == np.int64 and x.rank < 2 and value.type.is_concrete:
        value.known_dims = tuple(draw.one_of(n, str(n) if n > 0 else n, None) for n in x.ints())
    return value


def _assert_claims_hold(dims, sizes, inputs):
    pairs = zip(dims, map(int, sizes), strict=True)
    assert all(dim in (None, size, str(size)) for dim, size in pairs), f"{dims} from {inputs}"


@holds_for()
def symbolic_shapes_claim_only_what_is_true(example):
    op, results = example.node.op, run(example.node.op, example.inputs)
    for _ in range(5):
        inputs = [_disguised(example.draw, x) for x in example.inputs]
        for value, result in zip(Builder().add_all(op, inputs, count=len(results)), results, strict=True):
            assert value.real_dtype == result.dtype
            if value.type.shape is not None:
                _assert_claims_hold(value.shape, result.shape, inputs)
            if value.known_dims is not None:
                _assert_claims_hold(value.known_dims, result.ravel(), inputs)
        if op.is_view(*inputs) and not _is_quantized(example):
            assert results[0].tobytes() == example.inputs[0].array().tobytes()


def _damaged_attribute(draw, value):
    if isinstance(value, tuple):
        return value and draw.one_of(value[1:], value * 2, (*value[1:], _damaged_attribute(draw, value[0])))
    if isinstance(value, bool | np.dtype):
        return not value if isinstance(value, bool) else np.dtype(draw.one_of(*"?bqe"))
    if isinstance(value, int):
        return draw.one_of(0, -1, -7, value + 1, 9)
    return {str: "other", float: draw.one_of(0.0, -1.0, np.nan, np.inf)}.get(type(value), value)


@np.errstate(all="ignore")
def _damaged_input(draw, value):
    if value is None or draw.flag(1 / 7):
        return None
    x, sizes = value.array(), list(value.sizes)
    if sizes:
        sizes[draw.axis(x.ndim)] = draw.one_of(0, 0, 1, 7)
    factor = draw.one_of(0.0, -1.0, 3.0, np.nan if x.dtype.kind == "f" else -5.0)
    other_numbers, retyped = np.asarray(x * factor).astype(x.dtype), x.astype(draw.one_of(*"?Bqd"))
    y = draw.one_of(x[None], np.resize(x, sizes[1:]), *[np.resize(x, sizes)] * 2, other_numbers, retyped)
    return Value.of(y)


@holds_for()
def damaged_node_is_refused_or_runs(example):
    """If the rule lets a node through, NumPy must find nothing wrong with it: native kernels do not look."""
    draw, op = example.draw, example.node.op
    for _ in range(8):
        changes, inputs, fields = {}, list(example.inputs), dataclasses.fields(op)
        if fields and (draw.flag() or not inputs):
            field = draw.one_of(*fields).name
            changes[field] = _damaged_attribute(draw, getattr(op, field))
        else:
            at = draw.axis(len(inputs))
            inputs[at] = _damaged_input(draw, inputs[at])
        try:
            with warnings.catch_warnings(action="error"), contextlib.suppress(lw.Error):
                run(dataclasses.replace(op, **changes), inputs)
        except Exception as error:
            error.add_note(f"damaged to {changes} on {inputs}")
            raise


def _through(x, *dtypes):
    """A float32 constant, converted to each of `dtypes` in turn. Any other stays as it is."""
    is_float32 = x and x.element == np.float32
    return Value.of(functools.reduce(np.ndarray.astype, dtypes, x.array())) if is_float32 else x


@holds_for(lambda op_type: not op_type.is_random and not issubclass(op_type, operators.ImageOp))
@np.errstate(over="ignore")
def narrow_floats_are_rounded_once(example):
    if _is_quantized(example):
        return False
    op, dtype = example.node.op, example.draw.one_of(np.float16, ml_dtypes.bfloat16)
    actual = run(op, [_through(x, dtype) for x in example.inputs])
    wide = run(op, [_through(x, dtype, np.float32) for x in example.inputs])
    expected = [y.astype(x.dtype) for x, y in zip(actual, wide, strict=True)]
    assert_same(actual, expected, float(ml_dtypes.finfo(dtype).eps))
