/* LogSoftmax of floats along any axis: x - largest - log1p(the sum of exp(x - largest), less 1).
 * The largest terms are 1. They are counted apart, or they would round the small ones away. y may be x. */
#include "kernels/reduce/lines.h"

typedef struct {
    vf32 small, peaks;
} sums;

INLINE void add_term(sums *total, vf32 shifted) {
    const vmask is_peak = vf32_equal(shifted, vf32_zero());
    total->small += vf32_select(is_peak, vf32_zero(), vf32_exp_of_negative(shifted));
    total->peaks += vf32_select(is_peak, vf32_splat(1.0f), vf32_zero());
}

/* The quotient puts back what rounding 1 + excess lost. */
INLINE vf32 log_of(sums total) {
    const vf32 excess = total.small + (total.peaks - 1.0f), sum = excess + 1.0f;
    return vf32_log(sum) + (excess - (sum - 1.0f)) / sum;
}

INLINE void log_softmax_row(const reduce_params *p, const float *x, float *y) {
    const size_t count = p->length;
    const float largest = vf32_largest(fold_row(REDUCE_MAX, x, count));
    const size_t whole = count / LANES * LANES, left = count - whole;
    sums total = {vf32_zero(), vf32_zero()};
    for (size_t at = 0; at < whole; at += LANES) add_term(&total, vf32_load(x + at) - largest);
    if (left) add_term(&total, keep_first(vf32_load_first(x + whole, left) - largest, left, -INFINITY));
    const vf32 log = log_of((sums){vf32_splat(vf32_sum(total.small)), vf32_splat(vf32_sum(total.peaks))});
    for (size_t at = 0; at < count; at += LANES)
        vf32_store_up_to(y + at, vf32_load_up_to(x + at, count - at) - largest - log, count - at);
}

INLINE void log_softmax_columns(const reduce_params *p, const float *x, float *y, size_t stride,
                                size_t cols) {
    const size_t rows = p->length;
    const vf32 largest = fold_column(REDUCE_MAX, x, stride, rows, cols);
    sums total = {vf32_zero(), vf32_zero()};
    for (size_t at = 0; at < rows * stride; at += stride)
        add_term(&total, vf32_load_up_to(x + at, cols) - largest);
    const vf32 log = log_of(total);
    for (size_t at = 0; at < rows * stride; at += stride)
        vf32_store_up_to(y + at, vf32_load_up_to(x + at, cols) - largest - log, cols);
}

EXPORT_CONSTANT(log_softmax_block_cols, LANES);

KERNEL(log_softmax, reduce_params) {
    map_lines(run, p, begin, end, log_softmax_row, log_softmax_columns, LANES);
}
