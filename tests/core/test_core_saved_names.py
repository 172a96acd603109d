"""The names in stored files outlive renaming in the code."""

import dataclasses
import json
import pickle
from pathlib import Path

import pytest
from core_graphs import graph_of, randoms

import lanewise as lw
from lanewise import ops
from lanewise._model.options import Options
from lanewise._saved import container, names
from lanewise.plugin import Op, operators

FORMAT_1 = json.loads(Path(__file__).with_name("format_1_names.json").read_text())  # Only ever added to.


def test_every_name_of_the_first_format_is_read_and_written(monkeypatch):
    assert set(FORMAT_1["options"].split()) <= set(Options._fields)
    for name, listed in FORMAT_1["operators"].items():
        fields = {field: f"the {field}" for field in listed.split()}
        op_type = names._find(name).op_type
        dataclasses.fields(op_type)
        monkeypatch.setattr(op_type, "__post_init__", lambda op: None, raising=False)  # It refuses these.
        stored_name, stored_fields = names.stored_form(names.restore(name, fields))
        assert stored_name == name and fields.items() <= stored_fields.items()


def test_a_renamed_class_and_field_keep_their_stored_names(monkeypatch):
    @dataclasses.dataclass(frozen=True)
    class Leak(Op, register=False):
        slope: float

    monkeypatch.setitem(names.OPERATORS, "LeakyRelu", names.Stored(Leak, {"alpha": "slope"}))
    assert names.restore("LeakyRelu", {"alpha": 0.5}) == Leak(0.5)
    assert names.stored_form(Leak(0.5)) == ("LeakyRelu", {"alpha": 0.5})


def test_an_older_file_goes_through_each_migration_in_turn(monkeypatch):
    stored = pickle.dumps(lw.compile(graph_of(ops.relu, x=(3,))))

    def noting(version):
        def migrate(index):
            index["network"]["metadata"]["steps"] = index["network"]["metadata"].get("steps", "") + version
            return index

        return migrate

    monkeypatch.setattr(container, "VERSION", 3)
    monkeypatch.setattr(container, "MIGRATIONS", {1: noting("1"), 2: noting("2")})
    model = pickle.loads(stored)
    assert model.metadata == {"steps": "12"} and (model(randoms(3)) >= 0).all()


def test_each_older_format_has_its_migration():
    assert sorted(names.MIGRATIONS) == list(range(1, container.VERSION))


def test_a_pickle_finds_each_operator_in_its_module_of_the_first_release():
    for module, listed in FORMAT_1["pickled_modules"].items():
        for name in listed.split():
            found = pickle.loads(f"clanewise._operators.{module}\n{name}\n.".encode())
            assert found is getattr(operators, name)


@pytest.mark.parametrize(
    ("package", "module", "name"),
    [("ops", "_activation", "relu"), ("ops", "_quantize", "quantize"), ("vision", "_filters", "box")],
)
def test_a_pickle_finds_a_function_in_its_module_of_the_first_release(package, module, name):
    found = pickle.loads(f"clanewise.{package}.{module}\n{name}\n.".encode())
    assert found is getattr(getattr(lw, package), name)
