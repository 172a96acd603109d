/* Runs several kernels, called stages, a strip of rows at a time. _kernels/strips.py explains. */
#pragma once
#include "runtime/api_params.h"

typedef struct {
    size_t first, end;
} span;

/* An earlier stage, and the rows of it that each row of this stage reads. Neither end ever decreases. */
typedef struct {
    size_t stage;
    const span *rows;
} strip_source;

/* A kernel whose item of work is a row of its output. Stage k's buffer is the operand in slot -1 - k. */
typedef struct {
    kernel_function function;
    const void *params;
    const strip_source *sources;
    size_t source_count, height;
    bool is_result; /* It writes a whole tensor, and has no buffer. */
    size_t row_bytes;
    size_t buffer_rows, buffer_offset; /* Set by `strips_scratch_bytes`, which linking calls. */
} strip_stage;

/* An item of work is one of the `height` rows of the tallest result. Others advance in proportion. */
typedef struct {
    strip_stage *stages;
    size_t stage_count, height, strip_rows, grain;
    size_t stage_scratch_bytes; /* What the stages use in turn: a multiple of 64. */
} strips_params;
