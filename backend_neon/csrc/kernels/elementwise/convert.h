/* Conversions between tensors of any type and the two working types, float32 and int64. They are plain loops,
 * which the compiler turns into each instruction set's widening and narrowing moves.
 *
 * Integers wrap. Floats become integers by rounding towards zero; NaN, and anything beyond int64, gives its
 * lowest value. Anything but zero is true. */
#pragma once
#include "kernel.h"
#include "kernels/elementwise/typed_params.h"

typedef union {
    float x;
    uint32_t bits;
} float_bits;

INLINE float float_from_bits(uint32_t bits) { return (float_bits){.bits = bits}.x; }
INLINE uint32_t bits_of(float x) { return (float_bits){.x = x}.bits; }

/* By masks, because a compiler will not vectorise a branch around a float operation. */
INLINE uint32_t choose(bool which, uint32_t yes, uint32_t no) {
    const uint32_t mask = -(uint32_t)which;
    return (yes & mask) | (no & ~mask);
}

INLINE float from_fp16(uint32_t bits) {
    const uint32_t size = bits & 0x7fff, normal = (size << 13) + (choose(size >= 0x7c00, 224, 112) << 23);
    const uint32_t subnormal = bits_of((float)(int32_t)size * 0x1p-24f);
    return float_from_bits((bits & 0x8000) << 16 | choose(size < 0x400, subnormal, normal));
}

/* Rounds to nearest, ties to even. Adding 0.5 leaves a subnormal fp16's digits in a float's lowest bits. */
INLINE uint16_t to_fp16(float x) {
    const uint32_t size = bits_of(x) & 0x7fffffff;
    const uint32_t subnormal = bits_of(float_from_bits(size) + 0.5f) - bits_of(0.5f);
    const uint32_t normal = (size - (112u << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    const uint32_t finite = choose(size < bits_of(0x1p-14f), subnormal, normal);
    const uint32_t beyond = choose(size > 0x7f800000, 0x7e00, 0x7c00);
    return (uint16_t)((bits_of(x) >> 16 & 0x8000) | choose(size < bits_of(0x1p16f), finite, beyond));
}

INLINE int64_t truncated(double x) { return __builtin_fabs(x) < 0x1p63 ? (int64_t)x : INT64_MIN; }

/* Enough of `truncated` for its lowest byte. Floats beyond int32 are multiples of 256. */
INLINE int32_t truncated_for_byte(float x) {
    return (int32_t)float_from_bits(choose((bits_of(x) & 0x7fffffff) < bits_of(0x1p31f), bits_of(x), 0));
}

/* One case of a switch: each item `x` of `from` gives `result` in `to`. */
#define CONVERT(type_name, from_type, to_type, result)                                                       \
    case type_name:                                                                                          \
        for (size_t i = 0; i < count; i++) {                                                                 \
            const from_type x = ((const from_type *)from)[i];                                                \
            ((to_type *)to)[i] = (to_type)(result);                                                          \
        }                                                                                                    \
        break

#define CONVERT_INTEGERS(to_type)                                                                            \
    CONVERT(ITEM_BOOL, uint8_t, to_type, x != 0);                                                            \
    CONVERT(ITEM_INT8, int8_t, to_type, x);                                                                  \
    CONVERT(ITEM_UINT8, uint8_t, to_type, x);                                                                \
    CONVERT(ITEM_INT16, int16_t, to_type, x);                                                                \
    CONVERT(ITEM_UINT16, uint16_t, to_type, x);                                                              \
    CONVERT(ITEM_INT32, int32_t, to_type, x);                                                                \
    CONVERT(ITEM_UINT32, uint32_t, to_type, x);                                                              \
    CONVERT(ITEM_INT64, int64_t, to_type, x)

/* typed.py refuses the conversions that these four leave out. */
NOINLINE void load_floats(item_type type, const void *restrict from, float *restrict to, size_t count) {
    switch (type) {
        CONVERT_INTEGERS(float);
        CONVERT(ITEM_FLOAT16, uint16_t, float, from_fp16(x));
        CONVERT(ITEM_FLOAT32, float, float, x);
        CONVERT(ITEM_FLOAT64, double, float, x);
    }
}

NOINLINE void store_floats(item_type type, const float *restrict from, void *restrict to, size_t count) {
    switch (type) {
        CONVERT(ITEM_BOOL, float, uint8_t, x != 0);
        CONVERT(ITEM_UINT8, float, uint8_t, truncated_for_byte(x));
        CONVERT(ITEM_FLOAT16, float, uint16_t, to_fp16(x));
        CONVERT(ITEM_FLOAT32, float, float, x);
        CONVERT(ITEM_FLOAT64, float, double, x);
    default:
        break;
    }
}

NOINLINE void load_ints(item_type type, const void *restrict from, int64_t *restrict to, size_t count) {
    switch (type) {
        CONVERT_INTEGERS(int64_t);
        CONVERT(ITEM_FLOAT32, float, int64_t, truncated(x));
        CONVERT(ITEM_FLOAT64, double, int64_t, truncated(x));
    default:
        break;
    }
}

NOINLINE void store_ints(item_type type, const int64_t *restrict from, void *restrict to, size_t count) {
    switch (type) {
        CONVERT(ITEM_BOOL, int64_t, uint8_t, x != 0);
    case ITEM_INT8:
        CONVERT(ITEM_UINT8, int64_t, uint8_t, x);
    case ITEM_INT16:
        CONVERT(ITEM_UINT16, int64_t, uint16_t, x);
    case ITEM_INT32:
        CONVERT(ITEM_UINT32, int64_t, uint32_t, x);
        CONVERT(ITEM_INT64, int64_t, int64_t, x);
        CONVERT(ITEM_FLOAT32, int64_t, float, x);
        CONVERT(ITEM_FLOAT64, int64_t, double, x);
    default:
        break;
    }
}
