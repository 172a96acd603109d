#pragma once
#include "kernels/byte_formats_params.h"

/* A depthwise convolution. An item of work is one output row.
 *
 * The weights are a packed block for each vector of channels. The last vector ends at the last channel, so
 * it may overlap the one before. A block holds, in the order of `vbytes_widen`: the int32 that each sum
 * starts from; each scale; and for each plane, each triple of taps. The planes add up to the weights less
 * their zero point, which takes two where weights are bytes. */
typedef struct {
    byte_images x;
    operand packed, y;
    byte_format format;
    size_t y_stride; /* Between pixels. */
    size_t planes, strip_rows;
    bool is_plain; /* The results are native bytes with no clamp, and every scale is below 1. */

    /* Only for the kernel that stages its input. */
    size_t triples;
    const size_t *tap_offsets; /* From a window's first byte in the staged rows. */
    bool is_flat;              /* A vector holds several whole pixels, and the block repeats their weights. */
} depthwise_i8_params;
