#pragma once
#include "kernels/byte_formats_params.h"

/* A depthwise convolution. An item of work is a line of output. */
typedef struct {
    byte_images x;
    operand packed, y;
    byte_format format;
    size_t y_stride;        /* Between pixels. */
    size_t planes, triples; /* See `channel_block`. */
    size_t strip_rows;      /* Output rows that are done together, one vector of channels after another. */
    bool is_plain;          /* The results are native bytes with no clamp, and every scale is below 1. */

    /* Only for the kernel that stages its input. */
    const size_t *tap_offsets; /* Three for each triple, from a window's first byte in the staged rows. */
    bool is_flat;              /* A vector holds several whole pixels, and the block repeats their weights. */
} depthwise_i8_params;

/* Packs the weights. An item of work is a vector of channels. */
typedef struct {
    operand weights, packed;           /* The weights are [channels][rows][cols]. */
    operand bias, zero_points, scales; /* For each channel: an optional int32, an int32 and a float. */
    size_t channels, rows, cols, planes;
    size_t column_taps; /* The rows, and any zeros that follow each column. */
    bool is_unsigned;
    int32_t x_zero_point; /* As a native byte. */
} pack_depthwise_i8_params;
