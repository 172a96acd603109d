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
    assert "9 passed" in result.stdout  # Five operators, and each backend's two contracts.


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
