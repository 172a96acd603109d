"""Image operators beside OpenCV: 1080p, one thread, results written to buffers that already exist."""

import os
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import cv2
import numpy as np

import lanewise as lw
from benchmarks import corpus, report
from benchmarks.timing import Options, race
from lanewise import vision

HEIGHT, WIDTH = 1080, 1920
CROPS = 200  # More sizes than a model keeps plans for, so each is new when its turn comes.
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)
REPLICATE: dict[str, Any] = {"borderType": cv2.BORDER_REPLICATE}


class Case(NamedTuple):
    name: str
    ours: Callable[..., Any]  # Is traced.
    theirs: Callable[..., Any]  # Takes the inputs, and then a buffer for each result.
    inputs: Sequence[Any]
    tolerance: float = 1

    def contestants(self) -> dict[str, Callable[[], object]]:
        """Both sides ready to time, once their answers agree."""
        model = lw.jit(self.ours, backends=["neon"], threads=1).compile(*self.inputs)
        feed = {info.name: array for info, array in zip(model.inputs, self.inputs, strict=True)}
        out = model.run(feed)
        buffers = [np.empty_like(result) for result in out.values()]
        self.theirs(*self.inputs, *buffers)
        for ours, theirs in zip(out.values(), buffers, strict=True):
            np.testing.assert_allclose(ours, theirs.astype(float), 0, self.tolerance, err_msg=self.name)
        return {
            "ours": partial(model.run, feed, out=out),
            "theirs": partial(self.theirs, *self.inputs, *buffers),
        }


def _convolution(size: int, image: Any) -> Case:
    kernel = np.random.default_rng(size).integers(-2, 8, (size, size))  # Not separable.
    weights = (kernel / kernel.sum()).astype(np.float32)
    return Case(
        f"convolve {size}x{size}",
        lambda x: vision.convolve(x, kernel),
        lambda x, y: cv2.filter2D(x, -1, weights, y, **REPLICATE),
        [image],
    )


def _resize(size: tuple[int, int], image: Any, interpolation: Any = "bilinear") -> Case:
    flag = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA}[interpolation]
    return Case(
        f"resize to {size[1]}x{size[0]}, {interpolation}",
        lambda x: vision.resize(x, size, interpolation),
        lambda x, y: cv2.resize(x, size[::-1], y, interpolation=flag),
        [image],
    )


def _sobel(x: Any, gx: Any, gy: Any) -> None:
    cv2.Sobel(x, cv2.CV_16S, 1, 0, gx, **REPLICATE)
    cv2.Sobel(x, cv2.CV_16S, 0, 1, gy, **REPLICATE)


def main_cases(image: Any) -> Iterator[Case]:
    yield from (_convolution(size, image) for size in (3, 5))
    yield Case(
        "gaussian 5x5",
        lambda x: vision.gaussian(x, 5),
        lambda x, y: cv2.GaussianBlur(x, (5, 5), 0, y, **REPLICATE),
        [image],
    )
    yield Case("sobel, both directions", vision.sobel, _sobel, [image])
    yield _resize((720, 1280), image)
    turn = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 15, 1.1)
    yield Case(
        "warp_affine, 15 degrees",
        lambda x: vision.warp_affine(x, turn, (HEIGHT, WIDTH)),
        lambda x, y: cv2.warpAffine(x, turn, (WIDTH, HEIGHT), y),
        [image],
    )


def other_cases(image: Any) -> Iterator[Case]:
    yield Case(
        "subtract, saturating",
        lambda a, b: lw.ops.sub(a, b, overflow="saturate"),
        cv2.subtract,
        [image, image[::-1].copy()],
    )
    yield from (_resize(size, image) for size in ((540, 960), (224, 224), (1440, 2560)))
    yield from (_resize((360, 640), image, interpolation) for interpolation in ("nearest", "area"))
    yield Case(
        "box 5x5", lambda x: vision.box(x, 5), lambda x, y: cv2.blur(x, (5, 5), y, **REPLICATE), [image]
    )
    yield Case("median 3x3", lambda x: vision.median(x, 3), lambda x, y: cv2.medianBlur(x, 3, y), [image])
    yield Case("median 5x5", lambda x: vision.median(x, 5), lambda x, y: cv2.medianBlur(x, 5, y), [image])
    square = np.ones((3, 3), np.uint8)
    yield Case("erode 3x3", lambda x: vision.erode(x, 3), lambda x, y: cv2.erode(x, square, y), [image])


def _prepare(frame: Any) -> Any:
    small = vision.resize(vision.convert_color(frame, "nv12", "rgb"), (224, 224))
    return lw.ops.transpose((small / 255 - MEAN) / DEVIATION, perm=(2, 0, 1))


