"""onnx-asr resamples speech and finds the sentences. It feeds `[16000]` to a scalar."""

import sys

import numpy as np
import onnx_asr
from onnx_asr.preprocessors.resampler import Resampler

results, speech, vad_folder = sys.argv[1:]
sound = np.load(speech)["at_22050"]
sounds, lengths = Resampler(16000, {})(sound[None], np.int64([len(sound)]), 22050)
(spans,) = map(list, onnx_asr.load_vad("silero", vad_folder).segment_batch(sounds, lengths, 16000))
assert len(spans) == 3
np.savez(results, resampled=sounds, spans=spans)
