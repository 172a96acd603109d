#pragma once
#include "kernel.h"

/* Reads an index into an axis of `size`, where a negative one counts from the end. False after a fault. */
INLINE bool read_index(const context *run, const void *indices, bool is_wide, size_t at, size_t size,
                       size_t *index) {
    const int64_t given = is_wide ? ((const int64_t *)indices)[at] : ((const int32_t *)indices)[at];
    const uint64_t counted = (uint64_t)given + (given < 0 ? size : 0); /* A size_t may have only 32 bits. */
    *index = (size_t)counted;
    if (counted >= size) report_bad_index(run, given, (int64_t)size);
    return counted < size;
}
