#pragma once
#include "runtime/api_params.h"

typedef struct {
    size_t size;
    ptrdiff_t stride;
} view_axis;

/* A tensor of any rank, broadcast or with gaps, seen as a matrix. Strides count its items.
 * A row's index is spelt in `axes`, innermost first; there is at least one. */
typedef struct {
    operand data;
    ptrdiff_t col_stride;
    size_t rank;
    const view_axis *axes;
} view;
