"""Float convolutions and pools."""

from collections.abc import Iterator, Sequence
from typing import Any

from benchmarks.sweep.case import Case, floats, single, weights


def conv(
    note: str,
    x: Sequence[int],
    cols: int,
    kernel: Sequence[int],
    stride: int = 1,
    rate: int = 1,
    group: int = 1,
) -> Case:
    """`x` has no batch. The padding keeps the size, but for the stride."""
    filters, bias = weights(cols, x[0] // group, *kernel), weights(cols)
    return single("Conv", note, floats(1, *x), filters, bias, group=group, **window(kernel, stride, rate))


def window(kernel: Sequence[int], stride: int = 1, rate: int = 1) -> dict[str, Any]:
    pads, axes = [(size - 1) // 2 * rate for size in kernel], len(kernel)
    return {"kernel_shape": kernel, "strides": [stride] * axes, "dilations": [rate] * axes, "pads": pads * 2}


def convolutions() -> Iterator[Case]:
    yield conv("3x3", (64, 56, 56), 64, (3, 3))
    yield conv("3x3 on a 2x2 image", (256, 2, 2), 256, (3, 3))
    yield conv("3x3 from 1 channel to 8", (1, 240, 320), 8, (3, 3))
    yield conv("3x3 from 3 channels to 8, stride 2", (3, 256, 256), 8, (3, 3), stride=2)
    yield conv("3x3 from 8 channels to 8", (8, 128, 128), 8, (3, 3))
    yield conv("3x3 to 1 channel", (32, 128, 128), 1, (3, 3))
    yield conv("5x5 of 1 channel", (1, 240, 320), 1, (5, 5))
    yield conv("9x9 to 3 channels", (32, 96, 96), 3, (9, 9))
    yield conv("7x7, stride 2", (3, 224, 224), 64, (7, 7), stride=2)
    yield conv("11x11, stride 4", (3, 224, 224), 64, (11, 11), stride=4)
    yield conv("16x16 patches", (3, 224, 224), 192, (16, 16), stride=16)
    yield conv("3x3, stride 3", (32, 63, 63), 48, (3, 3), stride=3)
    yield conv("1x7", (128, 17, 17), 128, (1, 7))
    yield conv("7x1", (128, 17, 17), 128, (7, 1))
    yield conv("1x1 from 16 channels to 96", (16, 112, 112), 96, (1, 1))
    yield conv("1x1 from 16 channels to 2", (16, 192, 192), 2, (1, 1))
    yield conv("1x1 from 64 channels to 1", (64, 80, 80), 1, (1, 1))
    yield conv("1x1 of one pixel", (960, 1, 1), 240, (1, 1))
    yield conv("1x1, stride 2", (256, 28, 28), 512, (1, 1), stride=2)
    yield conv("3x3, rate 2", (64, 40, 40), 64, (3, 3), rate=2)
    yield conv("3x3, rate 12", (320, 20, 20), 256, (3, 3), rate=12)
    yield conv("3x3, rate 36", (320, 33, 33), 256, (3, 3), rate=36)
    yield conv("groups of 4", (128, 56, 56), 128, (3, 3), group=32)
    yield conv("groups of 8", (208, 14, 14), 208, (3, 3), group=26)
    yield conv("groups of 2", (64, 56, 56), 64, (3, 3), group=32)
    yield conv("depthwise 3x3", (144, 56, 56), 144, (3, 3), group=144)
    yield conv("depthwise 5x5, rate 2", (960, 20, 20), 960, (5, 5), rate=2, group=960)
    yield conv("depthwise 13x13", (64, 28, 28), 64, (13, 13), group=64)
    yield conv("depthwise of 3 channels", (3, 224, 224), 3, (5, 5), group=3)
    yield conv("depthwise, multiplier 2", (32, 56, 56), 64, (3, 3), group=32)
    yield conv("depthwise, multiplier 8", (3, 128, 128), 24, (3, 3), stride=2, group=3)
    yield conv("signal", (128, 1000), 128, (7,), rate=3)
    yield conv("signal to 1 channel", (32, 16000), 1, (7,))
    yield conv("signal, as a Fourier transform", (1, 16000), 258, (256,), stride=128)
    yield conv("signal, depthwise", (256, 300), 256, (31,), group=256)
    yield conv("3-D", (8, 32, 32, 32), 8, (3, 3, 3))
    yield conv("3-D, stride 2", (32, 16, 16, 16), 64, (3, 3, 3), stride=2)
    yield conv("3-D, depthwise", (48, 8, 28, 28), 48, (3, 3, 3), group=48)
    yield conv("3-D, along time", (64, 8, 28, 28), 64, (3, 1, 1))
    yield tall_dilations()


def tall_dilations() -> Case:
    """Images that outgrow the cache, so that the layers could run in strips."""
    case = Case("Conv, four layers of rates 4 to 32")
    x = case.value(floats(1, 16, 160, 160))
    for rate in (4, 8, 16, 32):
        x = case.add("Relu", case.add("Conv", x, weights(16, 16, 3, 3), **window((3, 3), rate=rate)))
    return case


def transposed_convolutions() -> Iterator[Case]:
    def up(note: str, x: Sequence[int], cols: int, kernel: int, stride: int, group: int = 1) -> Case:
        axes = len(x) - 1
        filters, pads = weights(x[0], cols // group, *[kernel] * axes), [(kernel - stride) // 2] * 2 * axes
        return single(
            "ConvTranspose", note, floats(1, *x), filters, strides=[stride] * axes, pads=pads, group=group
        )

    yield up("2x2", (32, 96, 96), 16, 2, 2)
    yield up("2x2 to 1 channel", (24, 160, 160), 1, 2, 2)
    yield up("4x4", (128, 16, 16), 64, 4, 2)
    yield up("3x3, stride 2", (64, 32, 32), 32, 3, 2)
    yield up("depthwise 4x4", (64, 32, 32), 64, 4, 2, group=64)
    yield up("16x16, stride 8", (21, 28, 28), 21, 16, 8)
    yield up("signal, stride 8", (256, 100), 128, 16, 8)
    yield up("3-D", (32, 16, 16, 16), 16, 2, 2)


def pools() -> Iterator[Case]:
    for op in ("MaxPool", "AveragePool"):
        for note, x, kernel, stride in (
            ("3x3, stride 2", (64, 112, 112), (3, 3), 2),
            ("2x2 of 8 channels", (8, 240, 320), (2, 2), 2),
            ("2x2 of 3 channels", (3, 240, 320), (2, 2), 2),
            ("2x2 of 1 channel", (1, 480, 640), (2, 2), 2),
            ("9x9 of 1 channel", (1, 240, 320), (9, 9), 1),
            ("13x13", (256, 20, 20), (13, 13), 1),
            ("signal", (64, 4000), (4,), 4),
            ("3-D", (16, 32, 32, 32), (2, 2, 2), 2),
            ("3-D, 3x3x3", (64, 8, 14, 14), (3, 3, 3), 1),
        ):
            attributes = window(kernel, stride)
            del attributes["dilations"]
            yield single(op, note, floats(1, *x), **attributes)
    yield single("GlobalAveragePool", "7x7", floats(1, 1280, 7, 7))
    yield single("GlobalAveragePool", "few channels", floats(1, 8, 160, 160))


def cases() -> Iterator[Case]:
    yield from convolutions()
    yield from transposed_convolutions()
    yield from pools()
