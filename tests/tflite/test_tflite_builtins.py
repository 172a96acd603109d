"""The rarer builtin operators, and the list in the docs of those that are refused."""

import re
from pathlib import Path

import numpy as np
import pytest
from tflite_models import Net, assert_agrees, floats, int32, integers, options, schema

import lanewise as lw

pytestmark = pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")


def is_refused(name):
    net = Net()
    try:
        lw.load(net.returns(net.op(name, [net.input(floats(2))])).save())
    except lw.Error as error:
        return "there is no such operator" in str(error)
    return False


def test_the_docs_list_the_builtins_that_are_refused():
    page = (Path(__file__).parents[2] / "docs" / "formats.md").read_text()
    section = page.partition("### Refused builtins")[2].partition("\n#")[0]
    rows = "".join(line for line in section.splitlines() if line.startswith("|"))
    listed = re.findall(r"`([A-Z_0-9]+)`", rows)
    names = {name for name in vars(schema.BuiltinOperator) if name.isupper()} - {"CUSTOM"}
    assert sorted(listed) == sorted(filter(is_refused, names))


@pytest.mark.parametrize(("dtype", "zero_point"), [(np.int16, 0), (np.int8, -3)])
def test_quantize_to_int32(dtype, zero_point):
    net = Net()
    x = net.input(integers(2, 9, dtype=dtype), (0.5, zero_point))
    y = net.op("QUANTIZE", [x], dtype=np.int32, q=(0.125, 0))
    expected = 4 * (net.feed["t0"].astype(np.int32) - zero_point)
    for backends in (["ref"], None):
        np.testing.assert_array_equal(
            lw.compile(net.returns(y).save(), backends=backends)(**net.feed), expected, strict=True
        )


@pytest.mark.parametrize("kind", ["SUM", "PROD", "MAX", "MIN"])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_unsorted_segments(kind, dtype):
    net = Net()
    inputs = [net.input((4 * floats(5, 2)).astype(dtype)), net.input(int32([2, 0, -4, 2, 3])), int32([4])]
    assert_agrees(net.returns(net.op(f"UNSORTED_SEGMENT_{kind}", inputs)))


def test_bucketize():
    net, table = Net(), options("Bucketize", boundaries=[-1, 0, 2.5])
    x = net.input(np.float32([[-2, -1, 0], [1, 2.5, 3]]))
    assert_agrees(net.returns(net.op("BUCKETIZE", [x], table, dtype=np.int32)))


def test_right_shift():
    net = Net()
    assert_agrees(net.returns(net.op("RIGHT_SHIFT", [net.input(integers(3, 4)), np.int8([-1, 0, 3, 9])])))


@pytest.mark.parametrize("shape", [(2, 3, 3), (2, 4), (4, 2)])
def test_diagonals(shape):
    net = Net()
    diagonal = net.input(floats(*shape[:-2], min(shape[-2:])))
    replaced = net.op("MATRIX_SET_DIAG", [net.input(floats(*shape)), diagonal])
    assert_agrees(net.returns(net.op("MATRIX_DIAG", [diagonal]), replaced))
