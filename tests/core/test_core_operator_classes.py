"""Operators behave as frozen dataclasses, and `lanewise.plugin.operators` offers them and nothing else."""

import copy
import dataclasses
import inspect
import pickle
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
import pytest
from scripts import generate

from lanewise import ModelError, ops, vision
from lanewise._ir.registry import BUILT_IN
from lanewise.plugin import Builder, Op, Pointwise, Quantized, Spatial, TensorType, Value, operators
from lanewise.plugin.operators import Concat, Conv, GaussianBlur, Gemm, LeakyRelu


def test_the_generated_files_are_current():
    stale = [path.name for path, text in generate.sources() if path.read_text() != text]
    assert not stale, "run python -m scripts.generate"


def test_the_facade_has_operators_and_their_types_alone():
    offered = {name: getattr(operators, name) for name in dir(operators)}
    assert {name for name, it in offered.items() if not isinstance(it, type)} == {"find", "names"}
    assert BUILT_IN.items() <= offered.items() and {"Op", "Pool", "Reduce", "Taps"} <= offered.keys()
    assert not any(hasattr(operators, name) for name in ("np", "checks", "pooling", "Value", "_Linear"))


def test_fields_are_given_by_position_or_keyword_and_have_defaults():
    assert Gemm(2.0, trans_b=True) == Gemm(alpha=2.0, beta=1.0, trans_a=False, trans_b=True)
    assert repr(Gemm(2.0)) == "Gemm(alpha=2.0, beta=1.0, trans_a=False, trans_b=False)"
    match GaussianBlur((3, 5), 0.5, border="valid"):
        case GaussianBlur(size, sigma):
            assert (size, sigma) == ((3, 5), 0.5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Concat(), "missing 1 required positional argument: 'axis'"),
        (lambda: Concat(0, 1), "takes 2 positional arguments but 3 were given"),
        (lambda: Concat(0, axis=1), "got multiple values for argument 'axis'"),
        (lambda: Concat(0, axes=1), "got an unexpected keyword argument 'axes'"),
        (lambda: Conv(True), "takes 1 positional argument but 2 were given"),
    ],
)
def test_wrong_arguments_raise_pythons_own_errors(make, message):
    with pytest.raises(TypeError, match=message):
        make()


def test_equality_goes_by_class_and_fields_and_not_by_what_is_cached():
    used, fresh = GaussianBlur((3, 3)), GaussianBlur((3, 3))
    assert used.factors and used == fresh and hash(used) == hash(fresh)
    assert used != GaussianBlur((3, 5)) and operators.Elu(1.0) != operators.Celu(1.0)
    assert operators.Relu() == operators.Relu() != operators.Abs()


def test_a_field_cannot_change():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Conv().group = 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        del Conv().group


def test_the_functions_of_dataclasses_copy_and_pickle_take_operators():
    op = GaussianBlur((3, 3), border="valid")
    assert dataclasses.asdict(op) == {"border": "valid", "border_value": 0, "size": (3, 3), "sigma": 0.0}
    assert dataclasses.replace(op, sigma=2.0) == GaussianBlur((3, 3), 2.0, border="valid")
    assert op == copy.copy(op) == copy.deepcopy(op) == pickle.loads(pickle.dumps(op))
    assert all(map(dataclasses.is_dataclass, BUILT_IN.values()))
    with pytest.raises(Exception, match="sigma must be positive"):
        dataclasses.replace(op, sigma=-1.0)


@pytest.mark.parametrize("options", [{}, {"kw_only": True}, {"slots": True}])
@pytest.mark.parametrize("base", [Op, Pointwise, Spatial, LeakyRelu, Conv])
def test_a_dataclass_may_extend_any_operator(base, options):
    checked = []

    @dataclass(frozen=True, **options)
    class Custom(base, register=False):
        gain: float = 1.0
        _: KW_ONLY
        taps: tuple = field(default_factory=tuple)

        def __post_init__(self):
            checked.append(self.gain)

    op = dataclasses.replace(Custom(gain=2.0), taps=(1,))
    assert dataclasses.asdict(op) == dataclasses.asdict(base()) | {"gain": 2.0, "taps": (1,)}
    assert checked == [2.0, 2.0] and op == copy.deepcopy(op) != Custom()
    assert hash(op) == hash(Custom(gain=2.0, taps=(1,)))


