"""examples/faces.py beside the same steps in OpenCV, NumPy and LiteRT: 1080p NV12 frames, one thread."""

import runpy
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from benchmarks import corpus, report
from benchmarks.timing import Options, race
from lanewise import vision

EXAMPLE = SimpleNamespace(**runpy.run_path(str(corpus.ROOT / "examples" / "faces.py")))
MODELS = ("face_detection.tflite", "face_landmark.tflite")
HEIGHT, WIDTH = 1080, 1920


def frame_with(count: int) -> Any:
    """A photo without faces, on which up to six tilted portraits are pasted."""
    coffee, astronaut = (
        cv2.imread(str(corpus.fetch(name)), cv2.IMREAD_COLOR_RGB) for name in ("coffee.png", "astronaut.png")
    )
    rgb, side = cv2.resize(cv2.blur(coffee, (25, 25)), (WIDTH, HEIGHT)), HEIGHT // 2
    portrait = cv2.resize(astronaut[25:205, 135:315], (side, side))
    for index in range(count):
        tilt = cv2.getRotationMatrix2D((side / 2, side / 2), 8 * (index - 2), 1)
        top, left = index // 3 * side, index % 3 * (WIDTH // 3) + 50
        tilted = cv2.warpAffine(portrait, tilt, (side, side), borderMode=cv2.BORDER_REPLICATE)
        rgb[top : top + side, left : left + side] = tilted
    return vision.convert_color(rgb, "rgb", "nv12")


def _interpreter(name: str) -> Callable[[Any, float, float], list[Any]]:
    """Runs a model on `image * gain + offset`, which goes straight into its input tensor."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(corpus.fetch(name)), num_threads=1)
    interpreter.allocate_tensors()
    tensor = interpreter.tensor(interpreter.get_input_details()[0]["index"])
    outputs = [each["index"] for each in interpreter.get_output_details()]

    def run(image: Any, gain: float, offset: float) -> list[Any]:
        cv2.addWeighted(image, gain, image, 0, offset, tensor()[0], cv2.CV_32F)
        interpreter.invoke()
        return [interpreter.get_tensor(index)[0] for index in outputs]

    return run


class Rival:
    """It writes to images that already exist, and decodes only the boxes that score well enough."""

    def __init__(self) -> None:
        self._detector, self._mesh = map(_interpreter, MODELS)
        self._rgb = np.empty((HEIGHT, WIDTH, 3), np.uint8)
        self._boxed = np.zeros((*EXAMPLE.DETECTOR_SIZE, 3), np.uint8)
        self._scale = WIDTH / self._boxed.shape[1]
        self._top = (len(self._boxed) - round(HEIGHT / self._scale)) // 2

    def __call__(self, frame: Any) -> tuple[list[Any], list[Any]]:
        cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, self._rgb)
        faces = self._detect()
        return [points[:2].ravel() for points in faces], list(map(self._fit_mesh, faces))

    def _detect(self) -> Any:
        inner = self._boxed[self._top : -self._top]
        cv2.resize(self._rgb, inner.shape[1::-1], inner)
        offsets, logits = self._detector(self._boxed, 1 / 127.5, -1)
        likely = np.flatnonzero(logits > np.log(EXAMPLE.MIN_SCORE / (1 - EXAMPLE.MIN_SCORE)))
        if not likely.size:
            return []
        points = offsets[likely, :8].reshape(-1, 4, 2)
        sizes, scores = points[:, 1].copy(), 1 / (1 + np.exp(-logits[likely, 0]))
        points[:, 0] -= sizes / 2
        points[:, 1] += points[:, 0]
        points += EXAMPLE.ANCHORS[likely, None]
        rectangles = np.hstack([points[:, 0], sizes]).astype(np.float64)
        kept = cv2.dnn.NMSBoxes(rectangles, scores, EXAMPLE.MIN_SCORE, EXAMPLE.MAX_OVERLAP)
        return (points[kept] - (0, self._top)) * self._scale

    def _fit_mesh(self, points: Any) -> Any:
        side, ((x0, y0), (x1, y1), right_eye, left_eye) = EXAMPLE.MESH_SIDE, points
        centre, (across, down) = ((x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2), left_eye - right_eye
        scale = side / (EXAMPLE.MARGIN * max(x1 - x0, y1 - y0))
        matrix = cv2.getRotationMatrix2D(centre, np.degrees(np.arctan2(down, across)), scale)
        matrix[:, 2] += np.subtract((side - 1) / 2, centre)
        crop = cv2.warpAffine(self._rgb, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
        landmarks = self._mesh(crop, 1 / 255, 0)[0].reshape(-1, 1, 3)[..., :2]
        return cv2.transform(landmarks, cv2.invertAffineTransform(matrix))[:, 0]


def assert_same_faces(ours: tuple[Any, Any], theirs: tuple[Any, Any], count: int) -> None:
    """Boxes and landmarks agree within two pixels. Faces that score alike may come in either order."""
    assert len(ours[0]) == len(theirs[0]) == count, f"{len(ours[0])} and {len(theirs[0])} faces, not {count}"
    for box, landmarks in zip(*theirs, strict=True):
        nearest = np.abs(ours[0] - box).sum(1).argmin()
        np.testing.assert_allclose(ours[0][nearest], box, rtol=0, atol=2)
        np.testing.assert_allclose(ours[1][nearest], landmarks, rtol=0, atol=2)


def measure(options: Options) -> str:
    cv2.setNumThreads(1)
    ours, theirs = EXAMPLE.face_finder(*map(corpus.fetch, MODELS), backends=["neon"], threads=1), Rival()
    rows = []
    for count in (0, 1, 5):
        frame = frame_with(count)
        assert_same_faces(ours(frame), theirs(frame), count)
        seconds = race({"ours": partial(ours, frame), "theirs": partial(theirs, frame)}, quick=options.quick)
        rows.append(
            [count, seconds["ours"] * 1e3, seconds["theirs"] * 1e3, seconds["ours"] / seconds["theirs"]]
        )
    table = report.table(["faces", "Lanewise, ms", "OpenCV and LiteRT, ms", "share of their time"], rows)
    return f"{table}\n\n{report.machine('opencv-contrib-python-headless', 'ai-edge-litert')}"
