"""Tools for testing a backend."""

from lanewise.testing._guard import run_guarded
from lanewise.testing._kit import conformance_tests
from lanewise.testing.padding_calculator import PaddingCalculator

__all__ = ["PaddingCalculator", "conformance_tests", "run_guarded"]
