#pragma once
#include "runtime/api_params.h"

/* How packed floats are stored. */
typedef enum { AS_FLOAT32, AS_BFLOAT16, AS_FLOAT16 } float_type;

/* Sets the bool at `is_lossy` if `type` cannot hold one of the floats in `x`. An item of work is a float. */
typedef struct {
    operand x, is_lossy;
    float_type type;
} narrowing_params;
