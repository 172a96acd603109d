"""kokoro-onnx speaks a sentence, from a session that it is given.

The model takes the phase of silence, which is all rounding error, so no two runtimes give the same waveform.
Its length, spectrum and loudness are compared.
"""

import sys

import numpy as np
import onnxruntime
from kokoro_onnx import Kokoro

results, model, voices = sys.argv[1:]
kokoro = Kokoro.from_session(onnxruntime.InferenceSession(model), voices)
sound, _ = kokoro.create("The kettle is on, and tea will be ready soon.", "af_heart", trim=False)
frames = np.lib.stride_tricks.sliding_window_view(sound, 512)[::128] * np.hanning(512)
power = np.abs(np.fft.rfft(frames)) ** 2
np.savez(results, length=len(sound), spectrum=power.mean(axis=0) ** 0.5, loudness=power.mean(axis=1) ** 0.5)
