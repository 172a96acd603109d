"""The docs' examples run, their links lead somewhere, and the tutorial does what it says."""

import json
import re
import subprocess
import sys

import onnx
import pytest
from doc_pages import PAGES, ROOT, files_of, register_plugins, script_of, write_files
from scripts.generate import operator_table

TUTORIAL = ROOT / "docs" / "backends.md"


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=lambda page: page.name)
def test_examples_run(page, corpus, tmp_path):
    corpus.link_into(tmp_path, script_of(page))
    write_files(page, tmp_path)
    if (tmp_path / "pyproject.toml").exists():
        register_plugins(tmp_path)
    (tmp_path / page.name).write_text(script_of(page))

    result = python(tmp_path, page.name)

    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


@pytest.mark.opencl
def test_the_table_of_operators_is_current():
    path, text = operator_table.page()
    assert path.read_text() == text, "run python -m scripts.generate"


@pytest.mark.parametrize("name", ["lanewise_tiny.py", "lanewise_toy.py"])
def test_the_tutorial_builds_the_example_package(name):
    assert files_of(TUTORIAL)[name] == (ROOT / "plugins/example_backend/src" / name).read_text()


@pytest.fixture
def tutorial(tmp_path):
    write_files(TUTORIAL, tmp_path)
    register_plugins(tmp_path)
    return tmp_path


def plant(file, right, wrong):
    assert right in file.read_text()
    file.write_text(file.read_text().replace(right, wrong))


def test_the_tutorials_backends_pass_the_kit(tutorial):
    result = python(tutorial, "-m", "pytest", "-q", "test_tiny.py", "test_toy.py")
    assert result.returncode == 0, result.stdout
    assert "40 passed" in result.stdout  # Six tests for each of five operators, and five for each backend.


MAT_MUL_HOOKS = """
LANEWISE_API = 1
lanewise_backend = hookimpl(lambda: plugin.BackendInfo(id="tiny"))
lanewise_supports = hookimpl(lambda node: plugin.is_a(node, operators.MatMul))
lanewise_create_kernel = hookimpl(lambda node: MatMulKernel(node))
del lanewise_link, lanewise_link_template
"""
MAT_MUL_RUN = """
import lanewise as lw, numpy as np
x, matrix = np.float32([[1, 2]]), np.float32([[1, 2, 3], [4, 5, 6]])
print(lw.jit(lambda x: x @ matrix, backends=["tiny"])(x).tolist())
"""


def test_the_kernel_that_packs_its_weights_multiplies(tutorial):
    (tutorial / "lanewise_tiny.py").write_text(script_of(ROOT / "docs/kernels.md") + MAT_MUL_HOOKS)
    result = python(tutorial, "-c", MAT_MUL_RUN)
    assert result.stdout == "[[9.0, 12.0, 15.0]]\n", result.stderr


def test_the_kit_and_check_find_a_planted_bug(tutorial):
    plant(tutorial / "lanewise_tiny.py", "np.maximum(x, 0,", "np.maximum(x, 0.1,")
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21]>
        net (float[64] x) => (float[64] y) { a = Log(x) [culprit] b = Relu(a) y = Sigmoid(b) }
    """)
    onnx.save(model, tutorial / "net.onnx")

    kit = python(tutorial, "-m", "pytest", "-q", "test_tiny.py")
    check = python(tutorial, "-m", "lanewise", "check", "net.onnx", "--backends", "tiny,neon,ref", "--json")

    assert "FAILED test_tiny.py::TestTiny::test_operator[Relu]" in kit.stdout
    assert check.returncode == 1, check.stderr
    first = json.loads(check.stdout)["first"]
    assert (first["node"], first["backend"], first["error"]) == ("culprit", "tiny", pytest.approx(0.1))


def test_the_kit_finds_a_handle_that_ignores_its_offset(tutorial):
    plant(tutorial / "lanewise_toy.py", "place.offset_bytes", "0")
    result = python(tutorial, "-m", "pytest", "-q", "test_toy.py", "-k", "handles")
    assert "FAILED test_toy.py::TestToy::test_tensor_handles" in result.stdout
