/* From run-time matrices or boxes to the inverses that warps take, as core's `InverseMatrices` defines them.
 * Grid: their count. X is how they are stored, with `ulong` for the bits of float64. */
#include "common.h"

#pragma OPENCL FP_CONTRACT OFF

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
INLINE real from_float64(ulong bits) { return as_double(bits); }
#else
typedef float real;
INLINE real from_float64(ulong bits) {
    const ulong leading_one = 1UL << 52;
    const float size = ldexp((float)(bits % leading_one + leading_one), (int)(bits >> 52 & 0x7ff) - 1075);
    return bits >> 63 ? -size : size; /* NaN becomes infinite, which is as unusable. */
}
#endif

#define READ_NUMBERS(numbers, length)                                                                        \
    const int nth = get_global_id(0);                                                                        \
    if (nth >= count) return;                                                                                \
    real numbers[length];                                                                                    \
    UNROLLED_FOR(k, length) {                                                                                \
        global const X *at = x + x_first + nth * length + k;                                                 \
        numbers[k] = sizeof(X) == 8 ? from_float64(load(X, at)) : load(X, at);                               \
    }

INLINE void store_affine(const real inverse[6], int height, int width, global long *y) {
    bool is_usable = true;
    UNROLLED_FOR(axis, 2) {
        const real *row = inverse + 3 * axis;
        is_usable &= fabs(row[0]) * width + fabs(row[1]) * height + fabs(row[2]) < FARTHEST;
    }
    UNROLLED_FOR(k, 6)
        y[k] = is_usable ? (long)rint(ldexp(inverse[k], MATRIX_BITS)) : k % 3 == 2 ? LONG_MIN : 0;
}

kernel void invert_affine(INPUT(X, x), TENSOR(long, y), int count, int height, int width) {
    READ_NUMBERS(m, 6);
    const real a = m[0], b = m[1], c = m[2], d = m[3], e = m[4], f = m[5];
    real inverse[6] = {e, -b, b * f - c * e, -d, a, c * d - a * f};
    UNROLLED_FOR(k, 6) inverse[k] /= a * e - b * d;
    store_affine(inverse, height, width, y + y_first + 6 * nth);
}

kernel void invert_boxes(INPUT(X, x), TENSOR(long, y), int count, int height, int width) {
    READ_NUMBERS(box, 4);
    const real across = (box[2] - box[0]) / width, down = (box[3] - box[1]) / height;
    const real inverse[6] = {across, 0, box[0] + (across - 1) / 2, 0, down, box[1] + (down - 1) / 2};
    store_affine(inverse, height, width, y + y_first + 6 * nth);
}

kernel void invert_perspective(INPUT(X, x), TENSOR(float, y), int count) {
    READ_NUMBERS(m, 9);
    const real a = m[0], b = m[1], c = m[2], d = m[3], e = m[4], f = m[5], g = m[6], h = m[7], i = m[8];
    const real adjugate[9] = {e * i - f * h, c * h - b * i, b * f - c * e, f * g - d * i, a * i - c * g,
                              c * d - a * f, d * h - e * g, b * g - a * h, a * e - b * d};
    const real determinant = a * adjugate[0] + b * adjugate[3] + c * adjugate[6];
    float inverse[9];
    bool is_usable = true;
    UNROLLED_FOR(k, 9) is_usable &= isfinite(inverse[k] = adjugate[k] / determinant);
    is_usable &= inverse[6] != 0 || inverse[7] != 0 || inverse[8] != 0;
    UNROLLED_FOR(k, 9) y[y_first + 9 * nth + k] = is_usable ? inverse[k] : 0;
}
