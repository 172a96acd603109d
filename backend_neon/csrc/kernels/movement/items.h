/* Moving items whose type does not matter. */
#pragma once
#include "kernel.h"

/* Calls `function(..., size)` with a constant size, so that each memcpy in it becomes one move. */
#define WITH_ITEM_BYTES(item_bytes, function, ...)                                                           \
    ((item_bytes) == 4   ? function(__VA_ARGS__, 4)                                                          \
     : (item_bytes) == 1 ? function(__VA_ARGS__, 1)                                                          \
     : (item_bytes) == 2 ? function(__VA_ARGS__, 2)                                                          \
                         : function(__VA_ARGS__, 8))

INLINE void copy_both_ends(char *to, const char *from, size_t count, size_t end_bytes) {
    memcpy(to, from, end_bytes);
    memcpy(to + count - end_bytes, from + count - end_bytes, end_bytes);
}

/* memcpy, without the call for runs as short as a pixel. Those are two moves that may overlap.
 * As a loop over the sizes, this made a Pad of 24 channels take 1.6 times as long on a Zen 5. */
INLINE void copy_run(char *to, const char *from, size_t count) {
    if (count > 128)
        memcpy(to, from, count);
    else if (count >= 64)
        copy_both_ends(to, from, count, 64);
    else if (count >= 32)
        copy_both_ends(to, from, count, 32);
    else if (count >= 16)
        copy_both_ends(to, from, count, 16);
    else if (count >= 8)
        copy_both_ends(to, from, count, 8);
    else if (count >= 4)
        copy_both_ends(to, from, count, 4);
    else if (count >= 2)
        copy_both_ends(to, from, count, 2);
    else if (count)
        *to = *from;
}
