/* The angle of a gradient. It steps by one element. */
#include <math.h>

#include "kernels/vision/per_pixel_params.h"
#include "kernels/vision/stage.h"
#include "vec/vec.h"

enum { CONVERTED = 256 }; /* The int16 gradients that are made floats at a time. */

/* atan(x) for x from 0 to 1, within 0.00002: a least-squares odd polynomial. */
INLINE vf32 small_atan(vf32 x) {
    static const float coefficients[] = {0.0204183f, -0.0841960f, 0.1794388f, -0.3301046f, 0.9998513f};
    const vf32 square = x * x;
    vf32 sum = vf32_splat(coefficients[0]);
    UNROLLED_FOR(i, 4) sum = vf32_fma(sum, square, vf32_splat(coefficients[i + 1]));
    return sum * x;
}

/* `angle` mirrored about half of `whole`, in the lanes of `where`. */
INLINE vf32 mirrored(vf32 angle, vmask where, double whole) {
    return vf32_select(where, vf32_splat((float)whole) - angle, angle);
}

/* NaN in either gradient gives NaN. */
INLINE vf32 angle_of(vf32 gx, vf32 gy) {
    const vf32 zero = vf32_zero(), across = vf32_max(gx, -gx), down = vf32_max(gy, -gy);
    const vmask is_steep = vf32_less(across, down);
    const vf32 slope = vf32_select(is_steep, across, down) / vf32_select(is_steep, down, across);
    /* Two zeros or two infinities have no quotient. */
    const vf32 diagonal = vf32_select(vf32_equal(across, zero), zero, vf32_splat(1.0f));
    vf32 angle = small_atan(vf32_select(vf32_equal(across, down), diagonal, slope));
    angle = mirrored(angle, is_steep, M_PI / 2);
    angle = mirrored(angle, vf32_less(gx, zero), M_PI);
    return mirrored(angle, vf32_less(gy, zero), 2 * M_PI);
}

/* A load may wait for the store before it, if their addresses end alike. So several vectors go together. */
static void phase_of_floats(const float *gx, const float *gy, float *out, size_t count) {
    size_t i = 0;
    for (; i + 4 * LANES <= count; i += 4 * LANES) {
        vf32 angles[4];
        UNROLLED_FOR(j, 4) angles[j] = angle_of(vf32_load(gx + i + j * LANES), vf32_load(gy + i + j * LANES));
        UNROLLED_FOR(j, 4) vf32_store(out + i + j * LANES, angles[j]);
    }
    for (; i < count; i += LANES) {
        const size_t left = count - i;
        vf32_store_up_to(out + i, angle_of(vf32_load_up_to(gx + i, left), vf32_load_up_to(gy + i, left)),
                         left);
    }
}

static void phase_of_int16(const int16_t *gx, const int16_t *gy, float *out, size_t count) {
    _Alignas(64) float across[CONVERTED], down[CONVERTED];
    for (size_t first = 0; first < count; first += CONVERTED) {
        const size_t some = min_size(CONVERTED, count - first);
        for (size_t i = 0; i < some; i++) across[i] = gx[first + i], down[i] = gy[first + i];
        phase_of_floats(across, down, out + first, some);
    }
}

STAGE(phase, magnitude_params) {
    for (size_t y = 0; y < t.rows; y++) {
        const void *gx = in_row(t, 0, y), *gy = in_row(t, 1, y);
        if (p->type == ITEM_INT16) phase_of_int16(gx, gy, out_row(t, y), t.columns);
        if (p->type == ITEM_FLOAT32) phase_of_floats(gx, gy, out_row(t, y), t.columns);
    }
}
