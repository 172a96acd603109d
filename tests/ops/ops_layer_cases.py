"""Uses of the operators that know of batches, channels, heads or time."""

import math

import numpy as np
from ops_draw import case

F32 = np.float32


def _window(draw, rank, *, dilated=True):
    """The spatial sizes, and the attributes of a window that fits them."""
    kernel = draw.ints(rank, 1, 3)
    attributes = {"kernel_shape": kernel, "strides": draw.pick((), draw.ints(rank, 1, 3))}
    if draw.int(0, 2):
        attributes["pads"] = tuple(draw.int(0, size - 1) for size in kernel * 2)
        attributes["dilations"] = draw.ints(rank, 1, 2) if dilated else ()
    else:
        # Where the stride exceeds the kernel, ONNX Runtime's SAME padding goes negative; TensorFlow's is 0.
        attributes["strides"] = tuple(map(min, attributes["strides"], kernel))
        attributes["auto_pad"] = draw.pick("SAME_UPPER", "SAME_LOWER", "VALID")
    return draw.ints(rank, 5, 8), attributes


@case("Conv ConvTranspose")
def conv(draw, op):
    sizes, window = _window(draw, draw.int(1, 3))
    group, given, taken = draw.ints(3, 1, 3)
    weights = (group * given, taken)
    if op.name == "ConvTranspose":
        weights = (group * taken, given)
        if "pads" in window:
            window["output_padding"] = tuple(draw.int(0, stride - 1) for stride in window["strides"])
        elif draw.flag():
            spans = zip(sizes, window["strides"] or (1,) * len(sizes), window["kernel_shape"], strict=True)
            window["output_shape"] = tuple(
                (size - 1) * stride + kernel - draw.int(0, 3) for size, stride, kernel in spans
            )
    x, w = draw.floats(2, group * taken, *sizes), draw.floats(*weights, *window["kernel_shape"])
    return op(group=group, **window), x, w, draw.maybe(draw.floats(group * given))


@case("MaxPool AveragePool LpPool")
def pool(draw, op):
    own = {
        "MaxPool": {"storage_order": draw.flag()},
        "AveragePool": {"count_include_pad": draw.flag()},
        "LpPool": {"p": draw.int(1, 3)},
    }[op.name]
    sizes, window = _window(draw, draw.int(1, 3), dilated=not own.get("count_include_pad"))
    x = draw.whole(-3, 3, 2, 3, *sizes, dtype=F32)
    return op(ceil_mode="pads" in window and draw.flag(), **window, **own), x


@case("GlobalAveragePool GlobalMaxPool GlobalLpPool")
def global_pool(draw, op):
    return op(), draw.floats(*draw.shape(3, 5))


@case("MaxUnpool")
def max_unpool(draw, op):
    x = draw.floats(*draw.shape(4, 4))
    return op((2, 2), (2, 2)), x, draw.random.permutation(x.size * 4)[: x.size].reshape(x.shape)


@case("DepthToSpace SpaceToDepth")
def blocks(draw, op):
    size, (batch, channels, height, width) = draw.int(1, 3), draw.shape(4, 4)
    if op.name == "SpaceToDepth":
        return op(blocksize=size), draw.floats(batch, channels, height * size, width * size)
    return op(blocksize=size, mode=draw.pick("DCR", "CRD")), draw.floats(
        batch, channels * size**2, height, width
    )


@case("Col2Im")
def col2im(draw, op):
    image, block = np.int64(draw.ints(2, 5, 7)), np.int64(draw.ints(2, 1, 3))
    op = op(draw.ints(2, 1, 3), draw.ints(2, 1, 2), draw.ints(4, 0, 1))
    counts = (image + op.pads[:2] + op.pads[2:] - (block - 1) * op.dilations - 1) // op.strides + 1
    return op, draw.floats(2, 2 * block.prod(), counts.prod()), image, block


@case("BatchNormalization TrainingBatchNormalization")
def batch_normalization(draw, op):
    x = draw.floats(*draw.shape(2))
    return op(epsilon=0.125), x, *(draw.uniform(0.5, 2, x.shape[1]) for _ in range(4))


