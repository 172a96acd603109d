#pragma once
#include "kernels/view_params.h"
#include "kernels/vision/stages_params.h"

enum { INTEGER_BLOCK = 4096 }; /* The most elements in a block that is converted or spread first. */

/* y = a op b, with broadcasting. An item of work is a block. One of several rows has whole, dense ones in y.
 */
typedef struct {
    view inputs[2], y;
    pixel_type input_types[2];
    integer_params formula;
    size_t rows, cols, block_rows, block_cols;
} integer_arithmetic_params;
