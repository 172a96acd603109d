/* The narrow tile for AVX2 and AVX-512. */
#include "micro/generic/narrow.h"

INLINE void add_tap(tile *t, size_t rows, size_t vectors, size_t k, size_t end) {
    if (k == end) __builtin_unreachable();
    add_steps(t, rows, vectors, k, end, true);
}
