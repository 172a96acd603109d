"""onnx-asr transcribes each sentence with Whisper, which it runs through `IOBinding` and `OrtValue`."""

import sys

import numpy as np
import onnx_asr

results, speech, whisper_folder, vad_folder = sys.argv[1:]
model = onnx_asr.load_model("whisper", whisper_folder, preprocessor_config={"use_numpy_preprocessors": False})
segments = model.with_vad(onnx_asr.load_vad("silero", vad_folder)).recognize(
    np.load(speech)["at_22050"], sample_rate=22050
)
texts = [segment.text for segment in segments]
assert "weather" in texts[1]
np.savez(results, texts=texts)
