"""Picking one of a file's signatures."""

import pickle

import numpy as np
import pytest
from tflite_models import Net, reference

import lanewise as lw
from lanewise_tflite import Interpreter

X = np.float32([-1, 2])


def two_signatures():
    first = Net()
    for net, key, operator in (first, "negate", "NEG"), (Net(first), "magnitude", "ABS"):
        x = net.input(X)
        y = net.op(operator, [x], shape=X.shape)
        net.returns(y).sign(key, {"x": x}, {"y": y})
    return first.save()


@pytest.mark.parametrize("key", ["negate", "magnitude"])
def test_compile_takes_a_signature(key):
    expected = reference(model_content=two_signatures()).get_signature_runner(key)(x=X)["y"]
    model = lw.compile(two_signatures(), signature=key)
    for each in model, pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(each.run({"x": X})["y"], expected)


@pytest.mark.parametrize("key", ["negate", "magnitude"])
def test_a_signature_runner_agrees_with_litert(key):
    ours, theirs = (kind(model_content=two_signatures()) for kind in (Interpreter, reference))
    assert ours.get_signature_list() == theirs.get_signature_list()
    run, expected = ours.get_signature_runner(key), theirs.get_signature_runner(key)
    for x in X, np.float32([3, -4, 5]):
        np.testing.assert_array_equal(run(x=x)["y"], expected(x=x)["y"])
    assert run.get_input_details()["x"]["index"] == expected.get_input_details()["x"]["index"]


def test_a_signature_runner_needs_a_key_among_several():
    with pytest.raises(lw.InputError, match="negate"):
        Interpreter(model_content=two_signatures()).get_signature_runner()


def test_a_signature_that_cannot_be_had_is_an_error(tmp_path):
    file = two_signatures()
    lw.compile(file).save(tmp_path / "saved.lw")
    for source, signature, message in [
        (file, "other", "no signature 'other'; it has 'negate', 'magnitude'"),
        (file, ["negate"], "signature must be a name"),
        (lw.load(file), "negate", "has no signatures"),
        (tmp_path / "saved.lw", "negate", "has no signatures"),
    ]:
        with pytest.raises(lw.InputError, match=message):
            lw.compile(source, signature=signature)
