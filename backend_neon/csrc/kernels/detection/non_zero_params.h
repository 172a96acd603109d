#pragma once
#include "runtime/api_params.h"

/* Fills the int64 indices[rank][count] of the bytes of `mask` that are not zero. There is one item of work.
 */
typedef struct {
    operand mask, indices;
    const size_t *sizes; /* Of the mask's axes. */
    size_t rank, size, count;
} non_zero_params;
