/* The minimum, the maximum and the median under a `footprint`, which has a byte for each tap. */
#include "vision/stencil.h"

#define EACH_MARKED_TAP(j, i) EACH_TAP(j, i) if (footprint[j * s.width + i])

/* Keys are unsigned numbers in the order of the values. */
#if IS_FLOAT
#define LEAST (-INFINITY)
#define GREATEST INFINITY
INLINE uint4 key_of(float4 x) { return as_uint4(x) ^ (as_uint4(as_int4(x) >> 31) | 0x80000000u); }
INLINE float4 value_of(uint4 key) { return as_float4(key ^ (~as_uint4(as_int4(key) >> 31) | 0x80000000u)); }
#else
#define LEAST 0
#define GREATEST (VALUE)(-1)
INLINE uint4 key_of(VALUE4 x) { return convert_uint4(x); }
INLINE VALUE4 value_of(uint4 key) { return JOIN(convert_, VALUE4)(key); }
#endif

INLINE VALUE4 lesser(VALUE4 a, VALUE4 b) { return minimum(a, b); }
INLINE VALUE4 greater(VALUE4 a, VALUE4 b) { return maximum(a, b); }
INLINE VALUE4 middle(VALUE4 a, VALUE4 b, VALUE4 c) { return greater(lesser(a, b), lesser(greater(a, b), c)); }

kernel void erode(INPUT(X, x), TENSOR(Y, y), const Stencil s, global const uchar *footprint) {
    if (step_x() >= s.row_elements) return;
    VALUE4 lowest = GREATEST;
    EACH_MARKED_TAP(j, i) lowest = lesser(lowest, taps(x + x_first, s, j, i));
    store_step(y + y_first, s, lowest);
}

kernel void dilate(INPUT(X, x), TENSOR(Y, y), const Stencil s, global const uchar *footprint) {
    if (step_x() >= s.row_elements) return;
    VALUE4 highest = LEAST;
    EACH_MARKED_TAP(j, i) highest = greater(highest, taps(x + x_first, s, j, i));
    store_step(y + y_first, s, highest);
}

/* The median of three candidates: the greatest of the rows' minima, the median of their medians, and the least
 * of their maxima. */
kernel void median_3x3(INPUT(X, x), TENSOR(Y, y), const Stencil s) {
    if (step_x() >= s.row_elements) return;
    VALUE4 low = LEAST, high = GREATEST, medians[3];
    for (int j = 0; j < 3; j++) {
        const VALUE4 a = taps(x + x_first, s, j, 0), b = taps(x + x_first, s, j, 1), c = taps(x + x_first, s, j, 2);
        low = greater(low, lesser(lesser(a, b), c));
        medians[j] = middle(a, b, c);
        high = lesser(high, greater(greater(a, b), c));
    }
    store_step(y + y_first, s, middle(low, middle(medians[0], medians[1], medians[2]), high));
}

/* Finds the median a bit at a time, which needs no room to sort in. */
kernel void median(INPUT(X, x), TENSOR(Y, y), const Stencil s, global const uchar *footprint, int rank) {
    if (step_x() >= s.row_elements) return;
    uint4 key = 0;
    VALUE4 least = GREATEST;
    for (uint bit = 1u << (8 * sizeof(VALUE) - 1); bit; bit >>= 1) {
        int4 below = 0;
        EACH_MARKED_TAP(j, i) {
            const VALUE4 values = taps(x + x_first, s, j, i);
            below -= key_of(values) < (key | bit); /* True is -1. */
            least = lesser(least, values);
        }
        key |= as_uint4(below <= rank) & bit;
    }
    store_step(y + y_first, s, greater(least, value_of(key))); /* `least` passes NaN on. */
}
