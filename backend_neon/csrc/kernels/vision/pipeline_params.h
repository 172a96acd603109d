/* Image pipelines: stages that read and write planes, run strip by strip. */
#pragma once
#include "runtime/api_params.h"

enum { MOST_STAGE_INPUTS = 3, EDGE_ROWS = 32, EDGE_STEPS = 4 };

/* A part of a stage's execution window: `rows` from `y`, and `columns` from `x` in whole steps.
 *
 * Pointers are to the first byte that the first step touches, except for a `whole` input's. */
typedef struct {
    const uint8_t *in[MOST_STAGE_INPUTS];
    size_t in_stride_bytes[MOST_STAGE_INPUTS];
    uint8_t *out;
    size_t out_stride_bytes;
    size_t y, x, rows, columns;
    void *scratch; /* Aligned to 64 bytes. */
} image_tile;

/* Touches only what its access windows declare, and so has no edge cases. */
typedef void (*stage_function)(const void *params, const image_tile *tile);

/* Rows of bytes: all of a tensor's, or a strip of them in a thread's scratch. */
typedef struct {
    operand tensor;
    bool is_strip;
    size_t strip_offset_bytes, left_bytes; /* Where a strip's buffer starts, and its padding before a row. */
    size_t height, row_bytes, stride_bytes;
} image_plane;

/* An access window on a plane. Step i of row y touches `height` rows from (y >> y_shift) + top, and
 * `width_bytes` from i * step_bytes + left_bytes. */
typedef struct {
    size_t plane;
    bool whole; /* The stage finds its own way from the start of row 0, and stays inside the plane. */
    ptrdiff_t top, left_bytes;
    size_t height, width_bytes, step_bytes, y_shift;
    size_t edge_offset_bytes, edge_stride_bytes; /* Its buffer for edge tiles, in scratch. */

    /* The border: -top rows above and as many below, and -left_bytes before each row and as many after. */
    const uint8_t *constant_row;              /* Or NULL, where the border repeats the plane's own pixels. */
    const size_t *border_rows, *border_bytes; /* What each of those repeats. */
    bool fills_padding; /* The plane is a strip, whose padding takes the border before it is read. */
} image_access;

typedef struct {
    stage_function function;
    const void *params;
    size_t step, steps;                              /* Along a row of the window. */
    size_t first_row, end_row, first_step, end_step; /* The interior, which needs no edge path. */
    size_t input_count;
    image_access inputs[MOST_STAGE_INPUTS], output;
    size_t writable_bytes; /* Of an output row, with its padding. */
} image_stage;

typedef struct {
    size_t first, end;
} row_range;

/* An item of work is one strip. A thread's scratch starts with a `row_range` for each plane. */
typedef struct {
    const image_plane *planes;
    const image_stage *stages;
    size_t plane_count, stage_count;
    const row_range *needed; /* For each strip, the rows of each plane. */
    size_t stage_scratch_offset_bytes;
} image_pipeline_params;

/* Writes the border into the padding of a whole tensor. An item of work is one row, padding included. */
typedef struct {
    image_plane plane;
    image_access access;
} image_border_params;
