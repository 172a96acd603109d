/* Softmax in three passes: the maximum, the exponentials with their sum, and the scale. y may be x. */
#pragma once
#include "kernels/reduce/fold.h"

/* y = exp(x - largest) for `count` vectors that are `stride` floats apart. Returns their sum. */
INLINE vf32 exponentiate_vectors(const float *x, float *y, size_t stride, size_t count, vf32 largest) {
    vf32 sum = vf32_zero();
    for (; count >= ACCUMULATORS;
         count -= ACCUMULATORS, x += ACCUMULATORS * stride, y += ACCUMULATORS * stride) {
        vf32 e[ACCUMULATORS];
        UNROLLED_FOR(i, ACCUMULATORS) e[i] = vf32_exp_of_negative(vf32_load(x + i * stride) - largest);
        UNROLLED_FOR(i, ACCUMULATORS) vf32_store(y + i * stride, e[i]);
        sum += (e[0] + e[1]) + (e[2] + e[3]);
    }
    for (; count; count--, x += stride, y += stride) {
        const vf32 e = vf32_exp_of_negative(vf32_load(x) - largest);
        vf32_store(y, e);
        sum += e;
    }
    return sum;
}

INLINE void softmax_row(const float *x, float *y, size_t count) {
    const vf32 largest = vf32_splat(vf32_largest(fold_row(REDUCE_MAX, x, count)));
    const size_t whole = count / LANES * LANES, left = count - whole;
    vf32 tail = vf32_zero();
    if (left)
        tail = vf32_exp_of_negative(keep_first(vf32_load_first(x + whole, left) - largest, left, -INFINITY));
    const float scale = 1.0f / vf32_sum(exponentiate_vectors(x, y, LANES, count / LANES, largest) + tail);
    for (size_t at = 0; at < whole; at += LANES) vf32_store(y + at, vf32_load(y + at) * scale);
    if (left) vf32_store_first(y + whole, tail * scale, left);
}
