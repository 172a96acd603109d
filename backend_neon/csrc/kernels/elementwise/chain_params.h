#pragma once
#include "kernels/views_params.h"

/* The floats that go through a chain together. With two other operands, they fit a 32 KB level 1 cache. */
enum { CHAIN_BLOCK = 2048 };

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

/* y = chain(x). y may be x, or the first link's other operand. */
typedef struct {
    view x, y;
    chain chain;
    block_grid grid;
} pointwise_params;
