#pragma once
#include "kernels/views_params.h"

/* The k best of each line along the middle axis of x[outer][length][inner]. An item of work is a line. */
typedef struct {
    operand x, values, indices; /* The indices may be NULL. */
    item_type type;             /* float32, float64, int64, int32, int8 or uint8. */
    size_t length, inner, k;    /* 0 < k <= length < 2^32. */
    bool largest;
} top_k_params;
