/* What int8 microkernels do. A panel's weights hold GEMM_KR of each column in turn. */
#pragma once
#include "kernels/gemm/gemm.h"
#include "vec/bytes.h"

/* One panel times some rows: out[i][j] = starts[j] + the sum over taps t and depths k of
 * factors[row_offsets[i] + tap_offsets[t] + k] * weights[t][k][j]. */
typedef struct {
    const factor *factors;
    const size_t *tap_offsets;
    size_t taps, depth; /* The depth is a multiple of GEMM_KR, and not 0. */
    const weight *weights;
    size_t cols;
    const int32_t *starts;
    const float *scales; /* If set, `out` gets `cols` native bytes a row. If not, whole vsums. */
    int32_t zero_point;
    size_t out_stride_bytes;
    /* Memory that is needed next. The tiles may fetch a little with each step, and advance this. */
    uintptr_t ahead;
    size_t ahead_step_bytes;
} panel_job;

typedef void tile_i8(panel_job *job, const size_t *row_offsets, size_t rows, void *out);

/* The rows that are finished together: a multiple of every tile's. */
#if defined(HAS_DOT)
enum { CHUNK_ROWS = 40 };
#else
enum { CHUNK_ROWS = 24 };
#endif

/* Where a panel is half a vector of bytes wide, two rows that lie `stride` apart share one. */
enum { ROWS_IN_VECTOR = 4 / GEMM_NV };

#if GEMM_NV == 2
INLINE vbytes load_rows(const byte *from, size_t stride, size_t cols) {
    if (cols >= GEMM_NR) return vbytes_load_halves(from, from + stride);
    byte rows[2][GEMM_NR] = {0};
    UNROLLED_FOR(i, 2) copy_few(rows[i], from + i * stride, cols);
    return vbytes_load(rows);
}

INLINE void store_rows(byte *to, size_t stride, vbytes x, size_t cols) {
    if (cols >= GEMM_NR) {
        vbytes_store_halves(to, to + stride, x);
        return;
    }
    byte rows[2][GEMM_NR];
    vbytes_store(rows, x);
    UNROLLED_FOR(i, 2) copy_few(to + i * stride, rows[i], cols);
}
#else
#define load_rows(from, stride, cols) vbytes_load_up_to(from, cols)
#define store_rows(to, stride, x, cols) vbytes_store_up_to(to, x, cols)
#endif
