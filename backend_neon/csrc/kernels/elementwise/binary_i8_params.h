#pragma once
#include "kernels/byte_formats_params.h"
#include "kernels/views_params.h"

/* A sum or a product of two broadcast tensors. An item of work is one element of the dense result. */
typedef struct {
    view a, b;
    operand y;
    size_t cols;
    byte_format a_format, b_format, format;
    float a_ratio, b_ratio; /* To the result's scale. A product uses only the first. */
    bool multiplies;
} binary_i8_params;
