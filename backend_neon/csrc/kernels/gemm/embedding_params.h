#pragma once
#include "kernels/gemm/driver_params.h"

/* Each row of y is the column of packed weights that an index names. An item of work is an index. */
typedef struct {
    operand indices, weights, y;
    bool has_wide_indices;
    panels shape;
} embedding_params;
