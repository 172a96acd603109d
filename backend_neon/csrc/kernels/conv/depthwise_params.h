#pragma once
#include "kernels/gemm/epilogue_params.h"

/* One filter for each channel; the weights are taps x channels. An item of work is a line. */
typedef struct {
    sliding window;
    operand weights;
    epilogue after;   /* It has no addend. */
    bool mixes_loads; /* Loads go among the multiplications, as suits a Cortex-A55. */
} depthwise_params;
