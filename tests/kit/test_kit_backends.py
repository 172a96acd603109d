"""Our own backends, tested as a stranger's would be."""

from lanewise.testing import conformance_tests

TestRef = conformance_tests("ref", cases=6, graphs=40)
TestNeon = conformance_tests("neon", graphs=200)
TestCl = conformance_tests("cl", cases=3, graphs=4)  # Each case may build a program.


def test_neon_clips_with_either_bound_absent_in_every_type():
    conformance_tests("neon", cases=200)().test_operator("Clip")
