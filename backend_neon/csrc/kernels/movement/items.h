/* Moving items whose type does not matter. */
#pragma once
#include "kernel.h"

/* Calls `function(..., size)` with a constant size, so that each memcpy in it becomes one move. */
#define WITH_ITEM_BYTES(item_bytes, function, ...)                                                           \
    ((item_bytes) == 4   ? function(__VA_ARGS__, 4)                                                          \
     : (item_bytes) == 1 ? function(__VA_ARGS__, 1)                                                          \
     : (item_bytes) == 2 ? function(__VA_ARGS__, 2)                                                          \
                         : function(__VA_ARGS__, 8))

/* memcpy, without the call for runs as short as a pixel. Those are two moves that may overlap. */
INLINE void copy_run(char *to, const char *from, size_t count) {
    if (count > 128) {
        memcpy(to, from, count);
        return;
    }
    UNROLLED_FOR(i, 7) {
        const size_t move = 64 >> i;
        if (count < move) continue;
        memcpy(to, from, move);
        memcpy(to + count - move, from + count - move, move);
        return;
    }
}
