/* Winograd's F(2, 3) and F(4, 3) along one axis, at the points 0, 1, -1, then 2 and -2, and infinity.
 * `size` outputs take size + 2 inputs and as many products. Each transform works in place. */
#pragma once
#include "vec/vec.h"

enum { MAX_POINTS = 6 };

INLINE vf32 scaled_sum(float factor, vf32 x, vf32 y) { return vf32_fma(vf32_splat(factor), x, y); }

INLINE void transform_inputs(vf32 *v, size_t size) {
    const vf32 d0 = v[0], d1 = v[1], d2 = v[2], d3 = v[3];
    if (size == 2) {
        v[0] = d0 - d2, v[1] = d1 + d2, v[2] = d2 - d1, v[3] = d3 - d1;
        return;
    }
    const vf32 d4 = v[4], d5 = v[5];
    const vf32 even1 = scaled_sum(-4, d2, d4), odd1 = scaled_sum(-4, d1, d3), even2 = d4 - d2, odd2 = d3 - d1;
    v[0] = scaled_sum(4, d0 - d2, even2);
    v[1] = even1 + odd1;
    v[2] = even1 - odd1;
    v[3] = scaled_sum(2, odd2, even2);
    v[4] = scaled_sum(-2, odd2, even2);
    v[5] = scaled_sum(-4, odd2, d5 - d3);
}

INLINE void transform_weights(vf32 *v, size_t size) {
    const vf32 g0 = v[0], g1 = v[1], g2 = v[2];
    if (size == 2) {
        v[1] = (g0 + g2 + g1) * 0.5f, v[2] = (g0 + g2 - g1) * 0.5f, v[3] = g2;
        return;
    }
    const vf32 even2 = scaled_sum(4, g2, g0);
    v[0] = g0 * 0.25f;
    v[1] = (g0 + g2 + g1) * (-1.0f / 6);
    v[2] = (g0 + g2 - g1) * (-1.0f / 6);
    v[3] = scaled_sum(2, g1, even2) * (1.0f / 24);
    v[4] = scaled_sum(-2, g1, even2) * (1.0f / 24);
    v[5] = g2;
}

INLINE void transform_products(vf32 *v, size_t size) {
    const vf32 even1 = v[1] + v[2], odd1 = v[1] - v[2];
    if (size == 2) {
        v[0] += even1, v[1] = odd1 + v[3];
        return;
    }
    const vf32 even2 = v[3] + v[4], odd2 = v[3] - v[4];
    v[0] += even1 + even2;
    v[1] = scaled_sum(2, odd2, odd1);
    v[2] = scaled_sum(4, even2, even1);
    v[3] = scaled_sum(8, odd2, odd1 + v[5]);
}
