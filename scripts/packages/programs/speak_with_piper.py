"""piper-tts speaks two sentences, without the noise that would make each run differ."""

import sys

import numpy as np
from piper import PiperVoice, SynthesisConfig

results, folder = sys.argv[1:]
voice = PiperVoice.load(f"{folder}/voice.onnx")
sentences = voice.synthesize(
    "Hello there. The kettle is on.", SynthesisConfig(noise_scale=0, noise_w_scale=0)
)
np.savez(results, sound=np.concatenate([it.audio_float_array for it in sentences]))
