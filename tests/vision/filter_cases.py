"""Masks and kernels for the tests of filters, and a comparison with the reference."""

import numpy as np
from vision_harness import results

CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], bool)
DISC = np.hypot(*np.meshgrid(np.linspace(-1, 1, 11), np.linspace(-1, 1, 7))) <= 1.1
RAGGED = np.array([[1, 0, 0, 1, 1], [1, 1, 0, 1, 1], [0, 0, 0, 0, 1]], bool)  # An even count, and no centre.
KERNEL = np.random.default_rng(1).integers(-2, 8, (3, 5))


def assert_agree(function, image, backends):
    """Float sums may cancel, so their error is measured against at least 10."""
    expected = results(lambda x: list(function(x)), [image], "ref")
    for backend in backends:
        found = results(lambda x: list(function(x)), [image], backend)
        for at, (ours, wanted) in enumerate(zip(found, expected, strict=True)):
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=10) if wanted.dtype.kind == "f" else 0
            np.testing.assert_allclose(ours, wanted, 0, 1e-6 * largest, err_msg=f"result {at}", strict=True)
