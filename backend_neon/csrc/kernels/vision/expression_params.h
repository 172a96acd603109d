#pragma once
#include "kernels/vision/stage_params.h"

enum { MAX_EXPRESSION_STEPS = 24 };

/* With a function, it replaces the top of a stack, or the top two if it `is_binary`, by function(x, z, alpha,
 * beta). Without, it pushes the next input. Blends are common, so a uint8 input is also multiplied by alpha,
 * added to the top in its place if the step `is_binary`, and then shifted by beta. */
typedef struct {
    const void *function; /* One of those in formulas.c. */
    bool is_binary;
    float alpha, beta;
} expression_step;

typedef struct {
    item_type type;
    size_t item_bytes;
} expression_operand;

/* Inputs are converted to float32, and the result from that, as by a Cast. */
typedef struct {
    expression_operand inputs[MAX_STAGE_INPUTS], output;
    size_t step_count;
    expression_step steps[MAX_EXPRESSION_STEPS];
} expression_params;
