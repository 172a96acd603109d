/* Sizes and strides count items, unless their names say bytes. */
#pragma once
#include "kernels/gemm/epilogue_params.h"
#include "kernels/gemm/halves_params.h"

typedef struct gemm_format gemm_format;

/* Cuts a stack of rows x cols results into items of work, of item_rows x item_cols. Columns vary fastest.
 * Items that are as wide as the result are taken together, up to `block_items` at a time. */
typedef struct {
    size_t rows, cols, item_rows, item_cols, block_items;
} tiling;

/* Weights are a matrix of (taps x depth) x cols for each group. A tap is `depth` items that lie together in
 * the input. Packed, each matrix is panels of GEMM_NR columns; the last is padded only to whole vectors. */
typedef struct {
    const gemm_format *format;
    size_t groups, cols, taps, depth;
    float_type floats;       /* Of the f16 format's weights, or the nbits format's scales and zero points. */
    size_t bits, block_size; /* These and the next are for the nbits format. */
    bool has_zero_points;
    bool keeps_zero_point; /* Then one more panel follows, which sums each row of the input. */
    size_t outlier_steps;  /* How many each panel has room for: see micro/x86/acc16.h. */
} panels;

/* Packs a stack of dense matrices, or their transposes. An item of work is a panel. */
typedef struct {
    panels shape;
    operand weights, packed;
    bool is_transposed;
    size_t window_size; /* A transpose's rows are channels x this many, and are packed the other way round. */

    /* For quantised weights. These have an entry for each column of each group; the int32 bias is optional.
     */
    operand scales, zero_points, bias;
    bool is_unsigned;
    int32_t x_zero_point;

    /* For the nbits format, whose sources are as core's NBits operators have them. */
    size_t source_bits, source_column_bytes;
    bool has_float_zero_points;
} pack_params;

typedef enum {
    READ_IN_PLACE,
    READ_GATHERED, /* From a copy, in scratch, of the lines that a block needs, with their padding. */
    READ_PLANAR,   /* Likewise, where x is channels-first. */
} reading;

/* How the nbits format rounds its input to bytes. */
typedef enum { KEEPS_FLOATS, RANGES_BY_GROUP, RANGES_BY_ROW } input_rounding;

/* A convolution, as a GEMM with a row for each output pixel. A matrix is an image that is one pixel wide. */
typedef struct {
    sliding window;
    reading reads;
    const size_t *tap_offsets; /* From a window's first item, in x or in the copy. */
    operand weights;
    panels shape;
    view images, matrices; /* Only their rows count: which of x and of the weights each result is made of. */
    const void *tile;      /* From micro/table.c. */
    tiling tiles;          /* Its columns are one group's. */
    epilogue after;

    /* For quantised input. If `ranges` is set, it has a `dynamic_range` for every `range_rows` rows, and the
     * weights were packed for a zero point of 1. */
    byte_format x_format;
    operand ranges;
    size_t range_rows;

    input_rounding input_ranges;
} gemm_params;
