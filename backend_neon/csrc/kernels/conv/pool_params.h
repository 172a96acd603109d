#pragma once
#include "kernels/conv/conv_params.h"

/* An item of work is a line. */
typedef struct {
    sliding window;
    bool counts_padding;
    chain chain;
} pool_params;
