"""Operators that move items, pick them or resample them."""

from collections.abc import Iterator

import numpy as np

from benchmarks.sweep.case import Case, Fed, flags, floats, integers, random, single, weights


def rearrangements() -> Iterator[Case]:
    for note, shape, perm in (
        ("planes to pixels", (1, 3, 224, 224), (0, 2, 3, 1)),
        ("pixels to planes", (1, 56, 56, 64), (0, 3, 1, 2)),
        ("pixels of 2 to planes", (1, 192, 192, 2), (0, 3, 1, 2)),
        ("4 planes to rows", (1, 4, 8400), (0, 2, 1)),
        ("heads", (1, 128, 12, 32), (0, 2, 1, 3)),
        ("windows", (1, 8, 7, 8, 7, 48), (0, 1, 3, 2, 4, 5)),
        ("channel shuffle", (1, 28, 28, 2, 58), (0, 1, 2, 4, 3)),
        ("pixel shuffle", (1, 3, 2, 2, 128, 128), (0, 1, 4, 2, 5, 3)),
    ):
        yield single("Transpose", note, floats(*shape), perm=perm)
    yield single("Transpose", "bytes", integers(1, 64, 56, 56, below=256, dtype=np.uint8), perm=(0, 2, 3, 1))
    yield single("DepthToSpace", "by 3", floats(1, 9, 160, 160), blocksize=3, mode="CRD")
    yield single("DepthToSpace", "by 2", floats(1, 64, 40, 40), blocksize=2)
    yield single("Concat", "channels", floats(1, 64, 40, 40), floats(1, 32, 40, 40), axis=1)
    yield single("Concat", "4 columns", *(floats(8400, 1) for _ in range(4)), axis=1)
    yield single("Split", "channels", floats(1, 64, 40, 40), axis=1, outputs=2)
    yield single("Split", "4 columns", floats(8400, 4), axis=1, outputs=4)
    yield single("Slice", "channels", floats(1, 116, 28, 28), [58], [116], [1])
    yield single("Slice", "every other pixel", floats(1, 3, 320, 320), [0, 1], [320, 320], [2, 3], [2, 2])
    yield single("Slice", "2 columns of 4", floats(8400, 4), [0], [2], [1])
    yield single("Slice", "backwards", floats(192, 300), [-1], [-301], [1], [-1])
    yield single("Expand", "rows", floats(1, 256), [300, 256])
    yield single("Expand", "a column to 4", integers(8400, 1, below=100), [8400, 4])
    yield single("Tile", "a column to 2", floats(8400, 1), [1, 2])
    yield single("Tile", "heads", floats(1, 1, 128, 128), [1, 8, 1, 1])
    for mode in ("constant", "reflect", "edge"):
        yield single("Pad", mode, floats(1, 32, 56, 56), [0, 0, 2, 2] * 2, mode=mode)
    yield single("Pad", "pixels of 3", floats(1, 224, 224, 3), [0, 0, 0, 0, 0, 0, 0, 1])
    yield single("ReverseSequence", "80 steps", floats(80, 4, 400), Fed(np.array([80, 70, 60, 50])))
    yield single("Identity", "image", floats(1, 32, 56, 56))
    yield single("Reshape", "image", floats(1, 32, 56, 56), [1, 32, -1])
    yield single("Flatten", "image", floats(1, 32, 56, 56))
    yield single("Squeeze", "image", floats(1, 32, 56, 56), [0])
    yield single("Unsqueeze", "image", floats(32, 56, 56), [0])
    yield single("Shape", "image", floats(1, 32, 56, 56))
    yield single("ConstantOfShape", "image", Fed(np.array([32, 56, 56])))
    yield single("Range", "int64", np.int64(0), Fed(np.array(20000)), np.int64(1))


