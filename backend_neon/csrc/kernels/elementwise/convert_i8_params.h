#pragma once
#include "kernels/byte_formats_params.h"

/* Maps dense elements one to one. An item of work is one element. */
typedef struct {
    operand x, y;
    byte_format x_format, format;
    float scale;   /* Of whichever side is bytes; if both are, the ratio of x's to y's. */
    operand table; /* 256 bytes, for a lookup. */
} convert_i8_params;

typedef float float_extremes[2]; /* The minimum and the maximum. */

/* Quantises stretches of floats to native bytes, each over its own range. An item of work is one piece of
 * a stretch: the first step finds the extremes of each, and the second quantises. */
typedef struct {
    operand x, y;
    operand extremes; /* A `float_extremes` for each piece. */
    operand ranges;   /* A `dynamic_range` for each stretch. */
    size_t stretch_size, piece_size;
    bool symmetric;
    /* If set, these get the scale and the zero point of the one stretch, and the bytes are unsigned. */
    operand scale, zero_point;
} dynamic_i8_params;
