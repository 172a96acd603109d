#pragma once
#include "runtime/api_params.h"

typedef enum { DRAW_UNIFORM, DRAW_NORMAL, DRAW_BERNOULLI } distribution;

/* y = offset + scale * a number that is uniform from 0 up to 1, standard normal, or 1 with the probability
 * in `chances` and otherwise 0. An item of work is an element. */
typedef struct {
    operand chances, y;
    distribution kind;
    float offset, scale;
} random_params;
