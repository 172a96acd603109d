"""The rule for the small cases. It imports no peer, since platforms that have none run them too."""

import numpy as np


def assert_agrees_with_case(actual, expected, case):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), case
    if expected.dtype.kind == "f":
        largest = np.abs(expected[np.isfinite(expected)]).max()
        np.testing.assert_allclose(actual, expected, 1e-3, 1e-4 * largest, err_msg=case)
    else:
        steps = np.abs(actual.astype(int) - expected)
        assert steps.max() <= ("avgpool" not in case) and np.mean(steps > 0) <= 0.3, case
