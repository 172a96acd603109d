/* The weighted sum of two images, in float32. It steps by one element. The compiler vectorises the rarer
 * types. The result may lie on an input. */
#include "kernels/vision/add_weighted_params.h"
#include "kernels/vision/stage.h"
#include "vec/byte_floats.h"

/* From 2^23 to 2^24, floats are the whole numbers, and their bits count up with them. So adding this rounds
 * half to even, and the rest is done in integers, which need no branch. */
#define SHIFTED_ZERO 0x1.8p23f

INLINE int32_t rounded_within(float x, int32_t low, int32_t high) {
    const union {
        float number;
        int32_t bits;
    } zero = {SHIFTED_ZERO}, shifted = {x + zero.number};
    const int32_t raised = shifted.bits > zero.bits + low ? shifted.bits : zero.bits + low;
    return (raised < zero.bits + high ? raised : zero.bits + high) - zero.bits;
}

#define DEFINE_ADD_WEIGHTED(T, OTHER, result)                                                                \
    static void add_##T##_##OTHER(const T *a, const OTHER *b, const float *weights, T *out, size_t count) {  \
        const float alpha = weights[0], beta = weights[1], offset = weights[2];                              \
        for (size_t i = 0; i < count; i++) {                                                                 \
            const float sum = (float)a[i] * alpha + (float)b[i] * beta + offset;                             \
            out[i] = (T)(result);                                                                            \
        }                                                                                                    \
    }
DEFINE_ADD_WEIGHTED(uint8_t, uint8_t, rounded_within(sum, 0, UINT8_MAX))
DEFINE_ADD_WEIGHTED(uint16_t, uint8_t, rounded_within(sum, 0, UINT16_MAX))
DEFINE_ADD_WEIGHTED(uint16_t, uint16_t, rounded_within(sum, 0, UINT16_MAX))
DEFINE_ADD_WEIGHTED(int16_t, uint8_t, rounded_within(sum, INT16_MIN, INT16_MAX))
DEFINE_ADD_WEIGHTED(int16_t, int16_t, rounded_within(sum, INT16_MIN, INT16_MAX))
DEFINE_ADD_WEIGHTED(float, uint8_t, sum)
DEFINE_ADD_WEIGHTED(float, float, sum)

static void add_bytes(const uint8_t *a, const uint8_t *b, const float *weights, uint8_t *out, size_t count) {
    const float alpha = weights[0], beta = weights[1], offset = weights[2];
    const floats zero = floats_splat(SHIFTED_ZERO);
    size_t x = 0;
    for (; x + PIXELS <= count; x += PIXELS) {
        sum32 rounded;
        UNROLLED_FOR(q, 4) {
            const size_t at = x + q * QUARTER;
            const floats sum = floats_load_bytes(a + at) * alpha + floats_load_bytes(b + at) * beta + offset;
            const vi32 bits = (vi32)(sum + zero);
            rounded.quarter[q] =
                (bits & ~(bits >> 31)) - (vi32)zero; /* A negative float's bits would wrap. */
        }
        vu8_store(out + x, vu8_narrow(rounded));
    }
    add_uint8_t_uint8_t(a + x, b + x, weights, out + x, count - x);
}

static void add_bytes_to_floats(const float *a, const uint8_t *b, const float *weights, float *out,
                                size_t count) {
    const float alpha = weights[0], beta = weights[1], offset = weights[2];
    size_t x = 0;
    for (; x + PIXELS <= count; x += PIXELS) {
        floats sums[4];
        UNROLLED_FOR(q, 4) {
            const size_t at = x + q * QUARTER;
            sums[q] = (floats)vu8_load(a + at) * alpha + floats_load_bytes(b + at) * beta + offset;
        }
        UNROLLED_FOR(q, 4) vu8_store(out + x + q * QUARTER, (vu8)sums[q]);
    }
    add_float_uint8_t(a + x, b + x, weights, out + x, count - x);
}

STAGE(add_weighted, add_weighted_params) {
    const float *weights = in_row(t, 2, 0);
    for (size_t y = 0; y < t.rows; y++) {
        const void *a = in_row(t, 0, y), *b = in_row(t, 1, y);
        void *out = out_row(t, y);
        if (p->other_type == ITEM_UINT8) {
            if (p->type == ITEM_UINT8) add_bytes(a, b, weights, out, t.columns);
            if (p->type == ITEM_UINT16) add_uint16_t_uint8_t(a, b, weights, out, t.columns);
            if (p->type == ITEM_INT16) add_int16_t_uint8_t(a, b, weights, out, t.columns);
            if (p->type == ITEM_FLOAT32) add_bytes_to_floats(a, b, weights, out, t.columns);
        }
        if (p->other_type == ITEM_UINT16) add_uint16_t_uint16_t(a, b, weights, out, t.columns);
        if (p->other_type == ITEM_INT16) add_int16_t_int16_t(a, b, weights, out, t.columns);
        if (p->other_type == ITEM_FLOAT32) add_float_float(a, b, weights, out, t.columns);
    }
}
