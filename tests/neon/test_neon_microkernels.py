"""Every row of the table of microkernels that this machine can run, at the edges of its tile."""

import itertools

import numpy as np
import pytest
from neon_harness import run_program
from neon_networks import around

import lanewise as lw
from lanewise.plugin import Builder, Quantized, Settings, TensorType, Value, operators
from lanewise_neon import _device, _topology
from lanewise_neon._kernels.gemm import format_fp16
from lanewise_neon._microkernels import MICROKERNELS

pytestmark = pytest.mark.emulated

RUNNABLE = [row for row in MICROKERNELS if row.can_run]
SCHEDULES = {"a53", "a55"}
RANDOM = np.random.default_rng(0)


def rows_of(*formats):
    rows = [row for row in RUNNABLE if row.format in formats]
    return pytest.mark.parametrize("row", rows, ids=lambda row: f"{row.format}-{row.name}")


def cap_at(row, monkeypatch):
    """The least value of LANEWISE_ISA that allows `row`."""
    name = next(name for name, it in _device._SETS.items() if row.needs - {"fp16"} - SCHEDULES == it.needs)
    schedule = next(iter(row.needs & SCHEDULES), None)
    monkeypatch.setattr(type(_topology.topology()), "schedule", lambda self, core: schedule)
    monkeypatch.setenv("LANEWISE_ISA", name)
    return _device.Device(Settings(precision="float16" if row.format == "fp16" else "float32"))


def edges(row, device, monkeypatch):
    """The rows, depth and columns of small GEMMs, which `row` will run however small they are."""
    lanes, width = device.constant("lanes"), device.panel_cols(row.format)
    best = _device.Device.microkernel
    monkeypatch.setattr(
        _device.Device,
        "microkernel",
        lambda self, format, *_: row if format == row.format else best(self, format),
    )
    heights = [*range(1, row.rows + 4), 2 * row.rows + 1][: row.max_rows or None]
    widths = sorted({*range(lanes, width + 1, lanes), *around(lanes), *around(width)})
    depths = itertools.cycle(sorted({*around(row.depth), *around(4), *around(16)}))
    return [(rows, next(depths), cols) for rows, cols in itertools.product(heights, widths)]


def whole(*shape, dtype=np.float32, limit=3):
    return RANDOM.integers(-limit, limit + 1, shape).astype(dtype)


def run(op, x, x_element, *constants, element=None):
    graph, value = Builder(), Value(TensorType(x_element, x.shape))
    y = graph.add(op, value, *constants, element=element)
    return run_program(graph.program([value], [y]), x)[0]


@rows_of("f32", "fp16")
def test_float_tile_edges(row, monkeypatch):
    """Sums of small whole numbers are exact, even in fp16."""
    device = cap_at(row, monkeypatch)
    monkeypatch.setattr(_device.Device, "has_format", lambda self, format: format == row.format)
    monkeypatch.setattr(format_fp16, "_MIN_ROWS", 1)
    monkeypatch.setattr(format_fp16, "_MIN_DEPTH", 1)
    for rows, depth, cols in edges(row, device, monkeypatch):
        x, w, bias = whole(rows, depth), whole(depth, cols), whole(cols)
        y = run(operators.Gemm(), x, x.dtype, Value.of(w), Value.of(bias))
        np.testing.assert_array_equal(y, x @ w + bias, f"{rows=} {depth=} {cols=}")


@rows_of("i8", "acc16", "narrow")
def test_integer_tile_edges(row, monkeypatch):
    """A tile stores either its sums or bytes."""
    device = cap_at(row, monkeypatch)
    monkeypatch.setattr(_device.Device, "has_format", lambda self, format: format == row.format)
    limit = 40 if row.format == "acc16" else 127  # Larger weights would be left to an i8 row.
    storage, zero_point = (np.int8, 0) if device.constant("byte_is_signed") else (np.uint8, 128)
    ones, coarse = (Quantized.of(storage, scale, zero_point) for scale in (1, 512))
    for rows, depth, cols in edges(row, device, monkeypatch):
        x, w = whole(rows, depth, dtype=int, limit=127), whole(depth, cols, dtype=np.int8, limit=limit)
        stored, case = (x + zero_point).astype(storage), f"{rows=} {depth=} {cols=}"
        sums = run(
            operators.MatMulInteger(), stored, stored.dtype, Value.of(w), Value.of(zero_point, storage)
        )
        np.testing.assert_array_equal(sums, x @ w, case)
        y = run(operators.MatMul(), stored, ones, Value.of(w, Quantized.of(np.int8, 1)), element=coarse)
        np.testing.assert_array_equal(y, np.rint(x @ w / 512).clip(-128, 127) + zero_point, case)


@rows_of("f32", "fp16", "i8", "acc16", "narrow", "nbits")
def test_each_row_is_chosen_where_it_is_the_best(row, monkeypatch):
    device = cap_at(row, monkeypatch)
    assert device.microkernel(row.format, row.max_rows or 100) == row
    assert not row.max_rows or device.microkernel(row.format, row.max_rows + 1) != row


def test_a_single_row_of_input_gets_its_own_microkernel(monkeypatch):
    chosen, choose = [], _device.Device.microkernel
    monkeypatch.setattr(
        _device.Device, "microkernel", lambda *given: chosen.append(choose(*given)) or chosen[-1]
    )
    for rows in (1, 2):
        x, w = whole(rows, 5), whole(5, 3)
        np.testing.assert_array_equal(run(operators.MatMul(), x, x.dtype, Value.of(w)), x @ w)
        assert (chosen[-1].rows == 1) == (rows == 1 and chosen[-1].vec != "scalar")


def test_a_cap_for_another_machine_does_nothing(monkeypatch):
    monkeypatch.delenv("LANEWISE_ISA", raising=False)
    best = next(row.name for row in RUNNABLE if row.format == "i8" and not row.is_stand_in)
    assert _device.Device(Settings()).isa == best
    for name in _device._SETS.keys() - _device.instruction_sets():
        monkeypatch.setenv("LANEWISE_ISA", name)
        assert _device.Device(Settings()).isa == best


def test_an_unknown_cap_is_refused(monkeypatch):
    monkeypatch.setenv("LANEWISE_ISA", "sse2")
    with pytest.raises(lw.InputError, match=r"'sse2'; expected one of scalar, neon, .*avx512-vnni$"):
        _device.Device(Settings())
