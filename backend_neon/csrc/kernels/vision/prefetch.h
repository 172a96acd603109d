/* A stage that makes several passes over a row reads memory in only the first, and writes it in only the
 * last. Asking for those bytes during the other passes keeps the memory busy throughout. */
#pragma once
#include "kernels/vision/stage.h"

/* `count` bytes from `offset_bytes` into a `row`, which need not exist. */
INLINE void prefetch_part(uintptr_t row, size_t offset_bytes, size_t count) {
    for (size_t i = 0; i < count; i += 64) __builtin_prefetch((const void *)(row + offset_bytes + i));
}

/* The row that enters a window of `height` rows after the tile's row `y`. */
INLINE uintptr_t next_in_row(image_tile t, size_t y, size_t height) {
    return (uintptr_t)t.in[0] + (y + height) * t.in_stride_bytes[0];
}
