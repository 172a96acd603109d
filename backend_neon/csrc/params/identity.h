#pragma once
#include "params/api.h"

/* Copies rows of bytes. An item of work is one row. */
typedef struct {
    operand x, y;
    size_t row_bytes, x_stride_bytes, y_stride_bytes;
} identity_params;
