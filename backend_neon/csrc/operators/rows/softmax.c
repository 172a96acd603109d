/* Softmax in three passes: the maximum, the exponentials with their sum, and the scale. y may be x. */
#include "fold.h"

INLINE void softmax_row(const float *x, float *y, size_t count) {
    const vf32 largest = vf32_splat(vf32_largest(fold_row(REDUCE_MAX, x, count)));
    const size_t whole = count / LANES * LANES, left = count - whole;
    vf32 sum = vf32_zero(), tail = vf32_zero();
    size_t at = 0;
    for (; at + CHAINS * LANES <= count; at += CHAINS * LANES) {
        vf32 e[CHAINS];
        UNROLLED_FOR(i, CHAINS) e[i] = vf32_exp_of_negative(vf32_load(x + at + i * LANES) - largest);
        UNROLLED_FOR(i, CHAINS) vf32_store(y + at + i * LANES, e[i]);
        sum += (e[0] + e[1]) + (e[2] + e[3]);
    }
    for (; at < whole; at += LANES) {
        const vf32 e = vf32_exp_of_negative(vf32_load(x + at) - largest);
        vf32_store(y + at, e);
        sum += e;
    }
    if (left)
        tail = vf32_exp_of_negative(keep_first(vf32_load_first(x + at, left) - largest, left, -INFINITY));
    const float scale = 1.0f / vf32_sum(sum + tail);
    for (at = 0; at < whole; at += LANES) vf32_store(y + at, vf32_load(y + at) * scale);
    if (left) vf32_store_first(y + at, tail * scale, left);
}

INLINE void softmax_columns(const float *x, float *y, size_t stride, size_t rows, size_t cols) {
    const vf32 largest = fold_column(REDUCE_MAX, x, stride, rows, cols);
    vf32 sum = vf32_zero();
    for (size_t at = 0; at < rows * stride; at += stride) {
        const vf32 e = vf32_exp_of_negative(vf32_load_up_to(x + at, cols) - largest);
        vf32_store_up_to(y + at, e, cols);
        sum += e;
    }
    const vf32 scale = 1.0f / sum;
    for (size_t at = 0; at < rows * stride; at += stride)
        vf32_store_up_to(y + at, vf32_load_up_to(y + at, cols) * scale, cols);
}

/* An item of work is up to one vector of neighbouring lines. */
KERNEL(softmax, lines_params) {
    const float *x = address_of(run, p->x);
    float *y = address_of(run, p->y);
    const size_t across = ceil_div(p->inner, LANES), length = p->length, inner = p->inner;
    for (size_t item = begin; item < end; item++) {
        if (inner == 1) {
            softmax_row(x + item * length, y + item * length, length);
            continue;
        }
        const size_t col = item % across * LANES, start = item / across * length * inner + col;
        softmax_columns(x + start, y + start, inner, length, inner - col);
    }
}

EXPORT_CONSTANT(softmax_block_cols, LANES);
