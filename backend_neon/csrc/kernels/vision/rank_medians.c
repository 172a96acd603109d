/* The median under any footprint of three pixels or more, in three ways for ever larger ones. Of an even
 * count, it is the upper one. */
#include <math.h>

#include "kernels/vision/rank.h"

INLINE size_t vector_for_each_tap(const median_params *p, UNUSED size_t columns) {
    return p->all.count * PIXELS;
}
STAGE_SCRATCH(median_by_selection, vector_for_each_tap)
STAGE_SCRATCH(median_by_bits, vector_for_each_tap)

/* Forgetful selection. Of over half the values, the minimum and the maximum cannot be the median, so both go
 * and the next value comes in, until one is left. An even count ends with a value that exceeds all others. */
INLINE vu8 select_median(vu8 *values, size_t count, item_type type) {
    const vu8 greatest = type == ITEM_FLOAT32 ? (vu8)floats_splat(INFINITY) : vu8_splat(255);
    for (size_t size = count / 2 + 1, next = size; size > 1; size--, next++) {
        vu8 low = next < count ? values[next] : greatest, high = values[size - 1];
        order(&low, &high, type);
        for (size_t i = 0; i + 1 < size; i++) order(&low, &values[i], type), order(&values[i], &high, type);
    }
    return values[0];
}

/* Builds the median from its highest bit down: a bit is set if at most half of the values are below the
 * result with that bit. Keys are signed integers in the order of the values, as x86 compares only those. */
#define DEFINE_SEARCH(name, signed_vector, unsigned_vector, lane)                                            \
    INLINE vu8 name(const vu8 *keys, size_t count) {                                                         \
        const lane sign = (lane)1 << (8 * sizeof(lane) - 1);                                                 \
        unsigned_vector median = (unsigned_vector){0} + sign;                                                \
        for (lane bit = sign; bit; bit >>= 1) {                                                              \
            unsigned_vector below = {0};                                                                     \
            _Pragma("GCC unroll 4") for (size_t k = 0; k < count; k++) below -=                              \
                (unsigned_vector)((signed_vector)keys[k] < (signed_vector)(median ^ bit));                   \
            median ^= (unsigned_vector)(below <= (lane)(count / 2)) & bit;                                   \
        }                                                                                                    \
        return (vu8)median;                                                                                  \
    }
typedef int8_t signed_bytes __attribute__((vector_size(PIXELS)));
DEFINE_SEARCH(search_8, signed_bytes, vu8, uint8_t)
DEFINE_SEARCH(search_16, vi16, vu16, uint16_t)
DEFINE_SEARCH(search_32, vi32, vu32, uint32_t)

/* Turns values into keys, and keys back into values. */
INLINE vu8 flip_order(vu8 x, item_type type) {
    if (type == ITEM_FLOAT32) return x ^ (vu8)((vi32)x >> 31 & INT32_MAX);
    return x ^ (type == ITEM_UINT16 ? (vu8)vi16_splat(INT16_MIN) : vu8_splat(128));
}

/* Counts are as wide as the values, so bytes may have at most 255 taps. */
INLINE vu8 search_median(const vu8 *keys, size_t count, item_type type) {
    if (type == ITEM_UINT8) return flip_order(search_8(keys, count), type);
    return flip_order(type == ITEM_UINT16 ? search_16(keys, count) : search_32(keys, count), type);
}

INLINE void each_vector(tap_list all, image_tile t, bool selects, item_type type) {
    vu8 *values = t.scratch;
    for (size_t y = 0; y < t.rows; y++) {
        for (size_t x = 0; x < row_bytes(t, type); x += PIXELS) {
            const uint8_t *window = (const uint8_t *)in_row(t, 0, y) + x;
            vu8 witness = (vu8)floats_splat(INFINITY);
            for (size_t k = 0; k < all.count; k++) {
                const vu8 value = vu8_load(tap_address(window, t.in_stride_bytes[0], all.taps[k]));
                witness = witness_of(witness, value, type);
                values[k] = selects ? value : flip_order(value, type);
            }
            const vu8 median =
                selects ? select_median(values, all.count, type) : search_median(values, all.count, type);
            vu8_store((uint8_t *)out_row(t, y) + x, with_nan(median, witness, type));
        }
    }
}

STAGE(median_by_selection, median_params) { WITH_TYPE(p->type, each_vector, p->all, t, true); }
STAGE(median_by_bits, median_params) { WITH_TYPE(p->type, each_vector, p->all, t, false); }

/* Slides a histogram of bytes along one channel of a row, and moves the median from its last place. */
static void slide_histogram(median_params p, const uint8_t *in, size_t stride, uint8_t *out, size_t columns) {
    const size_t half = p.all.count / 2;
    uint32_t counts[256] = {0};
    size_t median = 0, below = 0;
    for (size_t x = 0; x < columns; x += p.channels) {
        const tap_list entering = x ? p.right_ends : p.all;
        for (size_t k = 0; k < entering.count; k++) {
            const uint8_t level = *tap_address(in + x, stride, entering.taps[k]);
            counts[level]++, below += level < median;
        }
        while (below > half) below -= counts[--median];
        while (below + counts[median] <= half) below += counts[median++];
        out[x] = (uint8_t)median;
        for (size_t k = 0; k < p.left_ends.count; k++) {
            const uint8_t level = *tap_address(in + x, stride, p.left_ends.taps[k]);
            counts[level]--, below -= level < median;
        }
    }
}

STAGE(median_by_histogram, median_params) {
    for (size_t y = 0; y < t.rows; y++)
        for (size_t c = 0; c < p->channels; c++)
            slide_histogram(*p, (const uint8_t *)in_row(t, 0, y) + c, t.in_stride_bytes[0],
                            (uint8_t *)out_row(t, y) + c, t.columns - c);
}
