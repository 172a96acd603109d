/* A stage of an image pipeline: a function of tiles, and the access windows that say what it touches. */
#pragma once
#include "kernels/strips_params.h"
#include "kernels/views_params.h"

enum { MAX_STAGE_INPUTS = 4, MAX_STAGE_OUTPUTS = 4, CONSTANT_BYTES = 4 };
enum { BAND_ROWS = 32 }; /* A reduction gives one partial result for so many rows. */

/* The parameters of most stencils: their size in pixels, and the image's channels. */
typedef struct {
    size_t height, width, channels;
} stencil_params;

/* A part of a stage's execution window: `rows` from `y`, and `columns` from `x` in whole steps.
 *
 * Pointers are to the first byte that the first step touches, except for a `whole` input's. */
typedef struct {
    const uint8_t *in[MAX_STAGE_INPUTS];
    size_t in_stride_bytes[MAX_STAGE_INPUTS];
    uint8_t *out[MAX_STAGE_OUTPUTS];
    size_t out_stride_bytes[MAX_STAGE_OUTPUTS];
    size_t y, x, rows, columns;
    size_t in_height; /* Of the first input's whole plane. */
    void *scratch;    /* Aligned to 64 bytes. */
} image_tile;

/* Touches only what its access windows declare, and so has no edge cases. */
typedef void (*stage_function)(const void *params, const image_tile *tile);

/* Rows of bytes, in a tensor or in a buffer of `strips`. */
typedef struct {
    operand start;
    size_t height, row_bytes, stride_bytes;
} image_plane;

/* What lies outside a plane. */
typedef enum {
    OUTSIDE_CONSTANT,
    OUTSIDE_REPLICATE,
    OUTSIDE_REFLECT,
    OUTSIDE_REFLECT_THEN_REPLICATE, /* The one above and to the left, and the other below and to the right. */
} outside_mode;

/* An access window on a plane. Step i of row y touches `height` rows from (y * y_scale >> y_shift) + top,
 * and `width_bytes` from i * step_bytes + left_bytes. */
typedef struct {
    image_plane plane;
    bool whole; /* The stage gets the start of row 0, and itself keeps inside the plane. */
    ptrdiff_t top, left_bytes;
    size_t height, width_bytes, step_bytes, y_scale, y_shift;
    size_t writable_bytes; /* Of an output's row, with its padding. */

    /* The border: -top rows above and as many below, and -left_bytes before each row and as many after. */
    outside_mode outside;
    size_t pixel_bytes;
    uint8_t constant[CONSTANT_BYTES]; /* One element, or several of the same. */
    bool fills_padding; /* The plane is a buffer, whose padding takes the border before it is read. */
} image_access;

/* An item of work is a row of the outputs, which have one height. */
typedef struct {
    stage_function function;
    const void *params;
    size_function scratch_bytes;        /* What `function` needs, or NULL. See STAGE_SCRATCH. */
    size_t step, steps;                 /* Along a row of the window. */
    span interior_rows, interior_steps; /* Where every access fits its plane, padding included. */
    size_t input_count, output_count;
    const image_access *inputs, *outputs;
} image_stage_params;
