#pragma once
#include "kernels/view_params.h"

/* One pointwise operator: result = function(result, other, alpha, beta). */
typedef struct {
    const void *function; /* One of those in formulas.c. */
    view other;           /* Of rank 0 if there is none: then `alpha` stands for it. */
    float alpha, beta;
} chain_link;

typedef struct {
    size_t count;
    const chain_link *links;
} chain;

/* y = chain(x). An item of work is a block of `block_rows` x `block_cols`, which stays in the level 1 cache.
 * y may be x, or the first link's other operand. */
typedef struct {
    view x, y;
    chain chain;
    size_t rows, cols, block_rows, block_cols;
} pointwise_params;
