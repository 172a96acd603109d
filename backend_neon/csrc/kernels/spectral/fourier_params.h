#pragma once
#include "runtime/api_params.h"

/* Where the lines of a tensor are. Strides count numbers, each of which is `parts` floats. */
typedef struct {
    operand data;
    size_t parts;  /* 1 for real numbers, and 2 for complex ones. */
    size_t length; /* Of a line. */
    size_t step, line_stride, batch_stride;
} signal_lines;

/* The Fourier transform of `length` numbers of each line of x, which is cut or padded with zeros. A line of y
 * gets the first results. Where y is real, x is half of a symmetric spectrum. An item of work is a line. */
typedef struct {
    signal_lines x, y;
    operand window; /* `length` weights, or NULL. */
    operand tables; /* Of `fourier_tables_bytes`. The kernel `fourier_tables` fills them. */
    size_t length, lines_per_batch;
    bool is_inverse;
} fourier_params;
