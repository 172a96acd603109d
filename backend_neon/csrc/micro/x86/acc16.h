/* The acc16 format: exact int8 for x86 without VNNI, which accumulates in 16 bits while that is safe.
 *
 * Widening both operands takes 16 instructions for 16 depths of a vector. This takes 10: it multiplies bytes
 * with vpmaddubsw, and adds four products, a *quad*, in 16 bits before it widens them. A quad is the weights
 * of one column at depths k, k + 1, k + 4 and k + 5. A factor is at most 255, so a quad cannot overflow if
 * its positive weights add up to at most 127, and its negative ones to at least -128.
 *
 * Packing takes the largest weights out of any other quad, and leaves zeros. These are the *outliers*. Each
 * step over them takes 3 instructions, and does up to two for every column, all from one *window* of 16
 * depths. Trained weights are mostly small, so they seldom need more than one step for 16 depths. */
#pragma once
#define ACC16
#include "kernels/gemm/panel_i8.h"

enum { WINDOW = 16 };

/* One step's outliers for one vector of columns. A column with fewer than two has zeros. */
typedef struct {
    int16_t picks[LANES][2]; /* Each is a weight times WINDOW, plus its place in the window. */
    int32_t tap, k;          /* Where the window starts. It ends within the tap's padded depth. */
} outliers;

/* What follows a panel's weights. Those are bytes, less their zero point, with DOT of each column in turn. */
typedef struct {
    uint32_t steps;
    outliers of_vectors[]; /* [steps][vectors] */
} outlier_list;

static size_t column_bytes(const panels *shape) {
    const size_t vector_bytes = sizeof(outlier_list) + shape->outlier_steps * sizeof(outliers);
    return dense_column_bytes(shape) + round_up(ceil_div(vector_bytes, LANES), sizeof(int32_t));
}
