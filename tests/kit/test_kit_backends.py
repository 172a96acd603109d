"""Our own backends, tested as a stranger's would be."""

from lanewise.testing import conformance_tests

TestRef = conformance_tests("ref", cases=6)
TestNeon = conformance_tests("neon")
TestCl = conformance_tests("cl", cases=4)  # Each case may build a program.
