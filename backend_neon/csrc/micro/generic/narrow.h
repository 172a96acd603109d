/* The narrow format, for sets that multiply in 16 bits: the int8 format, but its weights stay bytes until the
 * tile has loaded them. That costs an instruction for each vector of them, and halves the memory.
 * The including file defines `add_tap`. */
#pragma once
#define NARROW_WEIGHTS
#include "kernels/gemm/multiply_i8.h"
#include "kernels/gemm/pack_i8.h"
#include "micro/generic/tile_i8.h"

EXPORT void ISA(lw_tile_narrow)(panel_job *job, const size_t *row_offsets, size_t rows, void *out) {
    multiply_panel(job, row_offsets, rows, out);
}

EXPORT const gemm_format ISA(lw_format_narrow) = {
    .a_bytes = sizeof(factor),
    .panel_cols = GEMM_NR,
    .scratch_bytes = scratch_bytes,
    .column_bytes = column_bytes,
    .pack = pack,
    .gather = gather,
    .multiply = multiply,
};
