"""Tools for testing a backend."""

from lanewise.testing._conformance import conformance_tests
from lanewise.testing._guard import run_guarded
from lanewise.testing._own_cases import Case
from lanewise.testing.padding_calculator import PaddingCalculator

__all__ = ["Case", "PaddingCalculator", "conformance_tests", "run_guarded"]