def test_a_class_with_no_domain_and_no_decorator_gets_no_fields_from_its_annotations():
    class Constants(Op, register=False):
        is_heavy: bool = True
        table: np.ndarray = np.arange(3)

    class HandMade(Op, register=False):
        gain: float

        def __init__(self, gain):
            self.gain = gain

    class Late(Op, register=False):
        set_later: int

    @dataclass(frozen=True)
    class Scaled(Constants, Late, register=False):
        gain: float

    assert dataclasses.asdict(Scaled(2.0)) == {"gain": 2.0} and Late()
    assert Constants() in {Constants()} and HandMade(2.0).gain == 2.0
    assert dataclasses.fields(Constants) == dataclasses.fields(HandMade) == ()


def test_a_functions_docstring_is_its_operators_in_its_own_names():
    assert ops.pow.__doc__ == "`x ** y`, in the type of `x`."
    assert "`ceil_mode`" in ops.max_pool.__doc__ and "`strides` or" in ops.max_pool.__doc__
    assert "storage_order" in ops.max_pool_with_indices.__doc__ and "index" not in ops.max_pool.__doc__
    assert all(getattr(module, name).__doc__ for module in (ops, vision) for name in module.__all__)


@pytest.mark.parametrize("name", [name for name, it in BUILT_IN.items() if issubclass(it, Pointwise)])
def test_a_pointwise_result_has_the_broadcast_shape_of_the_inputs_that_it_names(name):
    op_type = BUILT_IN[name]
    required = {it.name: None for it in dataclasses.fields(op_type) if it.default is dataclasses.MISSING}
    shapes = {"Clip": [(2, 3), (), (1,)], "PRelu": [(2, 3), (3,)], "QuantizedLookup": [(2, 3), (256,)]}.get(
        name, [(2, 1, 1), (3, 1), (4,)][: len(inspect.signature(op_type.infer_shapes).parameters) - 1]
    )
    op, element = op_type(**required), Quantized.of(np.dtype(np.int8), 0.5, 0)
    inputs = [Value(TensorType(element, shape)) for shape in shapes]
    named = [shapes[at] for at in op.broadcast_inputs(inputs)]
    assert op.infer_shapes(*inputs) == [np.broadcast_shapes(*named)]
    assert len(named) == len(shapes) - (name == "QuantizedLookup")


def shapes_of(op, *types):
    return Builder().add(op, *(Value(TensorType(np.dtype(dtype), shape)) for dtype, shape in types)).shape


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: operators.BoxBlur((3,)), "sides in size must be 2, not 1"),
        (lambda: shapes_of(operators.ResizeImage((8,)), ("uint8", (4, 4))), "sides in size must be 2"),
        (lambda: operators.Convolve(()), "one or more rows"),
        (lambda: operators.Convolve(((1,), (1, 2, 3), (1,))), "all of one length"),
        (lambda: operators.SelectCorners(np.inf), "min_distance must be finite"),
        (lambda: operators.HarrisCorners(0.1, np.nan), "min_distance must be finite"),
        (lambda: shapes_of(operators.QuantizeLinear(), ("f4", (2,)), ("f4", ()), ("?", ())), "not bool"),
    ],
)
def test_malformed_attributes_are_refused(make, message):
    with pytest.raises(ModelError, match=message):
        make()


def test_a_lookup_takes_a_table_whose_size_is_still_unknown():
    assert shapes_of(operators.QuantizedLookup(), ("int8", (2,)), ("int8", (None,))) == (2,)
