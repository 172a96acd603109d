/* Runs several kernels, called stages, a strip of rows at a time. _kernels/strips.py explains. */
#pragma once
#include "runtime/api_params.h"

typedef struct {
    size_t first, end;
} span;

/* Which of an image's `source_height` rows each of the `height` rows of its result reads. Row y reads from
 * (y * scale + first) / divisor up to (y * scale + end) / divisor, rounded down and kept inside the image.
 * Rows are counted on through a batch of such images. */
typedef struct {
    int64_t height, source_height, scale, first, end, divisor;
} row_map;

typedef struct {
    size_t stage; /* An earlier one. */
    row_map rows;
} strip_source;

/* A kernel whose item of work is a row of its output. Stage k's buffer is the operand in slot -1 - k. */
typedef struct {
    kernel_function function;
    const void *params;
    const strip_source *sources;
    size_t source_count, height;
    bool is_result; /* It writes a whole tensor, and has no buffer. */
    size_t row_bytes;
} strip_stage;

/* An item of work is one of the `height` rows of the tallest result. Others advance in proportion. */
typedef struct {
    const strip_stage *stages;
    size_t stage_count, height, strip_rows;
    size_t stage_scratch_bytes; /* What the stages use in turn: a multiple of 64. */
} strips_params;
