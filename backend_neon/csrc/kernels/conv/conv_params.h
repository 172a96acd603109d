/* Sliding windows over channels-last images. A line is one row of pixels, counted through the whole batch. */
#pragma once
#include "kernels/gemm/blocks_params.h"
#include "kernels/window_params.h"

typedef enum {
    READ_IN_PLACE,
    READ_PADDED, /* From a copy, in scratch, of the lines that a block needs, with their padding. */
    READ_PLANAR, /* Likewise, where x is channels-first. */
} reading;

/* A matrix product whose rows are pixels. The rows of `tiles` are lines, and its columns are one group's. */
typedef struct {
    sliding window;
    operand weights;
    reading reads;
    size_t groups, taps, depth;
    const size_t *tap_offsets;
    tiling tiles;
    epilogue after;
} conv_params;

/* A transposed convolution is a convolution whose columns are the phases of the stride, for each channel.
 * Pixel q of that gives the outputs from q * stride - before on, with the `stride` and `before` here. */
typedef struct {
    conv_params phases;
    window_axis down, across;
    size_t group_channels, results_offset;
} conv_transpose_params;

/* Packs its weights as that convolution's. An item of work is a panel. */
typedef struct {
    operand weights, packed;
    window_axis down, across;
    size_t group_inputs, group_channels;
} pack_phases_params;

/* A 3x3 convolution in tiles of `size` x `size` outputs. Those are the rows of `tiles`, through the batch. */
typedef struct {
    sliding window;
    operand weights;
    size_t size;
    tiling tiles;
    epilogue after;
} winograd_params;

/* Transforms and packs its weights. An item of work is WINOGRAD_COLS columns. */
typedef struct {
    operand weights, packed;
    size_t size, channels, cols;
} pack_winograd_params;
