"""openwakeword hears "Alexa", with its TFLite models."""

import sys

import numpy as np
from openwakeword import Model

results, speech, folder = sys.argv[1:]
np.random.seed(0)  # It fills its buffers with noise.
model = Model(
    [f"{folder}/alexa.tflite"],
    melspec_model_path=f"{folder}/melspectrogram.tflite",
    embedding_model_path=f"{folder}/embedding_model.tflite",
)
samples = (np.load(speech)["at_16000"] * 32767).astype(np.int16)
scores = [float(frame["alexa"]) for frame in model.predict_clip(samples)]
assert max(scores) > 0.5
np.savez(results, scores=scores)
