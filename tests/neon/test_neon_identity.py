import numpy as np
import pytest
from neon_harness import run_node

from lanewise.plugin import operators

pytestmark = pytest.mark.emulated


@pytest.mark.parametrize("shape", [(), (5,), (3, 7), (2, 300, 501)])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_identity_copies(base_isa, shape, dtype):
    x = np.asarray(np.random.default_rng(0).integers(0, 200, shape), dtype)
    np.testing.assert_array_equal(run_node(operators.Identity(), x, threads=2), x)