def blocks() -> Iterator[Case]:
    """Moves whose cost depends on the layers around them."""
    case = Case("Transpose, in a ShuffleNet stage")
    x = case.add("Conv", floats(1, 24, 28, 28), weights(116, 24, 1, 1))
    for _ in range(4):
        kept, changed = (case.add("Slice", x, [start], [start + 58], [1]) for start in (0, 58))
        x = case.add("Concat", kept, case.add("Conv", changed, weights(58, 58, 1, 1)), axis=1)
        x = case.add("Transpose", case.add("Reshape", x, [1, 2, 58, 28, 28]), perm=(0, 2, 1, 3, 4))
        x = case.add("Reshape", x, [1, 116, 28, 28])
    yield case

    case = Case("Concat, in a dense block")
    features = [case.add("Conv", floats(1, 16, 28, 28), weights(128, 16, 1, 1))]
    for channels in range(128, 384, 32):
        x = case.add("Relu", case.add("Concat", *features, axis=1))
        features.append(case.add("Conv", x, weights(32, channels, 1, 1)))
    yield case


def picks() -> Iterator[Case]:
    yield single("Gather", "embeddings", weights(8000, 384), integers(1, 128, below=8000))
    yield single("Gather", "single items", floats(48000), integers(40000, below=48000))
    yield single("Gather", "boxes", floats(8400, 4), integers(8400, below=8400))
    yield single("Gather", "one column of 2", floats(200, 257, 2), np.int64(0), axis=2)
    yield single("Gather", "columns", floats(300, 256), random.permutation(256), axis=1)
    yield single("GatherND", "single items", floats(100, 100), integers(10000, 2, below=100))
    yield single("GatherND", "rows", floats(3234, 64), integers(1000, 1, below=3234))
    yield single("GatherElements", "rows", floats(1, 2100, 256), integers(1, 300, 256, below=2100), axis=1)
    yield single("GatherElements", "one of each row", floats(8400, 80), integers(8400, 1, below=80), axis=1)
    regions = Fed(np.broadcast_to(random.permutation(50)[:30, None, None, None], (30, 256, 7, 7)).copy())
    yield single("ScatterElements", "regions", floats(50, 256, 7, 7), regions, floats(30, 256, 7, 7))
    yield single(
        "ScatterND", "rows", floats(3000, 64), Fed(random.permutation(3000)[:, None]), floats(3000, 64)
    )
    yield single(
        "ScatterND", "single items", floats(9000), Fed(random.permutation(9000)[:, None]), floats(9000)
    )
    yield single("OneHot", "letters", integers(500, below=50), np.int64(50), [0.0, 1.0])
    yield single("NonZero", "mask", flags(100, 200))


def resampling() -> Iterator[Case]:
    for mode, note, shape, scale in (
        ("nearest", "by 2", (1, 128, 20, 20), 2.0),
        ("nearest", "1 channel by 4", (1, 1, 120, 160), 4.0),
        ("linear", "by 2", (1, 128, 20, 20), 2.0),
        ("linear", "21 channels by 8", (1, 21, 40, 40), 8.0),
        ("linear", "a picture to half", (1, 3, 480, 640), 0.5),
        ("cubic", "by 2", (1, 3, 120, 160), 2.0),
    ):
        yield single("Resize", f"{mode}, {note}", floats(*shape), None, [1, 1, scale, scale], mode=mode)
    yield single("GridSample", "1 channel", floats(320, 1, 16, 20), floats(320, 7, 7, 2))
    yield single("GridSample", "32 channels", floats(8, 32, 40, 40), floats(8, 300, 4, 2))
    corners = floats(50, 2, low=0, high=5).array
    regions, owners = (
        Fed(np.hstack([corners, corners + floats(50, 2, low=1, high=5).array])),
        np.zeros(50, np.int64),
    )
    bins = {"output_height": 7, "output_width": 7, "sampling_ratio": 2}
    yield single("RoiAlign", "50 regions", floats(1, 256, 10, 10), regions, owners, **bins)


def cases() -> Iterator[Case]:
    yield from rearrangements()
    yield from blocks()
    yield from picks()
    yield from resampling()
