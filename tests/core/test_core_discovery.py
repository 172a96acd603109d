"""A broken plugin is listed with its reason, and harms nothing else."""

import json
import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from core_fakes import FakeBackend

import lanewise as lw

BACKEND = """
from lanewise.plugin import BackendInfo, hookimpl
LANEWISE_API = {version}

@hookimpl
def lanewise_backend():
    return BackendInfo(id={id!r}, priority=1000)
"""


def answering(hook, answer):
    return f"from lanewise.plugin import *\nLANEWISE_API = 1\n@hookimpl\ndef {hook}(): return {answer}\n"


PLUGINS = {
    "raises": ("raise ImportError('libnpu.so is missing')", "libnpu.so is missing"),
    "exits": ("raise SystemExit(3)", "SystemExit"),
    "newer": (BACKEND.format(version=99, id="newer"), "newer hook API 99"),
    "unversioned": ("", "LANEWISE_API"),
    "a_repeat": (BACKEND.format(version=1, id="ref"), "repeats the id 'ref'"),
    "misspelt": (
        BACKEND.format(version=1, id="misspelt") + "@hookimpl\ndef lanewise_suports(): ...",
        "unknown hook 'lanewise_suports'; did you mean 'lanewise_supports'?",
    ),
    "misspelt_prefix": (answering("lanwise_backend", "None"), "did you mean 'lanewise_backend'?"),
    "no_hooks": ("LANEWISE_API = 1", "no function under @hookimpl"),
    "none_marked": (
        BACKEND.format(version=1, id="none_marked").replace("@hookimpl", ""),
        "@hookimpl, from lanewise.plugin, is missing on lanewise_backend",
    ),
    "one_unmarked": (
        BACKEND.format(version=1, id="one_unmarked") + "def lanewise_create_kernel(node): ...",
        "is missing on lanewise_create_kernel",
    ),
    "misspelt_and_unmarked": (
        BACKEND.format(version=1, id="misspelt_and_unmarked") + "def lanewise_support(node): ...",
        "is missing on lanewise_support (did you mean lanewise_supports?)",
    ),
    "text_for_info": (answering("lanewise_backend", "'acme'"), "lanewise_backend returned 'acme'"),
    "no_priority": (answering("lanewise_backend", "BackendInfo(id='a', priority=None)"), "priority=None"),
    "no_aliases": (answering("lanewise_backend", "BackendInfo(id='b', aliases=None)"), "aliases=None"),
    "no_operators": (answering("lanewise_operators", "[int]"), "not a subclass of Op"),
    "no_list": (answering("lanewise_importers", "7"), "not a list"),
    "no_suffixes": (answering("lanewise_importers", "[Importer('x', None, bool, bool)]"), "suffixes=None"),
    "no_factories": (
        BACKEND.format(version=1, id="no_factories")
        + answering("lanewise_tensor_handle_factories", "['sram']"),
        "lanewise_tensor_handle_factories listed 'sram'",
    ),
    "no_managers": (
        BACKEND.format(version=1, id="no_managers") + answering("lanewise_memory_managers", "[None]"),
        "not a MemoryManager",
    ),
    "deviceless": (
        BACKEND.format(version=1, id="deviceless")
        + "@hookimpl\ndef lanewise_open_device(): return 'unplugged'",
        "unplugged",
    ),
}
PROGRAM = """
import json, lanewise as lw
print(json.dumps([lw.ops.relu([-1.0, 2.0]).tolist(), lw.backends()]))
"""


def run(program, **environment):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, check=True).stdout


def write_package(folder, sources):
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source)
    (info := folder / "broken-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[lanewise]\n" + "".join(f"{it} = {it}\n" for it in sources))


def test_an_importer_that_chokes_on_another_format_does_not_stop_it_loading(tmp_path):
    write_package(
        tmp_path, {"chokes": answering("lanewise_importers", "[Importer('x', ['.x'], float, bool)]")}
    )
    text = '<ir_version: 10, opset_import: ["" : 21]> net (float x) => (float y) { y = Neg(x) }'
    model = onnx.parser.parse_model(text).SerializeToString()
    assert (
        float(run(f"import lanewise as lw; print(lw.compile({model})(2.0))", PYTHONPATH=str(tmp_path))) == -2
    )


def test_broken_plugins_are_unavailable_and_the_others_work(tmp_path):
    write_package(tmp_path, {name: source for name, (source, _) in PLUGINS.items()})

    result, backends = json.loads(run(PROGRAM, PYTHONPATH=str(tmp_path)))

    assert result == [0, 2]
    listed = {id: (available, reason) for id, available, reason, _ in backends}
    assert listed["ref"] == (True, None)
    for name, (_, reason) in PLUGINS.items():
        assert listed[name][0] is False
        assert reason in listed[name][1]


def test_a_backend_that_works_without_its_unmarked_hook_stays_available(install):
    backend = FakeBackend("npu")
    backend.lanewise_link = lambda calls: None
    backend.lanewise_version = lambda: "a helper, and no hook"
    install(backend)

    (status,) = (it for it in lw.backends() if it.id == "npu")

    assert status.available and status.reason.endswith("is missing on lanewise_link")


@pytest.mark.parametrize(
    ("meant", "names"),
    [
        ("'neon'", ["cpu", "CPU", "CPUExecutionProvider", "noen", "neon ", "cpu_acc", "lanewise-neon"]),
        ("'cl'", ["gpu", "GPU:0", "OpenCL", "open-cl", "ocl", "GpuAc", "CUDAExecutionProvider"]),
        ("'ref'", ["reference", "Cpu-Ref", "numpy"]),
        ("'tiny' or 'toy'", ["npu"]),
    ],
)
def test_an_unknown_backend_suggests_the_one_that_was_meant(install, meant, names):
    install(FakeBackend("tiny", suggested_for=["NPU"]), FakeBackend("toy", suggested_for=["npu"]))
    for name in names:
        with pytest.raises(lw.BackendError, match=f"Did you mean {meant}[?]$"):
            lw.jit(lw.ops.relu, backends=[name])([1.0])


def test_importing_loads_no_driver_or_parser():
    loaded = set(run("import sys, lanewise; print(*sys.modules)").decode().split())
    assert not loaded & {
        "onnx",
        "pyopencl",
        "ml_dtypes",
        "cffi",
        "lanewise.ops",
    }


def test_a_first_compile_works_after_ctrl_c_anywhere_in_it(tmp_path):
    text = """
    <ir_version: 10, opset_import: ["" : 21]>
    net (float[n, 1, 8, 8] x) => (float[n, 1, 3, 3] y)
    <float[1, 1, 3, 3] w = {1, -2, 3, -4, 5, -6, 7, -8, 9}, float scale = {0.5}> {
        sums = Conv(x, w)
        leaked = LeakyRelu <alpha = 0.5> (sums)
        stored = QuantizeLinear(leaked, scale)
        real = DequantizeLinear(stored, scale)
        y = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (real)
    }
    """
    onnx.save(onnx.parser.parse_model(text), tmp_path / "net.onnx")
    command = [
        sys.executable,
        Path(__file__).with_name("interrupted_compiles.py"),
        tmp_path / "net.onnx",
        "60",
    ]
    assert subprocess.run(command, capture_output=True, check=True, text=True).stdout == ""