def camera_cases(rgb: Any) -> tuple[Case, Case]:
    frame = vision.convert_color(rgb, "rgb", "nv12")
    full, small = np.empty_like(rgb), np.empty((224, 224, 3), np.uint8)
    gain, offset = (1 / (255 * DEVIATION))[:, None, None], (MEAN / DEVIATION)[:, None, None]

    def prepare(x: Any, y: Any) -> None:
        cv2.resize(cv2.cvtColor(x, cv2.COLOR_YUV2RGB_NV12, full), (224, 224), small)
        np.subtract(np.multiply(small.transpose(2, 0, 1), gain, y), offset, y)

    return (
        Case(
            "NV12 to RGB",
            lambda x: vision.convert_color(x, "nv12", "rgb"),
            lambda x, y: cv2.cvtColor(x, cv2.COLOR_YUV2RGB_NV12, y),
            [frame],
        ),
        Case("NV12 to a normalised 3x224x224", _prepare, prepare, [frame], tolerance=0.04),
    )


def harris_contestants(gray: Any) -> dict[str, Callable[[], object]]:
    """OpenCV's threshold is a share of the strongest response, so ours is set to the same."""
    threshold = 0.01 * cv2.cornerHarris(gray, 3, 3, 0.04).max()
    detect = lw.jit(
        lambda x: vision.harris_corners(x, threshold, border="reflect"), backends=["neon"], threads=1
    )
    ours: Any = partial(detect.compile(gray), gray)
    theirs: Any = partial(cv2.goodFeaturesToTrack, gray, 0, 0.01, 5, blockSize=3, useHarrisDetector=True)
    found, wanted = ({(x, y) for x, y in each.tolist()} for each in (ours()[:, :2], theirs().reshape(-1, 2)))
    assert len(found & wanted) > 0.9 * len(found | wanted)
    return {"ours": ours, "theirs": theirs}


def crop_contestants(rgb: Any, *, sizes_change: bool) -> dict[str, Callable[[], object]]:
    """Eager calls on crops all over a picture, as after a detector."""
    random = np.random.default_rng(0)
    corners, sizes = random.integers(0, 680, (CROPS, 2)), random.integers(40, 400, (CROPS, 2))
    boxes = np.hstack([corners, sizes if sizes_change else np.full_like(sizes, 220)]).tolist()
    crops = [rgb[y : y + height, x : x + width] for y, x, height, width in boxes]

    def ours() -> object:
        with mock.patch.dict(os.environ, LANEWISE_THREADS="1"):
            return [vision.resize(crop, (128, 64)).shape for crop in crops]

    np.testing.assert_allclose(
        vision.resize(crops[0], (128, 64)), cv2.resize(crops[0], (64, 128)) * 1.0, 0, 1
    )
    return {"ours": ours, "theirs": lambda: [cv2.resize(crop, (64, 128)).shape for crop in crops]}


def photo() -> tuple[Any, Any]:
    """In grey and in RGB."""
    rgb = cv2.resize(cv2.imread(str(corpus.fetch("coffee.png")), cv2.IMREAD_COLOR_RGB), (WIDTH, HEIGHT))
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), rgb


def measure(options: Options) -> str:
    cv2.setNumThreads(1)
    gray, rgb = photo()

    def timed(contestants: dict[str, Callable[[], object]]) -> list[float]:
        seconds = race(contestants, quick=options.quick)
        return [seconds["ours"] * 1e3, seconds["theirs"] * 1e3, seconds["theirs"] / seconds["ours"]]

    def rows(cases: Callable[[Any], Iterator[Case]]) -> list[list[Any]]:
        pairs = zip(cases(gray), cases(rgb), strict=True)
        return [[a.name, *timed(a.contestants()), *timed(b.contestants())] for a, b in pairs]

    main = rows(main_cases)
    whole: list[list[Any]] = [[case.name, *timed(case.contestants())] for case in camera_cases(rgb)]
    whole.append(["Harris corners", *timed(harris_contestants(gray))])
    for sizes, change in ("220x220", False), ("random sizes", True):
        whole.append(
            [f"{CROPS} crops of {sizes} to 64x128", *timed(crop_contestants(rgb, sizes_change=change))]
        )
    in_gray, in_rgb = (statistics.geometric_mean([*(row[at] for row in main), whole[0][3]]) for at in (3, 6))
    columns = ["OpenCV, ms", "speed-up"]
    return "\n\n".join(
        [
            report.table(["1920x1080", "grey, ms", *columns, "RGB, ms", *columns], main + rows(other_cases)),
            report.table(["1920x1080", "Lanewise, ms", *columns], whole),
            f"The geometric mean over the first {len(main)} rows and NV12 to RGB is {in_gray:.1f} times "
            f"OpenCV's speed in grey, and {in_rgb:.1f} times in RGB.",
            report.machine("opencv-python-headless"),
        ]
    )
