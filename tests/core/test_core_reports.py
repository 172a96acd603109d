"""`explain` and `profile` show the same in a notebook as in a terminal."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import lanewise as lw

NAME = "<img src=\"x\" onerror='a&b'>\x1b[2J"


@pytest.fixture(scope="module")
def model():
    graph = lw.Graph()
    x = graph.input("x", (2, 4), "float64")
    graph.output("y", lw.ops.exp(x))
    return lw.compile(graph, backends=["neon", "ref"])


@pytest.mark.parametrize(
    ("report_of", "tables"),
    [
        (lambda model: model.explain(), 1),
        (lambda model: model.explain(passes=True), 3),
        (lambda model: model.profile({"x": np.ones((2, 4))}, runs=1), 1),
    ],
)
def test_a_notebook_shows_the_printed_words_in_tables(model, report_of, tables):
    report = report_of(model)
    page = ElementTree.fromstring(report._repr_html_())
    assert len(page.findall("table")) == tables
    assert " ".join(page.itertext()).split() == str(report).split()


def test_a_name_stays_text(model):
    report = model.explain()
    report = replace(report, nodes=[replace(report.nodes[0], name=NAME)], replanning=[NAME])
    page = ElementTree.fromstring(report._repr_html_())
    assert page.find("table/tbody/tr/td").text == repr(NAME)[1:-1]
    assert page.find("pre").text.endswith(repr(NAME)[1:-1])
