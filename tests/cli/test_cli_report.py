"""The file that `bench --report` writes."""

import json
from pathlib import Path

import pytest

import lanewise as lw
from lanewise_cli import _self_test
from lanewise_neon._device import instruction_sets


@pytest.fixture
def one_layer(monkeypatch):
    monkeypatch.setattr(_self_test, "_LAYERS", {"softmax": _self_test._LAYERS["softmax"]})


def written():
    return json.loads(Path("board.json").read_text())


def test_a_report_describes_the_machine_and_times_every_layer(lanewise):
    lanewise("bench", "--report", "board.json", "--backends", "neon")
    report = written()
    (neon,) = [it for it in report["backends"] if it["id"] == "neon"]
    assert neon["details"]["instruction_sets"][-1] == instruction_sets()[-1]
    assert report["cpu"]["cores"] >= len(neon["details"]["cores"]) >= 1
    assert {row["result"] for row in report["self_tests"]["neon"]} == {"agrees"}
    assert all(row["ms"] > 0 for row in report["self_tests"]["neon"])


@pytest.mark.opencl
def test_a_report_has_the_opencl_device_and_a_models_timings(lanewise, corpus, one_layer):
    lanewise("bench", corpus / "tiny_vww_int8.tflite", "--runs", 2, "--report", "board.json")
    report = written()
    assert (report["model"]["name"], report["model"]["runs"]) == ("tiny_vww_int8.tflite", 2)
    assert report["self_tests"]["cl"][0]["result"] == "agrees"
    assert next(it for it in report["backends"] if it["id"] == "cl")["details"]["driver"]
    assert str(corpus) not in Path("board.json").read_text()


def test_a_wrong_kernel_is_reported_with_status_one(lanewise, one_layer, monkeypatch):
    jit = lw.jit

    def off_by_a_little(function, backends):
        return jit(function if backends == ["ref"] else lambda x: function(x) * 1.01, backends=backends)

    monkeypatch.setattr(lw, "jit", off_by_a_little)
    assert "differs" in lanewise("bench", "--report", "board.json", "--backends", "neon", status=1)


def test_the_facts_outlive_a_crash_in_the_self_test(lanewise, monkeypatch):
    def crash(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(_self_test, "run", crash)
    lanewise("bench", "--report", "board.json", "--backends", "neon", status=130)
    assert written()["self_tests"] == {"neon": "unfinished"} and written()["cpu"]


def test_bench_needs_a_model_or_a_report(lanewise):
    assert "--report" in lanewise("bench", status=2)
