#include "kernels/reduce/softmax.h"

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
