/* The int8 format: bytes times bytes, summed exactly in int32. */
#include "kernels/gemm/multiply_i8.h"
#include "kernels/gemm/pack_i8.h"

EXPORT_CONSTANT(byte_is_signed, (byte)-1 < 1);
EXPORT_CONSTANT(factor_bytes, sizeof(factor));
EXPORT_CONSTANT(dot_depth, DOT);
EXPORT_CONSTANT(chunk_rows, CHUNK_ROWS);

EXPORT const gemm_format ISA(lw_format_i8) = {
    .a_bytes = sizeof(factor),
    .panel_cols = GEMM_NR,
    .scratch_bytes = scratch_bytes,
    .column_bytes = column_bytes,
    .pack = pack,
    .gather = gather,
    .multiply = multiply,
};
