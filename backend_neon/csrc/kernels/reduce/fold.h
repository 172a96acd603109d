/* The inner loops of float reductions, along a row or down columns. */
#pragma once
#include "kernels/reduce/reduce_params.h"
#include "vec/maths.h"

enum { ACCUMULATORS = 4 }; /* Independent totals, to hide the latency of an addition. */

INLINE float identity_of(reduction kind) {
    return kind == REDUCE_SUM       ? 0.0f
           : kind == REDUCE_PRODUCT ? 1.0f
           : kind == REDUCE_MIN     ? INFINITY
                                    : -INFINITY;
}

INLINE vf32 combine(reduction kind, vf32 a, vf32 b) {
    if (kind == REDUCE_SUM) return a + b;
    if (kind == REDUCE_PRODUCT) return a * b;
    return kind == REDUCE_MIN ? vf32_min_nan(a, b) : vf32_max_nan(a, b);
}

/* A vector, folded down to one float. */
INLINE float fold_lanes(reduction kind, vf32 total) {
    if (kind == REDUCE_SUM) return vf32_sum(total);
    for (int distinct = LANES; distinct > 1; distinct /= 2)
        total = combine(kind, vf32_zip_low(total, total), vf32_zip_high(total, total));
    float lanes[LANES];
    vf32_store(lanes, total);
    return lanes[0];
}

INLINE vf32 lane_numbers(void) {
    static const float numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vf32_load(numbers);
}

INLINE vmask is_among_first(size_t count) { return vf32_less(lane_numbers(), vf32_splat((float)(int)count)); }

/* `x` in the first `count` lanes, and `rest` in the others. */
INLINE vf32 keep_first(vf32 x, size_t count, float rest) {
    return vf32_select(is_among_first(count), x, vf32_splat(rest));
}

/* A row, folded down to one vector. */
INLINE vf32 fold_row(reduction kind, const float *x, size_t count) {
    vf32 totals[ACCUMULATORS];
    UNROLLED_FOR(i, ACCUMULATORS) totals[i] = vf32_splat(identity_of(kind));
    size_t at = 0;
    for (; at + ACCUMULATORS * LANES <= count; at += ACCUMULATORS * LANES)
        UNROLLED_FOR(i, ACCUMULATORS) totals[i] = combine(kind, totals[i], vf32_load(x + at + i * LANES));
    vf32 total = combine(kind, combine(kind, totals[0], totals[1]), combine(kind, totals[2], totals[3]));
    for (; at + LANES <= count; at += LANES) total = combine(kind, total, vf32_load(x + at));
    if (at == count) return total;
    return combine(kind, total,
                   keep_first(vf32_load_first(x + at, count - at), count - at, identity_of(kind)));
}

/* Up to one vector of columns, folded down `rows`. */
INLINE vf32 fold_column(reduction kind, const float *x, size_t stride, size_t rows, size_t cols) {
    vf32 totals[ACCUMULATORS];
    UNROLLED_FOR(i, ACCUMULATORS) totals[i] = vf32_splat(identity_of(kind));
    size_t row = 0;
    for (; row + ACCUMULATORS <= rows; row += ACCUMULATORS)
        UNROLLED_FOR(i, ACCUMULATORS) {
            totals[i] = combine(kind, totals[i], vf32_load_up_to(x + (row + i) * stride, cols));
        }
    for (; row < rows; row++) totals[0] = combine(kind, totals[0], vf32_load_up_to(x + row * stride, cols));
    return combine(kind, combine(kind, totals[0], totals[1]), combine(kind, totals[2], totals[3]));
}
