#pragma once
#include "kernels/views_params.h"

enum { TYPED_CHUNK = 512 }; /* The elements that are converted and worked on at a time. */

typedef struct {
    view place; /* Its `col_stride` is 0 or 1. */
    item_type type;
    size_t item_bytes;
} typed_view;

typedef enum { IN_INTS, IN_FLOATS, IN_FLAGS } working_type; /* int64, float32, and bools as they are. */

/* y = function(inputs), on chunks that are first converted to the working type. Without a function it is a
 * cast. An item of work is a block of `grid`, which fits a chunk. */
typedef struct {
    typed_view inputs[3], y;
    size_t input_count;
    block_grid grid;
    const void *function;
    working_type work;
} typed_params;

/* y[i] = start + i * delta, in int64 if `is_wide` and else in int32. An item of work is an element. */
typedef struct {
    operand y;
    bool is_wide;
    int64_t start, delta;
} range_params;
