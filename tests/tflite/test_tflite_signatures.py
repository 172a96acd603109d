"""Picking one of a file's signatures."""

import pickle

import numpy as np
import pytest
from tflite_models import Net, reference

import lanewise as lw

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
