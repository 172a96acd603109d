"""optimum embeds sentences and transcribes speech, without `IOBinding` and with it."""

import sys

import numpy as np
from optimum.onnxruntime import ORTModelForFeatureExtraction, ORTModelForSpeechSeq2Seq
from transformers import AutoTokenizer, WhisperProcessor

results, speech, whisper_folder, minilm_folder = sys.argv[1:]
tokens = AutoTokenizer.from_pretrained(minilm_folder)(
    ["A cat sits on the mat.", "Yes."], padding=True, return_tensors="pt"
)
processor = WhisperProcessor.from_pretrained(whisper_folder)
features = processor(np.load(speech)["at_16000"], sampling_rate=16000, return_tensors="pt").input_features
encoder = ORTModelForFeatureExtraction.from_pretrained(minilm_folder)
whisper = ORTModelForSpeechSeq2Seq.from_pretrained(whisper_folder)
states, texts = [], []
for use_io_binding in False, True:
    encoder.use_io_binding = whisper.use_io_binding = use_io_binding
    states.append(encoder(**tokens).last_hidden_state.numpy())
    texts += processor.batch_decode(whisper.generate(features, language="en"), skip_special_tokens=True)
assert all("weather" in text for text in texts)
np.savez(results, states=states, texts=texts)
