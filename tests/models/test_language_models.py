"""Real models through sessions, with ONNX Runtime as the oracle."""

import numpy as np
import onnxruntime
import pytest
from benchmarks.decoding import generate, handing_back, inference_session, through_session, token_inputs
from tokenizers import Tokenizer

import lanewise as lw

INPUTS = ("input_ids", "attention_mask")


def test_smollm2_picks_the_greedy_tokens_of_onnx_runtime(corpus):
    folder = corpus / "smollm2"
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    prompt = tokenizer.encode("The capital of France is Paris, and the capital of Italy is").ids
    oracle = handing_back(inference_session(onnxruntime, folder / "model.onnx"))
    expected = generate(oracle, prompt, 63).tokens
    del oracle

    assert tokenizer.decode(expected).startswith(" Rome")
    assert generate(through_session(folder / "model.onnx", 1), prompt, 63).tokens == expected


def test_a_decoder_appends_in_place_and_outlives_bad_calls(corpus):
    model = lw.compile(corpus / "smollm2_q4" / "model.onnx", threads=1)
    session, undisturbed = model.session(), model.session()
    for each in (session, undisturbed):
        each.run(token_inputs(INPUTS, [500, 600, 700], 0))
    for tokens, past, cause in [([49152], 3, "49152 is out of range"), ([5], 2, "mask"), ([5], 4, "mask")]:
        with pytest.raises(lw.InputError, match=cause):
            session.run(token_inputs(INPUTS, tokens, past))
    for past in range(3, 70):
        inputs = token_inputs(INPUTS, [past], past)
        logits = session.run(inputs)["logits"]
        if past == 3:
            np.testing.assert_array_equal(logits, model.run(inputs | undisturbed.state)["logits"])
            planned = session._runner._stage.history.planned
    assert all(session._runner._last_plan.rooms) and session._runner._stage.history.planned == planned


@pytest.mark.parametrize("batch", [1, 2])
def test_a_voice_detector_keeps_its_state(corpus, batch):
    session = lw.compile(corpus / "silero_vad.onnx", threads=1).session(state={"state": "stateN"})
    oracle, state = inference_session(onnxruntime, corpus / "silero_vad.onnx"), np.zeros((2, batch, 128), "f")
    for chunk in np.random.default_rng(0).standard_normal((6, batch, 576), np.float32):
        expected, state = oracle.run(None, {"input": chunk, "state": state, "sr": np.array(16000)})
        np.testing.assert_allclose(session(chunk, 16000), expected, atol=1e-4)
    np.testing.assert_allclose(session.state["state"], state, atol=1e-3)
