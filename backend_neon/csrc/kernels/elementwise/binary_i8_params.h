#pragma once
#include "kernels/byte_formats_params.h"

/* A sum or a product of two broadcast tensors. An item of work is one element of the dense result. */
typedef struct {
    operand a, b, y;
    byte_format a_format, b_format, format;
    float a_ratio, b_ratio; /* To the result's scale. A product uses only the first. */
    bool multiplies;
    size_t rank;
    const size_t *sizes, *a_strides, *b_strides; /* Innermost first, where a stride is 0 or 1. */
} binary_i8_params;
