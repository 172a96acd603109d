/* The int8 tile for any instruction set. */
#include "micro/generic/tile_i8.h"

INLINE void add_tap(tile *t, size_t rows, size_t vectors, size_t k, size_t end) {
    add_steps(t, rows, vectors, k, end, false);
}

EXPORT void ISA(lw_tile_i8)(panel_job *job, const size_t *row_offsets, size_t rows, void *out) {
    multiply_panel(job, row_offsets, rows, out);
}
