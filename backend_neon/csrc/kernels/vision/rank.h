/* Compares vectors of uint8, uint16 or float32, all held as bytes. A rank filter's step is one vector. */
#pragma once
#include "kernels/vision/rank_params.h"
#include "kernels/vision/stage.h"
#include "vec/wide_pixels.h"

/* Calls `body(..., type)` with the type as a constant, so that each gets a loop of its own. */
#define WITH_TYPE(type, body, ...)                                                                           \
    do {                                                                                                     \
        if ((type) == ITEM_UINT8) body(__VA_ARGS__, ITEM_UINT8);                                             \
        if ((type) == ITEM_UINT16) body(__VA_ARGS__, ITEM_UINT16);                                           \
        if ((type) == ITEM_FLOAT32) body(__VA_ARGS__, ITEM_FLOAT32);                                         \
    } while (0)

INLINE size_t row_bytes(image_tile t, item_type type) {
    return t.columns * (type == ITEM_UINT8 ? 1 : type == ITEM_UINT16 ? 2 : 4);
}

/* Both pass NaN on, so it reaches the result of any network of them. */
INLINE vu8 lesser(vu8 a, vu8 b, item_type type) {
    if (type == ITEM_FLOAT32) return (vu8)floats_min_nan((floats)a, (floats)b);
    return type == ITEM_UINT16 ? (vu8)vu16_min((vu16)a, (vu16)b) : vu8_min(a, b);
}

INLINE vu8 greater(vu8 a, vu8 b, item_type type) {
    if (type == ITEM_FLOAT32) return (vu8)floats_max_nan((floats)a, (floats)b);
    return type == ITEM_UINT16 ? (vu8)vu16_max((vu16)a, (vu16)b) : vu8_max(a, b);
}

INLINE vu8 extreme(vu8 a, vu8 b, rank_statistic statistic, item_type type) {
    return statistic == RANK_MAXIMUM ? greater(a, b, type) : lesser(a, b, type);
}

INLINE void order(vu8 *low, vu8 *high, item_type type) {
    const vu8 lower = lesser(*low, *high, type);
    *high = greater(*low, *high, type);
    *low = lower;
}

INLINE const uint8_t *tap_address(const uint8_t *window, size_t stride_bytes, stencil_tap tap) {
    return window + tap.row * stride_bytes + tap.offset_bytes;
}
