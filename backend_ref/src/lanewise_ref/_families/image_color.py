"""Colour conversion. Every format is unpacked to full-size planes, converted and packed again."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lanewise.plugin import Array
from lanewise.plugin import operators as ops
from lanewise_ref._registry import implements, result_sizes


@implements(ops.ConvertColor)
def convert_color(op: ops.ConvertColor, *planes: Array) -> Array:
    if not planes[0].size:
        return np.empty(result_sizes(op, *planes), np.uint8)
    channels = [channel.astype(np.int32) for channel in _unpacked(op.source, planes)]
    if op.from_yuv and not (op.to_yuv or op.target == "gray"):
        channels = _decoded(op, *channels)
    elif not op.from_yuv and (op.to_yuv or op.target == "gray"):
        channels = _encoded(op, *channels[:3])
    return _packed(op.target, [np.clip(channel, 0, 255) for channel in channels])


def _unpacked(format: str, planes: Sequence[Array]) -> list[Array]:
    """Y, U and V, or red, green, blue and perhaps alpha."""
    first = np.atleast_3d(planes[0])
    if format == "gray":
        return [first[..., 0]] * 3
    if format in ("rgb", "bgr", "rgba", "bgra"):
        return [first[..., format.index(name)] for name in "rgba"[: len(format)]]
    if format in ("yuyv", "uyvy"):
        luma, chroma = np.moveaxis(first if format == "yuyv" else first[..., ::-1], 2, 0)
        return [luma, *(chroma[:, at::2].repeat(2, 1) for at in (0, 1))]
    luma, *rest = planes if len(planes) > 1 else np.split(first, [len(first) * 2 // 3])
    height, width = luma.shape[:2]
    chroma = np.concatenate([plane.ravel() for plane in rest])
    pair = chroma.reshape(2, -1) if format in ("i420", "yv12") else chroma.reshape(-1, 2).T
    u, v = (plane.reshape(height // 2, width // 2).repeat(2, 0).repeat(2, 1) for plane in pair)
    return [luma.reshape(height, width), *((v, u) if format in ("nv21", "yv12") else (u, v))]


def _decoded(op: ops.ConvertColor, y: Array, u: Array, v: Array) -> list[Array]:
    def term(chroma: Array, weight: int) -> Array:
        return np.asarray((chroma - 128) * weight + 64 >> 7)

    black, gain, red_v, green_u, green_v, blue_u = op.decoding
    luma = np.maximum(y - black, 0) * gain + 128 >> 8
    return [
        luma + terms + 32 >> 6
        for terms in (term(v, red_v), term(u, green_u) + term(v, green_v), term(u, blue_u))
    ]


def _encoded(op: ops.ConvertColor, red: Array, green: Array, blue: Array) -> list[Array]:
    luma, *chroma = (r * red + g * green + b * blue + bias for r, g, b, bias in op.encoding)
    if op.target in ("yuyv", "uyvy"):
        chroma = [(sums[:, ::2] + sums[:, 1::2] >> 1).repeat(2, 1) for sums in chroma]
    return [sums >> 15 for sums in (luma, *chroma)]


def _packed(format: str, channels: Sequence[Array]) -> Array:
    if format == "gray":
        return channels[0]
    if format in ("rgb", "bgr", "rgba", "bgra"):
        channels = [*channels, np.full_like(channels[0], 255)]
        return np.stack([channels["rgba".index(name)] for name in format], -1)
    y, u, v = channels
    if format in ("yuyv", "uyvy"):
        chroma = np.stack([u[:, ::2], v[:, ::2]], -1).reshape(y.shape)
        return np.stack([y, chroma] if format == "yuyv" else [chroma, y], -1)
    pair = [plane[::2, ::2] for plane in ((v, u) if format in ("nv21", "yv12") else (u, v))]
    chroma = np.stack(pair, 0 if format in ("i420", "yv12") else -1)
    return np.concatenate([y, chroma.reshape(-1, y.shape[1])])


@implements(ops.Demosaic)
def demosaic(op: ops.Demosaic, mosaic: Array) -> Array:
    height, width = mosaic.shape[:2]
    colours = np.array(list(op.pattern)).reshape(2, 2)[np.ix_(np.arange(height) % 2, np.arange(width) % 2)]
    levels, channels = mosaic.reshape(height, width).astype(np.int32), []
    for name in "bgr" if op.is_bgr else "rgb":
        known = colours == name
        total, count = (sliding_window_view(each, (3, 3)).sum((2, 3)) for each in (levels * known, known))
        inner = np.where(known[1:-1, 1:-1], levels[1:-1, 1:-1], (total + count // 2) // count)
        channels.append(np.pad(inner, 1, "edge"))
    return np.stack(channels, 2)
