/* The nbits tile for Armv8.0, and for the dot product of Armv8.2. */
#include "micro/arm/nbits_neon.h"

INLINE void add_group(tile *t, size_t rows, size_t vectors, size_t bits) {
    add_group_by_quads(t, rows, vectors, bits);
}
