"""Small models of kinds that other runtimes have got wrong."""

import numpy as np
import pytest

import lanewise as lw


@pytest.mark.filterwarnings("ignore::lanewise.FallbackWarning")
@pytest.mark.parametrize(
    ("folder", "backend"),
    [("cases", "neon"), ("cases", "ref"), ("cases", "cl"), ("open-cases", "neon"), ("open-cases", "ref")],
)
def test_every_case(shared, folder, backend):
    files = sorted((shared / folder).glob("*/model.*"))
    assert files
    for file in files:
        results = lw.compile(file, backends=[backend, "ref"]).run(dict(np.load(file.parent / "inputs.npz")))
        for name, expected in np.load(file.parent / "expected.npz").items():
            actual, case = results[name], file.parent.name
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), case
            if expected.dtype.kind == "f":
                largest = np.abs(expected[np.isfinite(expected)]).max()
                np.testing.assert_allclose(actual, expected, 1e-3, 1e-4 * largest, err_msg=case)
            else:
                steps = np.abs(actual.astype(int) - expected)
                assert steps.max() <= ("avgpool" not in case) and np.mean(steps > 0) <= 0.3, case
