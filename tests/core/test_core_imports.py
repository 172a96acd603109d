"""What is imported late, and that nothing depends on when."""

import gc
import inspect
import itertools
import subprocess
import sys
import zipfile
from importlib import metadata

import numpy as np
import pytest

import lanewise as lw
from lanewise._entry_points import entry_points, load_target
from lanewise._ir.registry import BUILT_IN
from lanewise.plugin import BackendInfo, KernelTable, Needs, Settings, operators
from lanewise.testing._cases import draw_node, first_operand
from lanewise.testing._draw import Draw
from lanewise_neon._device import Device
from lanewise_neon._kernel_imports import FOR_INTEGERS, SELF_CONTAINED, import_kernels, is_within
from lanewise_neon._registry import KERNELS

LISTED = """
[console_scripts]
other = other:main

 [lanewise]
# a = comment
plain=plain
spaced = package.module : inner.most [extra]
"""


def as_importlib_finds():
    return sorted((point.name, point.value) for point in metadata.entry_points(group="lanewise"))


def test_entry_points_are_those_that_importlib_finds(tmp_path, monkeypatch):
    for folder, text in {
        "first/My.Plugin-2.dist-info": LISTED,
        "first/legacy.egg-info": "[lanewise]\r\nlegacy = legacy",
        "second/my_plugin-1.dist-info": "[lanewise]\nshadowed = shadowed",
    }.items():
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "entry_points.txt").write_text(text)
    for folder in ("missing", "second", "first", "first"):
        monkeypatch.syspath_prepend(tmp_path / folder)
    found = sorted(entry_points("lanewise"))
    assert found == as_importlib_finds() and {"plain", "spaced", "legacy"} <= dict(found).keys()
    assert load_target("os.path : join.__name__ [extra]") == "join"


def test_entry_points_are_found_in_an_archive(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.writestr("zipped-1.dist-info/entry_points.txt", LISTED)
        archive.writestr("zipped-1.dist-info/METADATA", "Name: zipped\n")
    monkeypatch.syspath_prepend(tmp_path / "app.zip")
    assert ("plain", "plain") in entry_points("lanewise")


def test_running_a_small_network_leaves_the_rest_unimported(tmp_path):
    graph = lw.Graph()
    graph.output("y", lw.ops.relu(graph.input("x", (3,))))
    lw.compile(graph).save(tmp_path / "relu.lw")
    program = "import sys, lanewise as lw; lw.compile(sys.argv[1])([1, 2, 3]); print(*sys.modules)"
    imported = subprocess.check_output(
        [sys.executable, "-c", program, tmp_path / "relu.lw"], text=True
    ).split()
    assert "lanewise._operators.activation" in imported
    unused = (
        "importlib.metadata lanewise._frontend lanewise._operators.spectral lanewise_neon._kernels.vision"
    )
    assert not {*unused.split(), "lanewise_ref._families.spectral", "pyopencl"}.intersection(imported)


def test_a_self_contained_module_has_all_the_native_kernels_of_its_operators():
    import_kernels("", *FOR_INTEGERS, *SELF_CONTAINED)
    for op_type, name in itertools.product(BUILT_IN.values(), SELF_CONTAINED):
        inside = {is_within(it.__module__, (name,)) for it in KERNELS.kernels_for(op_type)}
        assert len(inside) < 2 or issubclass(op_type, operators.ImageOp), (op_type, name)


def test_the_native_kernels_for_integers_take_no_float_node():
    import_kernels("", *FOR_INTEGERS)
    device, tried = Device(Settings()), 0
    for op_type in BUILT_IN.values():
        if not any(is_within(it.__module__, FOR_INTEGERS) for it in KERNELS.kernels_for(op_type)):
            continue
        for draw in (Draw(seed, channels_last=True) for seed in range(5)):
            node = draw_node(draw, op_type, first_operand(draw, op_type, np.dtype("float32")))
            if node and all(it.element == "float32" for it in (*node.present_inputs, *node.outputs)):
                tried += 1
                assert not is_within(
                    getattr(KernelTable.find(KERNELS, node, device), "__module__", ""), FOR_INTEGERS
                ), node
    assert tried > 20


def test_a_record_has_a_signature_and_fresh_defaults():
    assert Needs().gaps == {} and Needs().gaps is not Needs().gaps
    assert inspect.signature(BackendInfo).parameters["id"].kind is inspect.Parameter.KEYWORD_ONLY
    with pytest.raises(TypeError, match="missing 1 required keyword-only argument: 'id'"):
        BackendInfo()


@pytest.mark.parametrize("was_enabled", [True, False])
def test_compiling_leaves_the_collector_as_it_was(was_enabled):
    (gc.enable if was_enabled else gc.disable)()
    try:
        with pytest.raises(lw.ModelError):
            lw.compile(b"not a model")
        assert gc.isenabled() == was_enabled
    finally:
        gc.enable()
