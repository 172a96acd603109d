"""faster-whisper's voice activity detector finds the sentences."""

import sys

import numpy as np
from faster_whisper.vad import VadOptions, get_speech_timestamps, get_vad_model

results, speech = sys.argv[1:]
sound = np.load(speech)["at_16000"]
spans = get_speech_timestamps(sound, VadOptions(min_silence_duration_ms=500))
assert len(spans) == 3
probabilities = get_vad_model()(sound[: len(sound) // 512 * 512])
np.savez(results, spans=[[it["start"], it["end"]] for it in spans], probabilities=probabilities)