@case("InstanceNormalization GroupNormalization")
def group_normalization(draw, op):
    groups = {"num_groups": draw.pick(1, 2, 3, 6)} if op.name == "GroupNormalization" else {}
    return op(epsilon=0.125, **groups), draw.floats(2, 6, *draw.shape(1, 3)), draw.floats(6), draw.floats(6)


@case("LayerNormalization RMSNormalization")
def layer_normalization(draw, op):
    x = draw.floats(*draw.shape(1))
    axis = draw.axis(x.ndim)
    count = draw.int(1, 2) if op.name == "LayerNormalization" else 1
    return op(axis, 0.125), x, *(draw.floats(*x.shape[axis:]) for _ in range(count))


@case("LRN")
def lrn(draw, op):
    return op(size=draw.pick(1, 3, 5), alpha=0.5, beta=0.75, bias=2.0), draw.floats(*draw.shape(4, 4))


@case("Resize")
def resize(draw, op):
    mode = draw.pick("nearest", "linear", "cubic")
    transformation = draw.pick(
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_crop_and_resize",
    )
    op = op(
        mode,
        transformation,
        nearest_mode=draw.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        cubic_coeff_a=draw.pick(-0.75, -0.5),
        exclude_outside=mode == "cubic" and draw.flag(),
        extrapolation_value=7.0,
        antialias=mode != "nearest" and transformation == "half_pixel" and draw.flag(),
        axes=(2, 3),
    )
    x = draw.floats(1, 2, *draw.ints(2, 4, 9))
    roi = F32([0.125, -0.25, 0.875, 1]) if transformation == "tf_crop_and_resize" else None
    if roi is not None:  # ONNX Runtime ignores the region along an axis that keeps its size.
        return op, x, roi, None, [draw.pick(1, 3, 11) for _ in range(2)]
    if draw.flag():
        return op, x, roi, F32([draw.pick(0.5, 0.7, 1.5, 2, 2.3), draw.pick(0.4, 1, 3)])
    return op, x, roi, None, draw.whole(1, 12, 2)


@case("GridSample")
def grid_sample(draw, op):
    op = op(draw.pick("nearest", "linear", "cubic"), draw.pick("zeros", "border", "reflection"), draw.flag())
    rank = 2 if op.mode == "cubic" else draw.int(2, 3)
    return op, draw.floats(2, 3, *draw.ints(rank, 2, 5)), draw.uniform(-3, 3, 2, *draw.ints(rank, 1, 4), rank)


@case("AffineGrid")
def affine_grid(draw, op):
    rank = draw.int(2, 3)
    return op(draw.flag()), draw.floats(2, rank, rank + 1), [2, 3, *draw.ints(rank, 2, 4)]


def _regions(draw, count):
    corners = draw.uniform(-3, 8, count, 2)
    return np.concatenate([corners, corners + draw.uniform(0, 9, count, 2)], axis=1)


@case("RoiAlign")
def roi_align(draw, op):
    transformation = draw.pick("half_pixel", "output_half_pixel")
    op = op(*draw.ints(2, 1, 3), draw.pick("avg", "max"), draw.int(0, 2), draw.pick(1.0, 0.5), transformation)
    return op, draw.floats(2, 3, 7, 9), _regions(draw, 4), draw.whole(0, 1, 4)


@case("MaxRoiPool")
def max_roi_pool(draw, op):
    rois = np.concatenate([draw.whole(0, 1, 4, 1, dtype=F32), _regions(draw, 4)], axis=1)
    return op(draw.ints(2, 1, 3), draw.pick(1.0, 0.5)), draw.floats(2, 3, 7, 9), rois


