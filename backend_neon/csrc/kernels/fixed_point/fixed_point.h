/* TFLite's fixed-point arithmetic. Right shifts of negative numbers round down. */
#pragma once
#include "kernel.h"
#include "kernels/fixed_point/fixed_point_params.h"

INLINE int32_t clamped(int64_t x, int32_t low, int32_t high) {
    return (int32_t)(x < low ? low : x > high ? high : x);
}

INLINE int16_t saturated_16(int64_t x) { return (int16_t)clamped(x, INT16_MIN, INT16_MAX); }
INLINE int8_t saturated_8(int64_t x) { return (int8_t)clamped(x, INT8_MIN, INT8_MAX); }

/* Halves go away from zero. */
INLINE int64_t shifted_right(int64_t x, int32_t bits) {
    return bits ? (x + ((int64_t)1 << (bits - 1)) - (x < 0)) >> bits : x;
}

/* As `FixedPoint.times`. */
INLINE int64_t times(int32_t x, fixed_point ratio) {
    if (ratio.shift > 0) x = clamped(x * ((int64_t)1 << ratio.shift), INT32_MIN, INT32_MAX);
    const int64_t high = ((int64_t)x * ratio.multiplier + (1 << 30)) >> 31;
    return shifted_right(high, ratio.shift < 0 ? -ratio.shift : 0);
}
