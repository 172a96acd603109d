"""Every public name has a docstring for the API reference, and a plugin's author is told when to use each."""

import importlib
import re
import runpy

import griffe
import pytest
from doc_pages import ROOT
from scripts.docs import PUBLIC_MODULES
from scripts.docs.docstrings import Lanewise

from lanewise import plugin


@pytest.fixture(scope="module")
def source():
    """It is read, not imported, so a docstring that is inherited or that a dataclass made up is not seen."""
    loader = griffe.GriffeLoader(extensions=griffe.load_extensions(Lanewise))
    for package in {module.partition(".")[0] for module in PUBLIC_MODULES}:
        loader.load(package)
    return loader.modules_collection


def resolved(found):
    return found.final_target if found.is_alias else found


def needs_docstring(member):
    """Methods and properties do, but not an operator's overrides: hundreds would repeat their base's."""
    if member.name.startswith("_") or not (member.is_function or member.labels & {"property", "method"}):
        return False
    bases = member.parent.mro()
    is_operator = any(base.path == "lanewise._ir.op.Op" for base in bases)
    return not (is_operator and any(member.name in base.members for base in bases))


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_every_public_name_has_a_docstring(source, module):
    public = [resolved(source[f"{module}.{name}"]) for name in importlib.import_module(module).__all__]
    members = [resolved(member) for it in public if it.is_class for member in it.all_members.values()]
    public += filter(needs_docstring, members)
    assert sorted({it.path for it in [source[module], *public] if not it.has_docstring}) == []


def test_every_name_for_plugins_is_explained_on_a_page():
    texts = (page.read_text() for page in ROOT.glob("docs/*.md") if page.name != "architecture.md")
    prose = "".join(re.sub(r"```.*?```", "", text, flags=re.S) for text in texts)
    named = set(re.findall(r"`(?:@|(?:lanewise\.)?plugin\.)?(\w+)[^`\n]*`", prose))
    assert sorted(set(plugin.__all__) - named) == []


def test_the_typed_program_runs():
    runpy.run_path(str(ROOT / "tests/docs/typed_program.py"))
