/* The warps and `remap`, as core's `Warp` defines them. Grid: a result's width, and the rows of all results.
 * A and B are how the float operands are stored. */
#include "vision/pixels.h"

#define NOWHERE INT_MIN

typedef struct {
    int is_nearest, fraction_bits;
    float outside; /* The border's value. */
} Sampling;

/* Along one axis: the pixel at or before a position, and the way from there to the next. */
typedef struct {
    int pixel, fraction;
} Position;

INLINE float blend(float a, float b, float weight) { return a == b ? a : a + (b - a) * weight; }

INLINE void sample(global const X *x, Image in, Sampling how, Position across, Position down, global Y *y) {
    const bool is_nowhere = across.pixel == NOWHERE || down.pixel == NOWHERE;
    int rows[2], columns[2];
    UNROLLED_FOR(k, 2) {
        rows[k] = is_nowhere ? -1 : repeated((long)down.pixel + k, in.height, in.border);
        columns[k] = is_nowhere ? -1 : repeated((long)across.pixel + k, in.width, in.border);
    }
#define TAP(j, i) (rows[j] < 0 || columns[i] < 0 ? (Y)how.outside : (Y)AT(rows[j], columns[i]))
    const uint one = 1 << how.fraction_bits;
    EACH_CHANNEL(channel) {
        if (how.is_nearest) {
            y[channel] = TAP(0, 0);
        } else if (sizeof(Y) == 1) {
            const uint right = across.fraction, left = one - right;
            const uint upper = TAP(0, 0) * left + TAP(0, 1) * right,
                       lower = TAP(1, 0) * left + TAP(1, 1) * right;
            const uint sum = upper * (one - down.fraction) + lower * down.fraction;
            y[channel] = (sum + one * one / 2) >> 2 * how.fraction_bits;
        } else {
            const float right = ldexp((float)across.fraction, -how.fraction_bits);
            const float upper = blend(TAP(0, 0), TAP(0, 1), right),
                        lower = blend(TAP(1, 0), TAP(1, 1), right);
            y[channel] = rounded(blend(upper, lower, ldexp((float)down.fraction, -how.fraction_bits)));
        }
    }
}

INLINE Position affine_position(global const long *coefficients, ulong column, ulong row, Sampling how) {
    const int shift = MATRIX_BITS - how.fraction_bits;
    const ulong half_pixel = (ulong)how.is_nearest << (MATRIX_BITS - 1);
    const long along = coefficients[0] * column, down = coefficients[1] * row + coefficients[2] + half_pixel;
    const long position = (along >> shift) + (down >> shift);
    return (Position){position >> how.fraction_bits, position & ((1 << how.fraction_bits) - 1)};
}

kernel void warp_affine(INPUT(X, x), const Image in, TENSOR(Y, y), int width, const Sampling how, int height,
                        INPUT(long, inverse)) {
    BEGIN_PIXEL();
    inverse += inverse_first + row / height * 6;
    sample(x, in, how, affine_position(inverse, column, row % height, how),
           affine_position(inverse + 3, column, row % height, how), y);
}

INLINE Position float_position(float position, Sampling how) {
    if (!isfinite(position)) return (Position){NOWHERE, 0};
    const float near = clamp(position, -(float)FARTHEST, (float)FARTHEST);
    const float pixel = how.is_nearest ? rint(near) : floor(near);
    return (Position){pixel, rint((near - pixel) * (1 << how.fraction_bits))};
}

kernel void warp_perspective(INPUT(X, x), const Image in, TENSOR(Y, y), int width, const Sampling how,
                             int height, INPUT(A, inverse)) {
    BEGIN_PIXEL();
    inverse += inverse_first + row / height * 9;
    float sums[3];
    UNROLLED_FOR(k, 3) {
        global const A *m = inverse + 3 * k;
        sums[k] = load(A, m) * column + (load(A, m + 1) * (row % height) + load(A, m + 2));
    }
    sample(x, in, how, float_position(sums[0] / sums[2], how), float_position(sums[1] / sums[2], how), y);
}

kernel void remap(INPUT(X, x), const Image in, TENSOR(Y, y), int width, const Sampling how, INPUT(A, across),
                  INPUT(B, down)) {
    BEGIN_PIXEL();
    const int at = row * width + column;
    sample(x, in, how, float_position(load(A, across + across_first + at), how),
           float_position(load(B, down + down_first + at), how), y);
}
