/* Pointwise image operators, of which FORMULA names one. Grid: count. */
#pragma OPENCL FP_CONTRACT OFF
#include "common.h"

#define saturated JOIN(JOIN(convert_, Y), _sat)

INLINE ulong rounded_root(ulong square) {
    if (!square) return 0;
    ulong root = sqrt((float)square) + 1;
    root = (root + square / root) / 2; /* Newton's step wins back what float32 lost, and never falls short. */
    while (root * root > square) root--;
    return root + (root * root + root < square);
}

/* From 0 to 2 pi. Adding 0 turns -0.0 into 0.0. */
INLINE float angle_of(float gx, float gy) {
    const float angle = atan2(gy + 0.0f, gx + 0.0f);
    return angle < 0 ? angle + 2 * M_PI_F : angle;
}

#define ABS_DIFF saturated(abs_diff(a[at], b[at]))
#define MAGNITUDE saturated(rounded_root((ulong)((long)a[at] * a[at]) + (ulong)((long)b[at] * b[at])))
#define FLOAT_MAGNITUDE sqrt(a[at] * a[at] + b[at] * b[at])
#define THRESHOLD a[at] > level ? above : below
#define LOOKUP b[a[at]]
#define PHASE angle_of(a[at], b[at])
#define FLOAT_ADD_WEIGHTED a[at] * weights[0] + b[at] * weights[1] + weights[2]
#define ADD_WEIGHTED saturated(rint(FLOAT_ADD_WEIGHTED))

kernel void per_pixel(INPUT(A, a), INPUT(B, b), INPUT(float, weights), TENSOR(Y, y), int count, int above,
                      int below, A level) {
    const int at = get_global_id(0);
    if (at >= count) return;
    a += a_first, b += b_first, weights += weights_first;
    y[y_first + at] = FORMULA;
}
