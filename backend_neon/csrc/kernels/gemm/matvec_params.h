#pragma once
#include "kernels/elementwise/chain_params.h"

/* A stack of products of a vector and a dense matrix of `rows` by `cols`. The views' rows count the stack.
 * y is dense. An item of work is a block of one product. */
typedef struct {
    view matrices, vectors;
    operand y;
    size_t rows, cols;
    chain chain;
} matvec_params;
