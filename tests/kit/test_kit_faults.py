"""The kit passes a backend that is right, and names each fault that is planted in it."""

import ctypes
import os
import re
import shlex
import sys
import tempfile
from unittest import SkipTest

import pytest
from faulty_npu import CLAIMED, Npu

import lanewise as lw
from lanewise import _discovery
from lanewise._ir import registry
from lanewise.plugin import operators
from lanewise.testing import conformance_tests
from lanewise.testing._conformance import WITH_AN_OPERATOR
from lanewise_cli import main

JOINS = "Each node is right by itself"
FAULTS = {
    "forgets a fused Relu": ("test_chains[Conv]", JOINS),
    "clamps a fused Relu at 0, not at the zero point": ("test_chains[Conv]", JOINS),
    "fuses a Relu whose input has other readers": ("test_chains[Conv]", JOINS),
    "reverses a fused Sub": ("test_chains[Conv]", JOINS),
    "frees an operand that is read twice": ("test_graphs", JOINS),
    "swaps outputs": ("test_graphs", "Are the outputs swapped"),
    "sorts outputs by name": ("test_graphs", "Are the outputs swapped"),
    "swaps inputs": ("test_graphs", JOINS),
    "cannot compile a view": ("test_graphs", "its rewrite failed: KeyError"),
    "has 16 registers": ("test_graphs", JOINS),
    "counts in 16 bits": ("test_large_tensors[Relu]", "Mismatched"),
    "keeps its first shape": ("test_shapes[Conv]", "keep something from another shape"),
    "caches by the number of elements": ("test_shapes[Conv]", "keep something from another shape"),
    "runs the shape that was compiled last": ("test_shapes[Conv]", "keep something from another shape"),
    "unloads a program that is in use": ("test_many_shapes", "keep something from another shape"),
    "caches without the weights": ("test_reuse[Conv]", "the same shapes and other weights"),
    "caches without the scales": ("test_reuse[Add]", "the same shapes and other scales"),
    "caches without the attributes": ("test_reuse[LeakyRelu]", "the same shapes and other attributes"),
    "frees a shared program": ("test_reuse[Relu]", "was dropped"),
    "binds its inputs once": ("test_reuse[Relu]", "release_memory"),
    "loads only while packing": ("test_reuse[Conv]", "saved and opened again"),
    "shares its registers": ("test_threads[Relu]", "right on one thread"),
    "shares its registers within one line": ("test_threads[Relu]", "if a second call runs"),
    "lets go of its lock midway": ("test_threads[Relu]", "right on one thread"),
    "works only on its own thread": ("test_threads[Relu]", "right on one thread"),
    "logs each call": ("test_leaks", "leaks with each call.*from .*faulty_npu.py"),
    "keeps each model": ("test_leaks", "leaks with each model.*from .*faulty_npu.py"),
    "takes a block for each call": ("test_leaks", "never released"),
    "frees no block": ("test_leaks", "leaks with each block"),
    "frees no room on the device": ("test_leaks", "Does release free them"),
    "refuses every shape": ("test_operator[Relu]", "refused the shapes of every case: no room"),
    "computes in float16": ("test_operator[Add]", "Mismatched"),
    "is a step low": ("test_operator[Conv]", "Mismatched"),
}
# A sanitiser brings a malloc of its own, which glibc does not count.
if sys.platform == "linux" and hasattr(ctypes.CDLL(None), "mallinfo2") and "LD_PRELOAD" not in os.environ:
    FAULTS["mallocs for each call"] = ("test_leaks", "malloc holds")


@pytest.fixture(scope="module")
def npu():
    backend = Npu()
    found = [*_discovery.plugins(), _discovery.load_plugin("npu", lambda: backend)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_discovery, "plugins", lambda: found)
        names = [it.name for it in (*CLAIMED, operators.Softmax)]
        patch.setattr(registry, "names", lambda: names)  # Spares most of the search for claims.
        yield backend


@pytest.fixture(scope="module")
def tests(npu):
    return conformance_tests("npu")()


@pytest.fixture(autouse=True)
def clean(npu, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    npu.plant(None)


def run(tests, name):
    test, *operator = re.findall(r"\w+", name)
    getattr(tests, test)(*operator)


def run_all(tests):
    for test in (name for name in dir(tests) if name.startswith("test_")):
        for operator in tests.suite.operators_of(test) if test in WITH_AN_OPERATOR else [""]:
            run(tests, f"{test} {operator}")


def message_of(tests, name):
    with pytest.raises(Exception) as caught:
        run(tests, name)
    return "\n".join([str(caught.value), *getattr(caught.value, "__notes__", ())])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_caught_and_named(npu, tests, fault):
    name, hint = FAULTS[fault]
    npu.plant(fault)
    assert re.search(hint, message := message_of(tests, name), re.S), message


@pytest.mark.parametrize(
    ("fault", "stated"),
    [
        (None, {}),
        ("is a step low", {"steps": 1}),
        ("computes in float16", {"precision": "float16"}),
    ],
)
def test_a_backend_passes_within_what_it_states(npu, fault, stated):
    npu.plant(fault)
    run_all(conformance_tests("npu", cases=3, graphs=24, **stated)())


def test_a_stated_tolerance_hides_no_fault(npu):
    tolerant = conformance_tests("npu", steps=1, precision="float16")()
    for fault in "forgets a fused Relu", "clamps a fused Relu at 0, not at the zero point":
        npu.plant(fault)
        assert JOINS in message_of(tolerant, "test_chains[Conv]")


def test_a_failure_gives_commands_that_repeat_it(npu, tests, capsys):
    npu.plant("forgets a fused Relu")
    message = message_of(tests, "test_chains[Conv]")
    assert re.search(r"pytest \S*test_kit_faults.py::test_a_failure", message)
    assert main(shlex.split(re.search(r"lanewise (check .*)", message)[1])) == 1
    assert "suspect a fused kernel" in capsys.readouterr().out


def test_few_operators_get_all_their_pairs_and_many_get_a_sample(tests):
    assert len({chain[:2] for chain in tests.suite.chains}) == len(tests.suite.kit.operators) ** 2 == 25
    assert len(conformance_tests("npu", graphs=10).suite.chains) == 10


def test_a_skip_leaves_out_an_operator_or_a_test(npu):
    skipping = conformance_tests("npu", graphs=60, skip=["Relu", "test_leaks", "test_shapes[Add]"])()
    for name in "test_operator[Relu]", "test_leaks", "test_shapes[Add]":
        with pytest.raises(SkipTest, match="skip names"):
            run(skipping, name)
    npu.plant("forgets a fused Relu")
    for name in "test_chains[Conv]", "test_shapes[Sub]":
        run(skipping, name)


@pytest.mark.parametrize("skip", ["relu", "Softmax", "threads", "test_leaks[Relu]", "test_shapes[Softmax]"])
def test_a_skip_that_names_nothing_is_an_error(skip):
    with pytest.raises(lw.InputError, match="which is no test, and no operator that npu claims"):
        conformance_tests("npu", skip=[skip])


@pytest.mark.parametrize("bad", [{"steps": -1}, {"steps": 0.5}, {"precision": "int8"}, {"graphs": -1}])
def test_a_bad_argument_is_named(bad):
    with pytest.raises(lw.InputError, match=next(iter(bad))):
        conformance_tests("npu", **bad)
