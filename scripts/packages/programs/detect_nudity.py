"""nudenet finds only a face in a portrait."""

import sys

import numpy as np
from nudenet import NudeDetector

results, portrait = sys.argv[1:]
detector = NudeDetector()
found = [*detector.detect(portrait), *detector.detect_batch([portrait] * 3, batch_size=2)[2]]
assert found[0]["class"].startswith("FACE")
np.savez(results, **{key: [it[key] for it in found] for key in ("class", "score", "box")})
