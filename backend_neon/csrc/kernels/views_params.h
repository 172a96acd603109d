#pragma once
#include "runtime/api_params.h"

typedef struct {
    size_t size;
    ptrdiff_t stride;
} view_axis;

/* A tensor of any rank, broadcast or with gaps, seen as a matrix. Strides count its items.
 * The rows run over `axes`, which are listed innermost first. There is at least one. */
typedef struct {
    operand data;
    ptrdiff_t col_stride;
    size_t rank;
    const view_axis *axes;
} view;

/* A matrix that is cut into blocks. They are a kernel's items of work, counted row by row. */
typedef struct {
    size_t rows, cols, block_rows, block_cols;
} block_grid;
