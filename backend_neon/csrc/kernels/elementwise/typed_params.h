#pragma once
#include "kernels/views_params.h"

enum { TYPED_CHUNK = 256 }; /* The elements that are converted and worked on at a time. */

typedef struct {
    view place; /* Its `col_stride` is 0 or 1. */
    item_type type;
    size_t item_bytes;
} typed_view;

/* y = function(inputs), on chunks that are first converted to float32 or to int64. Without a function it is a
 * cast. An item of work is TYPED_CHUNK columns of one row. */
typedef struct {
    typed_view inputs[3], y;
    size_t input_count, cols;
    const void *function;
    bool in_floats;
} typed_params;

/* y[i] = start + i * delta, in int64 if `is_wide` and else in int32. An item of work is an element. */
typedef struct {
    operand y;
    bool is_wide;
    int64_t start, delta;
} range_params;
