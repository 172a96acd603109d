/* Running sums of floats, which are added in order. */
#include "kernels/reduce/lines.h"

enum { BLOCK_COLS = 256 }; /* So that memory is read in runs, however far apart the rows are. */

INLINE void sum_row(const reduce_params *p, const float *x, float *y) {
    float total = 0.0f;
    for (size_t i = 0; i < p->length; i++) {
        const size_t at = p->reverse ? p->length - 1 - i : i;
        const float before = total;
        total += x[at];
        y[at] = p->exclusive ? before : total;
    }
}

INLINE void sum_columns(const reduce_params *p, const float *x, float *y, size_t stride, size_t cols) {
    vf32 totals[BLOCK_COLS / LANES];
    for (size_t col = 0; col < cols; col += LANES) totals[col / LANES] = vf32_zero();
    for (size_t i = 0; i < p->length; i++)
        for (size_t col = 0; col < cols; col += LANES) {
            const size_t at = (p->reverse ? p->length - 1 - i : i) * stride + col;
            const vf32 before = totals[col / LANES], total = before + vf32_load_up_to(x + at, cols - col);
            vf32_store_up_to(y + at, p->exclusive ? before : total, cols - col);
            totals[col / LANES] = total;
        }
}

EXPORT_CONSTANT(running_sum_f32_block_cols, BLOCK_COLS);

KERNEL(running_sum_f32, reduce_params) {
    const reduce_params copy = *p; /* The compiler need not read a copy again after each store. */
    map_lines(run, &copy, begin, end, sum_row, sum_columns, BLOCK_COLS);
}
