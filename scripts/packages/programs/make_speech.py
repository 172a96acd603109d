"""Writes speech with pauses for the other programs: at the voice's 22,050 samples a second, and at 16,000."""

import sys

import numpy as np
from piper import PiperVoice, SynthesisConfig

path, folder = sys.argv[1:]
voice = PiperVoice.load(f"{folder}/voice.onnx")
text = "Alexa. What is the weather like today? Please turn on the lights."
pause = np.zeros(22050, np.float32)
sentences = voice.synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.7))
sound = np.concatenate([pause, *(part for it in sentences for part in (it.audio_float_array, pause))])
count = len(sound) * 16000 // 22050
resampled = np.fft.irfft(np.fft.rfft(sound), count) * count / len(sound)
np.savez(path, at_22050=sound, at_16000=resampled.astype(np.float32))
