"""A value's operators and methods, with NumPy as the oracle."""

import copy
import operator
import pickle
import re
import warnings

import numpy as np
import pytest
from core_graphs import graph_of
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import lanewise as lw
from lanewise._frontend.refusals import SPELLINGS

DTYPES = st.sampled_from([np.dtype(code) for code in "?bBhHiIqQefd"]).map(lambda it: np.dtype(it.name))
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
NUMBERS = [0, 1, -1, 2, 127, 255, 300, -129, 2**31, 2**63, -(2**70), True, 0.5, -0.5, 0.1, 1.0, 254.5]
NUMBERS += [np.nan, np.inf, -np.inf, 2.0**63]
REDUCTIONS = ["sum", "prod", "mean", "var", "std", "max", "min", "any", "all", "argmax", "argmin"]
SHAPES = npst.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)
X = np.float32([[0, 1, 2], [3, -4, 0]])

seeded = settings(max_examples=400, derandomize=True, deadline=None, database=None)


@st.composite
def arrays(draw, shape, *, extremes=True):
    """Few distinct elements, so that many are equal."""
    dtype = draw(DTYPES)
    pool = [0, 1, 1, 2, 3]
    if dtype.kind == "f":
        pool += [-0.0, -1, -2.5, 0.1, 0.5, np.nan, *([np.inf, -np.inf, 255] if extremes else [])]
    elif dtype.kind != "b":
        pool += [np.iinfo(dtype).min, np.iinfo(dtype).max] if extremes else [100]
        pool += [-1] if dtype.kind == "i" else []
    return draw(npst.arrays(dtype, shape, elements=st.sampled_from(list(np.array(pool, dtype)))))


def assert_means_the_same(function, *arrays, is_open=False, tolerance=1e-5):
    """What NumPy refuses is refused, and the rest has NumPy's type, shape and elements."""

    def ours():
        graph = lw.Graph()
        shapes = [(None,) * x.ndim if is_open else x.shape for x in arrays]
        inputs = [graph.input(f"x{at}", shapes[at], x.dtype) for at, x in enumerate(arrays)]
        graph.output("y", function(*inputs))
        return graph(*arrays)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            expected = np.asarray(function(*arrays))
        except (OverflowError, TypeError, ValueError):
            with pytest.raises(lw.Error):
                ours()
            return
        actual = ours()
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        tolerance = 4e-3 if expected.dtype == np.float16 else tolerance
        np.testing.assert_allclose(actual, expected, tolerance, tolerance)
    else:
        np.testing.assert_array_equal(actual, expected)


@seeded
@given(st.data(), st.sampled_from([*COMPARISONS, operator.and_, operator.or_, operator.xor]), st.booleans())
def test_operators_of_two_tensors(data, function, is_open):
    shapes = data.draw(npst.mutually_broadcastable_shapes(num_shapes=2, max_dims=3, min_side=0, max_side=4))
    a, b = (data.draw(arrays(shape)) for shape in shapes.input_shapes)
    assert_means_the_same(function, a, b, is_open=is_open)
    assert_means_the_same(lambda b: function(a, b), b, is_open=is_open)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int8", "int32", "int64", "uint64", "float16", "float32"])
def test_comparisons_with_pythons_numbers_are_true(dtype):
    kind = np.dtype(dtype).kind
    ends = [np.iinfo(dtype).min, np.iinfo(dtype).max] if kind in "iu" else [0.1, np.nan, np.inf, -0.5]
    x = np.array([0, 1, 2, 127, *ends], dtype)
    numbers = [it for it in NUMBERS if kind != "b" or not abs(it) > 2**62]  # NumPy refuses those.

    def table(x):
        return [result for it in numbers for test in COMPARISONS for result in (test(x, it), test(it, x))]

    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(lw.jit(table)(x), table(x), strict=True)


@pytest.mark.parametrize("function", COMPARISONS)
def test_int64_and_uint64_compare_exactly(function):
    signed, unsigned = np.int64([[-1], [0], [2**63 - 1]]), np.uint64([0, 2**63 - 1, 2**63, 2**64 - 1])
    assert_means_the_same(function, signed, unsigned)
    assert_means_the_same(function, unsigned, signed)
    assert_means_the_same(lambda x: function(signed, x), unsigned)


