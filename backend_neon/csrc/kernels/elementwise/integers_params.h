#pragma once
#include "kernels/views_params.h"

typedef enum {
    INTEGER_ADD,
    INTEGER_SUB,
    INTEGER_MUL,
    INTEGER_MIN,
    INTEGER_MAX,
    INTEGER_ABS_DIFF
} integer_operation;

/* Also for conversions, which go from `source` to `type`. */
typedef struct {
    integer_operation operation;
    item_type source, type;
    bool saturates;
} integer_params;

enum { INTEGER_BLOCK = 4096 }; /* The largest block that may be converted or broadcast in a buffer. */

/* y = a op b, with broadcasting. A block of several rows must be dense in y. */
typedef struct {
    view inputs[2], y;
    item_type input_types[2];
    integer_params formula;
    block_grid grid;
} integer_arithmetic_params;
