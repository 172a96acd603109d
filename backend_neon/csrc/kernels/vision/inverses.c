/* From run-time matrices or boxes to the inverses that warps take. `InverseMatrices`, in core, defines them.
 */
#include <math.h>

#include "kernels/vision/sampler.h"

INLINE void read_numbers(const inverse_params *p, image_tile t, size_t nth, size_t count, double *numbers) {
    for (size_t i = 0, at = nth * count; i < count; i++, at++)
        numbers[i] = p->is_float64 ? ((const double *)t.in[0])[at] : ((const float *)t.in[0])[at];
}

static void store_affine(const inverse_params *p, const double inverse[2][3], int64_t stored[2][3]) {
    bool is_usable = true;
    for (size_t axis = 0; axis < 2; axis++) {
        const double *row = inverse[axis];
        is_usable &=
            fabs(row[0]) * (double)p->size[1] + fabs(row[1]) * (double)p->size[0] + fabs(row[2]) < FARTHEST;
    }
    for (size_t axis = 0; axis < 2; axis++)
        for (size_t k = 0; k < 3; k++) {
            const double number = is_usable ? inverse[axis][k] : k == 2 ? NOWHERE : 0;
            stored[axis][k] = (int64_t)rint(number * (double)(INT64_C(1) << MATRIX_BITS));
        }
}

STAGE(invert_affine, inverse_params) {
    for (size_t nth = 0; nth < p->count; nth++) {
        double m[6];
        read_numbers(p, t, nth, 6, m);
        const double a = m[0], b = m[1], c = m[2], d = m[3], e = m[4], f = m[5], determinant = a * e - b * d;
        const double inverse[2][3] = {{e / determinant, -b / determinant, (b * f - c * e) / determinant},
                                      {-d / determinant, a / determinant, (c * d - a * f) / determinant}};
        store_affine(p, inverse, ((int64_t(*)[2][3])t.out[0])[nth]);
    }
}

STAGE(invert_boxes, inverse_params) {
    for (size_t nth = 0; nth < p->count; nth++) {
        double box[4];
        read_numbers(p, t, nth, 4, box);
        const double across = (box[2] - box[0]) / (double)p->size[1],
                     down = (box[3] - box[1]) / (double)p->size[0];
        const double inverse[2][3] = {{across, 0, box[0] + (across - 1) / 2},
                                      {0, down, box[1] + (down - 1) / 2}};
        store_affine(p, inverse, ((int64_t(*)[2][3])t.out[0])[nth]);
    }
}

STAGE(invert_perspective, inverse_params) {
    for (size_t nth = 0; nth < p->count; nth++) {
        double m[9];
        read_numbers(p, t, nth, 9, m);
        const double a = m[0], b = m[1], c = m[2], d = m[3], e = m[4], f = m[5], g = m[6], h = m[7], i = m[8];
        const double adjugate[9] = {e * i - f * h, c * h - b * i, b * f - c * e, f * g - d * i, a * i - c * g,
                                    c * d - a * f, d * h - e * g, b * g - a * h, a * e - b * d};
        const double determinant = a * adjugate[0] + b * adjugate[3] + c * adjugate[6];
        float *inverse = (float *)t.out[0] + 9 * nth;
        bool is_finite = true;
        for (size_t k = 0; k < 9; k++)
            is_finite &= isfinite(inverse[k] = (float)(adjugate[k] / determinant)) != 0;
        if (!is_finite || !(inverse[6] || inverse[7] || inverse[8])) memset(inverse, 0, 9 * sizeof *inverse);
    }
}
