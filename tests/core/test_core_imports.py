"""What is imported late, and that nothing depends on when."""

import gc
import inspect
import subprocess
import sys
import zipfile
from importlib import metadata

import pytest

import lanewise as lw
from lanewise._entry_points import entry_points, load_target
from lanewise._ir.registry import BUILT_IN
from lanewise.plugin import BackendInfo, Needs, operators
from lanewise_neon import _registry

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


def test_no_rare_native_kernel_is_hidden_by_a_common_one():
    _registry.import_kernels(rare=True)
    for op_type in BUILT_IN.values():
        rare = {it.__module__.startswith(_registry._RARE) for it in _registry.KERNELS.kernels_for(op_type)}
        assert len(rare) < 2 or issubclass(op_type, operators.ImageOp), op_type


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
