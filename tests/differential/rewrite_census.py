"""Finds every rewrite in core and in the native backend by looking, and watches which of them take effect."""

import ast
import contextlib
import dataclasses
import importlib
import inspect
import pkgutil
from unittest import mock

from tests.graph_validation import BrokenPass, validating_passes

import lanewise._passes
import lanewise_neon
from lanewise._backends import Backend
from lanewise._model import compile as compiling
from lanewise.plugin import Fused, Op, Program
from lanewise_neon._link import Linker
from lanewise_neon._rewrites import PASSES
from lanewise_neon._rewrites.image_crops import ConvertForCrops

_SHARED_STEP = "a step that threads share"


def _modules(package):
    found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    return [importlib.import_module(it.name) for it in found if not it.name.endswith("._native")]


def _rules():
    """Functions under `@rule`. Some are made inside other functions, so only the source shows them all.

    A random graph has no loop, as the reference cannot compute one. See tests/onnx/test_onnx_loops.py.
    """
    for module in (*_modules(lanewise._passes), *_modules(lanewise_neon)):
        if module.__name__.startswith("lanewise._passes.loops"):
            continue
        for node in ast.walk(ast.parse(inspect.getsource(module))):
            if any(ast.unparse(it).startswith("rule(") for it in getattr(node, "decorator_list", ())):
                yield f"the rule {node.name}"


def _native_operators():
    """Those that only the backend's rewrites make. One counts when it gets a kernel, not just a node.

    ConvertForCrops needs an open number of run-time matrices. See tests/vision/test_neon_geometry.py.
    """
    yield Fused
    for module in _modules(lanewise_neon):
        for _, member in inspect.getmembers(module, inspect.isclass):
            if (
                issubclass(member, Op)
                and inspect.getmodule(member) is module
                and member is not ConvertForCrops
            ):
                yield member


def _operators_within(thing):
    """A fused operator holds others among its attributes, alone or in tuples and programs."""
    if isinstance(thing, Op):
        yield thing
        thing = tuple(getattr(thing, field.name) for field in dataclasses.fields(thing))
    elif isinstance(thing, Program):
        thing = tuple(node.op for node in thing.nodes)
    for part in thing if isinstance(thing, tuple) else ():
        yield from _operators_within(part)


def every_rewrite():
    rules = list(_rules())
    assert len(set(rules)) == len(rules), "`explain` tells rules apart by their names alone"
    return {
        *rules,
        *(f"the pass backend/neon/{each.name}" for each in PASSES),
        *(f"a native kernel for {op_type.full_name}" for op_type in _native_operators()),
        _SHARED_STEP,
    }


@contextlib.contextmanager
def watching():
    """Gives a set, which gains the name of each rewrite that takes effect. Each pass is validated too."""
    seen = set()

    def build(*arguments, build=compiling.build, **keywords):
        try:
            model = build(*arguments, **keywords)
        except BrokenPass as broken:
            raise AssertionError(broken) from broken  # So that it is a finding, with its seed.
        report = model.explain(passes=True)
        seen.update(f"the rule {it.rule}" for it in report.rules if it.declined is None)
        seen.update(f"the pass {name}" for name, outcome in report.passes.items() if outcome == "changed")
        return model

    def create_kernel(backend, node, create=Backend.create_kernel):
        if (kernel := create(backend, node)) is not None and backend.id == "neon":
            seen.update(f"a native kernel for {op.full_name}" for op in _operators_within(node.op))
        return kernel

    def native_step(linker, *arguments, native_step=Linker.native_step):
        _, _, items, grain, threads, *_ = fields = native_step(linker, *arguments)
        if threads > 1 and items > grain:
            seen.add(_SHARED_STEP)
        return fields

    with contextlib.ExitStack() as patches, validating_passes():
        for owner, spy in (compiling, build), (Backend, create_kernel), (Linker, native_step):
            patches.enter_context(mock.patch.object(owner, spy.__name__, spy))
        yield seen
