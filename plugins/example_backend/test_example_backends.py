from lanewise.testing import conformance_tests

TestTiny = conformance_tests("tiny")
TestToy = conformance_tests("toy")
