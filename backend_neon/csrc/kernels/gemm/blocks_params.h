/* What the matrix product and the convolutions share. Sizes and strides count floats. */
#pragma once
#include "kernels/elementwise/chain_params.h"

/* y = chain(clamp(result + bias + addend)). Every part is optional. */
typedef struct {
    operand bias, addend;
    size_t addend_stride;
    bool clamps;
    float low, high;
    chain chain;
    bool in_halves; /* The product before it may multiply in half precision. */
} epilogue;

/* Cuts a stack of rows x cols results into items of work, of item_rows x item_cols. Columns vary fastest.
 * Items that are as wide as the result are taken together, up to `block_items` at a time. */
typedef struct {
    size_t rows, cols, item_rows, item_cols, block_items;
} tiling;
