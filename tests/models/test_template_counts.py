"""Real models need few templates. The other files here check their answers."""

import numpy as np
import pytest
from benchmarks import inputs

import lanewise as lw


def picture(name, height, width):
    return {name: inputs.page_of_text(height, width)}


# For each model: its inputs at some sizes, the sizes, and how many stages it has.
_LENGTHS = [(16,), (23,), (32,), (17,), (41,)]
_PICTURES = [(64, 96), (160, 64), (96, 96), (128, 160), (64, 224)]
MODELS = {
    "minilm_l6": (inputs.sentence, _LENGTHS, 1),
    "minilm_l6_dynq": (inputs.sentence, _LENGTHS, 1),
    "piper": (inputs.phonemes, [(8,), (11,), (7,), (12,)], 5),
    "ppocr_det": (lambda *sides: picture("x", *sides), _PICTURES, 1),
    "ppocr_rec": (lambda width: picture("x", 48, width), [(100,), (257,), (163,), (128,), (95,)], 1),
    "yunet": (lambda *sides: picture("input", *sides), _PICTURES, 1),
}


@pytest.mark.parametrize("name", MODELS)
def test_sizes_of_one_band_share_a_template(corpus, name):
    feed, sizes, stage_count = MODELS[name]
    model = lw.compile(corpus / f"{name}.onnx", backends=["neon", "ref"], threads=1)
    for each in sizes:
        outputs = model.run(feed(*each))
    assert all(np.isfinite(output).all() for output in outputs.values())
    histories = [stage.history for stage in model._executor.planner.stages]
    assert [history.planned for history in histories] == [1] * stage_count
    assert all(history.replayed for history in histories)
