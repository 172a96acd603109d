"""Small models of kinds that other runtimes have got wrong."""

import numpy as np
import pytest
from case_checks import assert_agrees_with_case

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
            assert_agrees_with_case(results[name], expected, file.parent.name)
