#pragma once
#include "runtime/api_params.h"

typedef enum { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_SYMMETRIC, PAD_WRAP } pad_mode;

/* Negative amounts remove items, before any are added. Strides count items. */
typedef struct {
    ptrdiff_t size, before, after, x_stride, y_stride;
} padded_axis;

enum { PAD_PARTS = 16 }; /* The items of work. They share out the longest of the outer axes. */

typedef struct {
    operand x, y, value;
    pad_mode mode;
    size_t item_bytes, rank;
    const padded_axis *axes; /* Outermost first. There is at least one. */
} pad_params;
