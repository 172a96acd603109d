#pragma once
#include "kernels/gemm/blocks_params.h"

/* Packs a stack of dense matrices, each depth x cols or its transpose. An item of work is a panel. */
typedef struct {
    operand b, packed;
    size_t depth, cols, taps;
    bool is_transposed;
} pack_params;

/* A stack of products y = a * b. Each row of the views `a` and `b` is where one matrix starts. */
typedef struct {
    view a, b;
    operand y;
    size_t depth, a_stride, y_stride;
    tiling tiles;
    epilogue after;
} matmul_params;
