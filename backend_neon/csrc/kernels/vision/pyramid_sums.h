/* Weighted sums of a pyramid's elements, STEP at a time, for each type of image. Weights total at most 256.
 */
#pragma once
#include "kernels/vision/pyramid_params.h"
#include "kernels/vision/stage.h"
#include "vec/wide_pixels.h"

enum { STEP = PIXELS / 2 };

/* Bytes are summed in 16 bits, which takes one vector. Other integers take 32 bits, and floats stay floats.
 */
typedef struct {
    vu8 part[2];
} sums;

INLINE size_t parts(item_type type) { return type == ITEM_UINT8 ? 1 : 2; }
INLINE size_t sum_bytes(item_type type) { return 2 * parts(type); }
INLINE size_t element_bytes(item_type type) { return type == ITEM_FLOAT32 ? 4 : parts(type); }

/* The elements of an image's `row` from `x` on. */
INLINE sums load_elements(const uint8_t *row, size_t x, item_type type) {
    sums found = {0};
    UNROLLED_FOR(i, parts(type)) {
        const uint8_t *at = row + (x + i * STEP / 2) * element_bytes(type);
        if (type == ITEM_UINT8)
            found.part[i] = (vu8)vi16_load_bytes(at);
        else
            found.part[i] =
                type == ITEM_FLOAT32 ? vu8_load(at) : (vu8)vi32_load_words(at, type == ITEM_INT16);
    }
    return found;
}

INLINE sums load_sums(const uint8_t *line, size_t x, item_type type) {
    sums found = {0};
    UNROLLED_FOR(i, parts(type)) found.part[i] = vu8_load(line + x * sum_bytes(type) + i * PIXELS);
    return found;
}

INLINE void store_sums(uint8_t *line, size_t x, sums s, item_type type) {
    UNROLLED_FOR(i, parts(type)) vu8_store(line + x * sum_bytes(type) + i * PIXELS, s.part[i]);
}

/* a + weight * b */
INLINE sums add_times(sums a, uint16_t weight, sums b, item_type type) {
    UNROLLED_FOR(i, parts(type)) {
        if (type == ITEM_UINT8)
            a.part[i] = (vu8)((vu16)a.part[i] + weight * (vu16)b.part[i]);
        else if (type == ITEM_FLOAT32)
            a.part[i] = (vu8)((floats)a.part[i] + (float)weight * (floats)b.part[i]);
        else
            a.part[i] = (vu8)((vu32)a.part[i] + weight * (vu32)b.part[i]);
    }
    return a;
}

INLINE sums add(sums a, sums b, item_type type) { return add_times(a, 1, b, type); }

/* Integer sums over 2^shift, rounded half up, in 16 bits. */
INLINE vi16 rounded(sums s, int shift, item_type type) {
    const uint16_t half = (uint16_t)(1 << (shift - 1));
    if (type == ITEM_UINT8) return (vi16)(((vu16)s.part[0] + half) >> shift);
    const vi32 low = ((vi32)s.part[0] + half) >> shift, high = ((vi32)s.part[1] + half) >> shift;
    return type == ITEM_INT16 ? vi16_narrow(low, high) : (vi16)vu16_narrow(low, high);
}

/* Writes the sums over 2^shift to an image's `row`, from `x` on. */
INLINE void store_elements(uint8_t *row, size_t x, sums s, int shift, item_type type) {
    uint8_t *at = row + x * element_bytes(type);
    if (type == ITEM_UINT8)
        vi16_store_bytes(at, rounded(s, shift, type));
    else if (type == ITEM_FLOAT32)
        UNROLLED_FOR(i, 2)
            vu8_store(at + i * PIXELS, (vu8)((floats)s.part[i] * (1.0f / (float)(1 << shift))));
    else
        vu8_store(at, (vu8)rounded(s, shift, type));
}