@case("DeformConv")
def deform_conv(draw, op):
    kernel, (group, parts) = draw.ints(2, 1, 3), draw.ints(2, 1, 2)
    op = op(
        strides=draw.ints(2, 1, 2),
        dilations=draw.ints(2, 1, 2),
        pads=draw.ints(4, 0, 1),
        group=group,
        offset_group=parts,
    )
    sizes, taps = op.rigid.output_dims((6, 7), kernel), parts * math.prod(kernel)
    x, weights = draw.floats(2, 4, 6, 7), draw.floats(6, 4 // group, *kernel)
    return (
        op,
        x,
        weights,
        draw.floats(2, 2 * taps, *sizes),
        draw.maybe(draw.floats(6)),
        draw.maybe(draw.floats(2, taps, *sizes)),
    )


@case("NonMaxSuppression")
def non_max_suppression(draw, op):
    boxes, scores = draw.uniform(0, 4, 2, 9, 4), draw.uniform(0, 1, 2, 3, 9)
    return op(draw.flag()), boxes, scores, [draw.int(0, 9)], draw.uniform(0, 0.5, 1), draw.maybe(F32([0.4]))


@case("DetectionPostProcess")
def detection_post_process(draw, op):
    op = op(
        num_classes=3,
        max_detections=draw.int(1, 6),
        nms_score_threshold=0.5,
        nms_iou_threshold=0.25,
        max_classes_per_detection=draw.int(1, 2),
        use_regular_nms=draw.flag(),
    )
    return op, draw.floats(1, 9, 4), draw.uniform(0, 1, 1, 9, draw.int(3, 4)), draw.uniform(0.2, 0.8, 9, 4)


@case("RNN GRU LSTM")
def recurrent(draw, op):
    steps, batch, features, hidden = draw.ints(4, 1, 4)
    direction = draw.pick("forward", "reverse", "bidirectional")
    directions, rows = 2 if direction == "bidirectional" else 1, op.gates * hidden
    own = {"GRU": {"linear_before_reset": draw.flag()}, "LSTM": {"input_forget": draw.flag()}}.get(
        op.name, {}
    )
    if op.name != "RNN" and draw.flag():
        own["activations"] = ("HardSigmoid", "Softsign", "Relu")[: op.gates - 1] * directions
        own["activation_alpha"], own["activation_beta"] = (0.25,) * directions, (0.375,) * directions
    optional = [
        draw.floats(directions, 2 * rows),
        draw.whole(1, steps, batch, dtype=np.int32),
        draw.floats(directions, batch, hidden),
        *(
            [draw.floats(directions, batch, hidden), draw.floats(directions, 3 * hidden)]
            if op.name == "LSTM"
            else []
        ),
    ]
    op = op(hidden_size=hidden, direction=direction, clip=draw.maybe(0.75), **own)
    weights = draw.floats(directions, rows, features), draw.floats(directions, rows, hidden)
    return op, draw.floats(steps, batch, features), *weights, *map(draw.maybe, optional)


@case("Attention")
def attention(draw, op):
    batch, shared, sharing, queries, keys, depth, width, past = draw.ints(8, 1, 3)
    heads, is_joined, past = shared * sharing, draw.flag(), past * draw.flag()

    def operand(heads, length, size):
        return (
            draw.floats(batch, length, heads * size) if is_joined else draw.floats(batch, heads, length, size)
        )

    counts = {"q_num_heads": heads, "kv_num_heads": shared} if is_joined else {}
    op = op(
        draw.maybe(0.5),
        draw.flag(),
        softcap=draw.pick(0.0, 1.5),
        qk_matmul_output_mode=draw.pick(0, 1, 3),
        **counts,
    )
    shape = (*draw.broadcastable((batch, heads)), queries, past + keys)
    mask = draw.pick(None, draw.floats(*shape), draw.bools(*shape))
    cache = [draw.floats(batch, shared, past, size) for size in (depth, width) if past]
    return (
        op,
        operand(heads, queries, depth),
        operand(shared, keys, depth),
        operand(shared, keys, width),
        mask,
        *cache,
    )


@case("RotaryEmbedding")
def rotary_embedding(draw, op):
    turned, positions = draw.pick(0, 4), draw.maybe(draw.whole(0, 6, 2, 5))
    cache = (*((2, 5) if positions is None else (7,)), (turned or 6) // 2)
    x = draw.pick(draw.floats(2, 3, 5, 6), draw.floats(2, 5, 18))
    return op(draw.flag(), turned, 3), x, draw.floats(*cache), draw.floats(*cache), positions
