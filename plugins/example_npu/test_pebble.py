from lanewise.testing import conformance_tests

TestPebble = conformance_tests("pebble", steps=1)