@seeded
@given(st.data(), st.sampled_from([operator.and_, operator.or_, operator.xor, np.power]), st.booleans())
def test_bits_and_powers_with_literals(data, function, is_reflected):
    x = data.draw(arrays(data.draw(SHAPES), extremes=function is not np.power))
    literal = data.draw(st.sampled_from([0, 1, 2, 3, -1, 300, True, 0.5, -2.0, [2], [0.5], np.int16(2)]))
    assume(not (function is np.power and x.dtype.kind == "i" and is_reflected and (x < 0).any()))
    assume(x.size or literal != -1)  # NumPy looks for a negative power only when it computes one.
    assert_means_the_same(lambda x: function(literal, x) if is_reflected else function(x, literal), x)


@seeded
@given(st.data(), st.booleans())
def test_powers_of_two_tensors(data, is_open):
    base, exponent = data.draw(arrays((2, 3), extremes=False)), data.draw(arrays(3, extremes=False))
    assume(exponent.dtype.kind == "f" or ((exponent >= 0) & (exponent < 100)).all())
    assert_means_the_same(operator.pow, base, exponent, is_open=is_open)


@seeded
@given(st.data(), st.booleans())
def test_unary_operators_casts_and_layouts(data, is_open):
    x = data.draw(arrays(data.draw(SHAPES)))
    dtype, order = data.draw(DTYPES), data.draw(st.permutations(range(x.ndim)))
    functions = [
        abs,
        operator.invert,
        lambda x: x.T,
        lambda x: x.transpose(*order),
        lambda x: x.transpose([axis - x.ndim for axis in order]),
        lambda x: x.reshape(-1),
        lambda x, sizes=tuple(x.shape[axis] for axis in order): x.reshape(sizes),
        lambda x: x.reshape(2, 0),
        lambda x: x.reshape(-1, 2, 1),
    ]
    if x.dtype.kind != "f" or dtype.kind in "bf":  # A float that an integer cannot hold is undefined.
        functions.append(lambda x: x.astype(dtype))
    assert_means_the_same(data.draw(st.sampled_from(functions)), x, is_open=is_open)


@settings(seeded, max_examples=1000)
@given(st.data(), st.sampled_from(REDUCTIONS), st.booleans(), st.booleans())
def test_reductions(data, name, keepdims, is_open):
    x = data.draw(arrays(data.draw(SHAPES), extremes=name not in ("prod", "mean", "var", "std")))
    one = st.integers(-x.ndim, x.ndim) if x.ndim else st.none()
    axis = data.draw(st.none() | one | npst.valid_tuple_axes(x.ndim))
    options = {"ddof": data.draw(st.sampled_from([0, 0, 1, 5]))} if name in ("var", "std") else {}
    assume(x.size or not is_open or name not in ("max", "min"))
    assume(x.dtype != np.float16 or name != "prod")  # NumPy's partial products overflow, and ours do not.
    function = operator.methodcaller(name, axis, keepdims=keepdims, **options)
    assert_means_the_same(function, x, is_open=is_open)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: lw.ops.where(x == 0, np.float32(-1), x),
        lambda x: x * (x != 1),
        lambda x: ((x > 0) & ~(x == x.max())).sum(),
        lambda x: (x == x.T.T)[0],
        lambda x: x == [0, 1, 0.1],
        lambda x: 2**x + x**2,
        lambda x: x.astype(int).sum(0, "int8") + x.mean(dtype="float64"),
        lambda x: x.reshape(x.shape[1], -1) @ X,
        lambda x: np.float64(2) * x,
        lambda x: X - X.T[:2] @ (X / (x + 9)),
        lambda x: np.flip(x, 1) * np.ndim(x) * np.shape(x)[1],
    ],
)
def test_expressions(function):
    assert_means_the_same(function, X)


def test_fp16_values_are_accumulated_in_float32():
    x = np.float16([[300], [-300]] * 2000)
    assert lw.jit(lambda x: (x.std(), abs(x).mean()))(x) == (300, 300)


def test_reshape_takes_the_names_of_open_sizes_and_values():
    graph = graph_of(lambda x: (x.reshape(x.shape[0], 3, 1), x.reshape(-1, lw.ops.shape(x)[0])), x=("n", 3))
    assert [y.shape for y in graph(X)] == [(2, 3, 1), (3, 2)]


def test_a_value_of_unknown_rank_is_reduced():
    graph = graph_of(lambda x: (x.sum(), x.max(-1), x.argmin(), x.var(0, ddof=1), x.T), x=None)
    for actual, expected in zip(graph(X), (2, [2, 3], 4, X.var(0, ddof=1), X.T), strict=True):
        np.testing.assert_allclose(actual, expected, 1e-6)


