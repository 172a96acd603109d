/* The int8 tile for AVX2, AVX-512 and their VNNI forms, which has time to prefetch the next panel. */
#include "micro/generic/tile_i8.h"

INLINE void add_tap(tile *t, size_t rows, size_t vectors, size_t k, size_t end) {
    if (k == end) __builtin_unreachable();
    add_steps(t, rows, vectors, k, end, true);
}

EXPORT void ISA(lw_tile_i8)(panel_job *job, const size_t *row_offsets, size_t rows, void *out) {
    multiply_panel(job, row_offsets, rows, out);
}
