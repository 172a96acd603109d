"""Operators, their reference functions, their recipes and their tests are cut into the same families."""

import importlib
from pathlib import Path

import pytest
from ops_harness import family_of

from lanewise._ir.registry import BUILT_IN
from lanewise.plugin import operators as ops
from lanewise.testing import _recipes
from lanewise.testing._cases import find_recipe, pointwise
from lanewise_ref import _families
from lanewise_ref._registry import functions_for

# Core runs control flow itself. A Fused node is never offered to `ref`, and a Checked one is a view.
WITHOUT_REFERENCE = {ops.If, ops.Loop, ops.Scan, ops.Fused, ops.Checked}
# Only core's passes make these two, and tests/core and tests/differential reach them through those.
WITHOUT_RECIPE = {*WITHOUT_REFERENCE, ops.Sizes, ops.Reinterpret}

each_operator = pytest.mark.parametrize("op_type", BUILT_IN.values(), ids=BUILT_IN)


@each_operator
def test_an_operator_has_one_reference_function_in_its_family(op_type):
    expected = [] if op_type in WITHOUT_REFERENCE else [family_of(op_type)]
    assert list(map(family_of, functions_for(op_type))) == expected


@each_operator
def test_an_operator_has_a_recipe_in_its_family(op_type):
    recipe = find_recipe(op_type)
    assert (recipe is None) == (op_type in WITHOUT_RECIPE)
    assert recipe is None or recipe.sketch is pointwise or family_of(recipe.sketch) == family_of(op_type)


def families(without):
    return {family_of(op_type) for op_type in BUILT_IN.values() if op_type not in without}


@pytest.mark.parametrize(("package", "without"), [(_families, WITHOUT_REFERENCE), (_recipes, WITHOUT_RECIPE)])
def test_each_module_is_a_family(package, without):
    assert {path.stem for path in Path(package.__file__).parent.glob("[!_]*.py")} == families(without)


@pytest.mark.parametrize("family", sorted(families(WITHOUT_RECIPE)))
def test_a_family_has_its_properties_tested_in_its_own_file(family):
    assert importlib.import_module(f"test_ops_{family}").TestProperties.family == family
