"""The second tutorial's backend is the example package, passes the kit, and runs real models."""

import ast
import gc
import importlib
import json
import os
import re
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from benchmarks.inputs import photo_pixels
from doc_pages import ROOT, files_of, register_plugins, write_files

import lanewise as lw
import lanewise_cli
import lanewise_onnx
from lanewise import _discovery, plugin

PAGE = ROOT / "docs" / "subgraph-backends.md"
PACKAGE = ROOT / "plugins" / "example_npu"
ESPRESSO = 968


@pytest.fixture
def folder(tmp_path):
    """What a reader of the page has, installed for a process that runs there."""
    write_files(PAGE, tmp_path)
    register_plugins(tmp_path)
    return tmp_path


@pytest.fixture
def pebble(monkeypatch):
    """The package's plugin, installed in this process."""
    monkeypatch.syspath_prepend(PACKAGE / "src")
    module = importlib.import_module("lanewise_pebble")
    found = [*_discovery.plugins(), _discovery.load_plugin("pebble", lambda: module)]
    monkeypatch.setattr(_discovery, "plugins", lambda: found)
    return module


def python(folder, *arguments, **variables):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)


@pytest.mark.parametrize("path", ["src/lanewise_pebble.py", "test_pebble.py"])
def test_the_page_builds_the_package(path):
    assert files_of(PAGE)[os.path.basename(path)] == (PACKAGE / path).read_text()


def test_it_uses_only_public_names():
    tree = list(ast.walk(ast.parse((PACKAGE / "src/lanewise_pebble.py").read_text())))
    imports = [it for it in tree if isinstance(it, ast.ImportFrom) and it.module.startswith("lanewise")]
    attributes = [it for it in tree if isinstance(it, ast.Attribute)]
    used = {alias.name for it in imports for alias in it.names}
    used |= {it.attr for it in attributes if ast.unparse(it.value) in ("lw", "plugin")}
    assert {it.module for it in imports} == {"lanewise", "lanewise.plugin"}
    assert used <= {"plugin", *lw.__all__, *plugin.__all__}
    assert [it.attr for it in attributes if it.attr.startswith("_")] == []


def test_it_passes_the_kit(folder):
    """scripts/check_installs.sh runs the slower tests too, on the installed package."""
    result = python(folder, "-m", "pytest", "-v", "test_pebble.py", "-k", "not (leaks or threads)")
    assert result.returncode == 0, result.stdout
    assert "test_operator[Conv] PASSED" in result.stdout and "test_operator[Add] PASSED" in result.stdout


def test_it_splits_mobilenet_with_neon_and_reopens_on_another_cpu(pebble, corpus, folder):
    path = corpus / "mobilenet_v2_int8.tflite"
    x = photo_pixels(corpus / "coffee.png", 224, np.dtype(np.uint8), 1)
    model = lw.compile(path, backends=["pebble", "neon"], threads=1)
    scores, expected = model(x), lw.compile(path, backends=["neon"], threads=1)(x)

    assert [it.summary for it in model.explain().nodes if it.backend == "pebble"] == [
        "62 operators: 52 Conv, 10 Add",
        "Conv+Reshape",
    ]
    assert scores.argmax() == ESPRESSO
    np.testing.assert_allclose(scores.astype(int), expected, atol=2)

    model.save(folder / "model.lw")
    np.save(folder / "x.npy", x)
    board = """if True:
        import numpy as np, lanewise as lw, pebble_sdk
        del pebble_sdk.compile
        np.save("y.npy", lw.compile("model.lw", threads=2)(np.load("x.npy")))
        print(*[it.device for it in lw.backends() if it.id == "neon"])
    """
    result = python(folder, "-c", board, LANEWISE_ISA="scalar")
    assert result.returncode == 0 and "scalar" in result.stdout, result.stderr
    np.testing.assert_allclose(np.load(folder / "y.npy").astype(int), scores, atol=1)

    del model
    gc.collect()
    assert pebble.sdk.loaded == {}


def test_a_compiler_that_reads_onnx_gets_the_same_subgraph(pebble, corpus, monkeypatch):
    compile_program, agreed = pebble.compile_program, []

    def compile_both(program):
        exported, blob = lanewise_onnx.export(program), compile_program(program)
        onnx.checker.check_model(exported, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(exported, options)
        arrays = [np.random.default_rng(0).integers(-128, 128, it.sizes, np.int8) for it in program.inputs]
        theirs = session.run(None, dict(zip([it.name for it in session.get_inputs()], arrays, strict=True)))
        ours = pebble.sdk.run(handle := pebble.sdk.load(blob), arrays)
        pebble.sdk.unload(handle)
        agreed.extend(np.abs(a.astype(int) - b).mean() < 0.5 for a, b in zip(ours, theirs, strict=True))
        return blob

    monkeypatch.setattr(pebble, "compile_program", compile_both)
    model = lw.compile(corpus / "tiny_resnet8_int8.tflite", backends=["pebble", "neon"])
    model(np.zeros((1, 32, 32, 3), np.int8))
    assert agreed and all(agreed)


def test_the_command_line_explains_a_subgraph_and_its_handover(pebble, corpus, capsys):
    def explain(*arguments):
        path = str(corpus / "mobilenetv2_qdq.onnx")
        assert not lanewise_cli.main(["explain", path, "--backends", "pebble,neon", *arguments])
        return capsys.readouterr().out

    summary = "62 operators: 52 Conv, 10 Add"
    assert f'label="{summary}' in explain("--dot")
    assert summary in [it["summary"] for it in json.loads(explain("--json"))["nodes"]]
    text = explain("--shape", "input=2,3,224,224")
    assert summary in text and re.search(r"\[2,224,224,3\] +pebble +neon +a tensor of", text)
