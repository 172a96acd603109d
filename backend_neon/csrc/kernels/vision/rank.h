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

/* In plain C a comparison may be a loop over lanes, and a network of inlined ones takes minutes to compile.
 */
#if LANES > 1
#define COMPARISON INLINE
#else
#define COMPARISON UNUSED NOINLINE
#endif

/* The minimum or the maximum, and NaN if either operand is. */
COMPARISON vu8 extreme(vu8 a, vu8 b, rank_statistic statistic, item_type type) {
    const bool is_max = statistic == RANK_MAXIMUM;
    if (type == ITEM_UINT8) return is_max ? vu8_max(a, b) : vu8_min(a, b);
    if (type == ITEM_UINT16) return (vu8)(is_max ? vu16_max((vu16)a, (vu16)b) : vu16_min((vu16)a, (vu16)b));
    return (vu8)(is_max ? floats_max_nan((floats)a, (floats)b) : floats_min_nan((floats)a, (floats)b));
}

/* These may lose a NaN, which saves x86 half its work. A median gets it back from `with_nan`. */
INLINE vu8 lesser(vu8 a, vu8 b, item_type type) {
#if LANES > 1
    if (type == ITEM_FLOAT32) return (vu8)vf32_min((vf32)a, (vf32)b);
#endif
    return extreme(a, b, RANK_MINIMUM, type);
}

INLINE vu8 greater(vu8 a, vu8 b, item_type type) {
#if LANES > 1
    if (type == ITEM_FLOAT32) return (vu8)vf32_max((vf32)a, (vf32)b);
#endif
    return extreme(a, b, RANK_MAXIMUM, type);
}

INLINE void order(vu8 *low, vu8 *high, item_type type) {
    const vu8 lower = lesser(*low, *high, type);
    *high = greater(*low, *high, type);
    *low = lower;
}

/* A witness is the minimum of the values that it has seen, and so is NaN if one was. Integers need none. */
INLINE vu8 witness_of(vu8 witness, vu8 value, item_type type) {
    return type == ITEM_FLOAT32 ? extreme(witness, value, RANK_MINIMUM, type) : witness;
}

/* `greater` does keep a NaN that is its second operand. */
INLINE vu8 with_nan(vu8 median, vu8 witness, item_type type) {
    return type == ITEM_FLOAT32 ? greater(median, witness, type) : median;
}

INLINE const uint8_t *tap_address(const uint8_t *window, size_t stride_bytes, stencil_tap tap) {
    return window + tap.row * stride_bytes + tap.offset_bytes;
}