def test_a_quantised_value_counts_as_its_real_numbers():
    graph = lw.Graph()
    x = graph.input("x", (3,), "uint8", quantization=(0.5, 10))
    for at, y in enumerate([x > 0.75, x.sum(), abs(x), x.astype("float32"), x.astype("uint8"), x.mean()]):
        graph.output(f"y{at}", y)
    results = [y.tolist() for y in graph(np.uint8([10, 11, 18]))]
    assert results == [[False, False, True], 4.5, [0, 0.5, 4], [0, 0.5, 4], [0, 0, 4], 1.5]


@pytest.fixture
def x():
    return lw.Graph().input("x", (2, 3))


def test_values_are_keys_and_differ_from_what_holds_no_numbers(x):
    y = x + 1
    assert {x: 1, y: 2}[y] == 2 and x in {x} and y not in {x}
    for other in None, "same", np.float32, object():
        assert (x == other) is False and (x != other) is True


def test_lists_find_values_by_identity_and_say_so():
    graph = lw.Graph()
    a, b, stranger = graph.input("a", (2,)), graph.input("b", (3,)), lw.Graph().input("c", (2,))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert a == a and not (a != a) and a in [None, a, b]  # noqa: SIM202
    with pytest.warns(RuntimeWarning, match="compared as objects.*write `is`") as caught:
        assert [a, stranger, b].index(b) == 2 and stranger not in [a, b] and a != b
    assert {warning.filename for warning in caught} == {__file__}
    assert (-a).name == "neg_0"
    with pytest.raises(lw.ModelError, match="do not broadcast"):
        graph.output("y", a == b)


@pytest.mark.parametrize(
    ("statement", "kind", "advice"),
    [
        ("if x == 0: pass", ValueError, "lw.ops.where"),
        ("if x.sum() == x.max(): pass", ValueError, "lw.ops.where"),
        ("0 < x < 1", ValueError, "& | ~"),
        ("max(x, x + 1)", ValueError, "lw.ops.where"),
        ("a, b = x", ValueError, "x[i]"),
        ("0 in x", ValueError, ".any()"),
        ("np.asarray(x)", ValueError, "lw.ops"),
        ("np.array([x, x], object)", ValueError, "lw.ops.stack"),
        ("x[x > 0]", ValueError, "compress"),
        ("x == 1j", ValueError, "real numbers"),
        ("x.argmax((0, 1))", ValueError, "one axis"),
        ("x.transpose(0)", ValueError, "each axis"),
        ("x.ravel()", AttributeError, "x.reshape(-1)"),
        ("x.clip(0, 1)", AttributeError, "lw.ops.clip"),
        ("x.tolist()", AttributeError, "return the value"),
        ("x.colour", AttributeError, "no attribute 'colour'"),
        ("np.exp(x)", TypeError, "lw.ops.exp"),
        ("np.maximum(X, x)", TypeError, "lw.ops.max"),
        ("np.add.reduce(x)", TypeError, "x.sum(axis)"),
        ("np.mean(x)", TypeError, "x.mean("),
        ("np.concatenate([x, x])", ValueError, "lw.ops.concat"),
        ("np.array_equal(x, x)", TypeError, "(a == b).all()"),
        ("y = X.copy(); y += x", TypeError, "array + x"),
        ("x.sum(where=X > 0)", TypeError, "only axis, dtype, keepdims"),
        ("x.reshape(6, order='F')", TypeError, "only shape"),
        ("x & x", TypeError, "astype"),
        ("x // 2", TypeError, "lw.ops.floor"),
        ("X % x", TypeError, "lw.ops.mod"),
        ("1 << x", TypeError, "lw.ops.bit_shift"),
        ("x[0] = 1", TypeError, "lw.ops.where"),
        ("len(x)", TypeError, "x.shape[0]"),
        ("float(x)", TypeError, "astype"),
        ("int(x)", TypeError, "astype"),
        ("range(x)", TypeError, "lw.ops.gather"),
    ],
)
def test_what_is_not_offered_says_what_to_write(x, statement, kind, advice):
    with pytest.raises(lw.Error, match=re.escape(advice)) as caught:
        exec(statement, {"np": np, "x": x, "X": X})
    assert isinstance(caught.value, kind)


def test_the_advice_names_only_operators_that_exist():
    assert set(re.findall(r"lw\.ops\.(\w+)", " ".join(SPELLINGS.values()))) <= set(lw.ops.__all__)


def test_a_value_is_probed_and_copied_like_any_object(x):
    assert not hasattr(x, "ravel") and getattr(x, "_repr_html_", None) is None
    for twin in copy.copy(x), copy.deepcopy(x == x), pickle.loads(pickle.dumps(x)):
        assert twin.shape == (2, 3)
