#pragma once
#include "runtime/api_params.h"

typedef enum {
    ITEM_BOOL,
    ITEM_INT8,
    ITEM_UINT8,
    ITEM_INT16,
    ITEM_UINT16,
    ITEM_INT32,
    ITEM_UINT32,
    ITEM_INT64,
    ITEM_FLOAT16,
    ITEM_FLOAT32,
    ITEM_FLOAT64,
} item_type;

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
