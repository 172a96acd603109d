#pragma once
#include "kernels/views_params.h"

typedef enum { REDUCE_SUM, REDUCE_PRODUCT, REDUCE_MIN, REDUCE_MAX } reduction;

/* A reduction, scan or softmax of each line along the middle axis of x[outer][length][inner]. */
typedef struct {
    operand x, y;
    size_t length, inner;
    item_type type; /* Of x, where a kernel takes more than float32. */
    size_t item_bytes;
    reduction reduction;
    float divisor;    /* Of a float reduction's result. */
    int64_t identity; /* What an integer reduction gives for an empty line. */
    bool exclusive;   /* A running sum leaves out the element itself. */
    bool reverse;     /* Walks backwards, so that an arg-max finds the last of equals. */
} reduce_params;
