"""The operator sweep and the zoo notice wrong answers and operators that have no row."""

from pathlib import Path

import numpy as np
from benchmarks.sweep import measure as sweep
from benchmarks.sweep.case import floats, single
from benchmarks.timing import Options
from benchmarks.workloads import Workload
from benchmarks.zoo import measure as zoo


def test_the_sweep_names_an_operator_that_has_no_row(tmp_path, monkeypatch):
    models = [tmp_path / f"{name}.onnx" for name in ("Relu", "Atanh")]
    for path in models:
        single(path.stem, "", floats(4)).save(path)
    monkeypatch.setattr(sweep, "real_models", lambda options: models)
    monkeypatch.setattr(sweep, "GROUPS", {"pointwise": lambda: [single("Relu", "row", floats(9))]})

    report = sweep.measure(Options(quick=True))

    assert "| Relu, row " in report
    assert "Others that have no row: `Atanh`." in report


def test_the_zoo_takes_a_ranked_list_in_any_order_but_no_other_rows():
    rows = np.random.default_rng(0).random((1, 50, 4), np.float32)
    detector, classifier = (Workload(name, Path(f"{name}.onnx"), {}) for name in ("rtdetr_r18", "swin"))
    assert zoo.is_right(detector, rows[:, ::-1], rows)
    assert not zoo.is_right(detector, rows[:, ::-1] + 0.01, rows)
    assert not zoo.is_right(classifier, rows[:, ::-1], rows)
