"""insightface's router tells a detector from a recogniser, which is pickled, and both run."""

import pickle
import sys

import cv2
import numpy as np
from insightface.model_zoo import get_model

results, portrait, detector_path, recognizer_path = sys.argv[1:]
picture = cv2.imread(portrait)
detector, recognizer = get_model(detector_path), pickle.loads(pickle.dumps(get_model(recognizer_path)))
assert (detector.taskname, recognizer.taskname) == ("detection", "recognition")
detector.prepare(ctx_id=-1, input_size=(320, 320))
boxes, landmarks = detector.detect(picture)
np.savez(results, boxes=boxes[:5], landmarks=landmarks[:5], embedding=recognizer.get_feat(picture))
