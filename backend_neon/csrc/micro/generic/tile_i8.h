/* The int8 microkernel. The including file defines `add_tap`, and exports `multiply_panel`. */
#pragma once
#include "micro/i8.h"

/* A tile is `rows` by `vectors` sums. Where there are registers to spare, a narrow one is taller. */
enum { MAX_ROWS = 8 };
#if defined(ISA_AVX512) || (defined(HAS_DOT) && !defined(HAS_I8MM))
#define TILE_ROWS(vectors) ((vectors) >= 3 ? GEMM_MR : MAX_ROWS)
#else
#define TILE_ROWS(vectors) GEMM_MR
#endif

typedef struct {
    vsum sum[MAX_ROWS][GEMM_NV];
    const factor *row[MAX_ROWS];
    const weight *weights;
    uintptr_t ahead;
    size_t ahead_step_bytes;
} tile;

/* Adds the depth from `k` to `end`, which is at least GEMM_KR. */
INLINE void add_tap(tile *t, size_t rows, size_t vectors, size_t k, size_t end);

/* Arranges the sums as `add_tap` wants them, and back. */
INLINE void swap_layout(tile *t, size_t rows, size_t vectors);
#if GEMM_KR == DOT || defined(ACC16)
INLINE void swap_layout(UNUSED tile *t, UNUSED size_t rows, UNUSED size_t vectors) {}
#endif

#if defined(ACC16)
/* Adds the weights that were kept out of the taps, and which follow them in the panel. */
INLINE void add_outliers(tile *t, size_t rows, size_t vectors, const size_t *tap_offsets);
#else
#define add_outliers(t, rows, vectors, tap_offsets)
#endif

/* `add_tap` by broadcasting DOT factors of each row at a time. */
INLINE void add_steps(tile *t, size_t rows, size_t vectors, size_t k, size_t end, bool prefetches) {
    for (; k != end; k += DOT, t->weights += vectors * LANES * DOT) {
        vdot weights[GEMM_NV];
        UNROLLED_FOR(j, vectors) weights[j] = vdot_load(t->weights + j * LANES * DOT);
        if (prefetches) {
            __builtin_prefetch((const void *)t->ahead, 0, 2);
            t->ahead += t->ahead_step_bytes;
        }
        UNROLLED_FOR(i, rows) {
            const vdot factors = vdot_splat(t->row[i] + k);
            UNROLLED_FOR(j, vectors) t->sum[i][j] = vsum_dot(t->sum[i][j], factors, weights[j]);
        }
    }
}

INLINE void store_row(char *out, vbytes bytes, UNUSED size_t vectors, size_t cols) {
#if !defined(ISA_AVX512)
    if (__builtin_expect(cols == vectors * LANES, 1)) {
        memcpy(out, &bytes, vectors * LANES);
        return;
    }
#endif
    vbytes_store_up_to(out, bytes, cols);
}

INLINE void store_bytes(const tile *t, size_t rows, size_t vectors, const panel_job *job, char *out) {
    const size_t stride = job->out_stride_bytes, cols = job->cols;
    const int32_t zero_point = job->zero_point;
    vf32 scale[GEMM_NV];
    UNROLLED_FOR(j, vectors) scale[j] = vf32_load(job->scales + j * LANES);
    /* Where narrow rows adjoin, several share the work of narrowing. */
    const size_t together = 4 / vectors;
    if (together > 1 && rows % together == 0 && stride == vectors * LANES && cols == stride) {
        UNROLLED_FOR(part, rows / together) {
            vsum rounded[4];
            UNROLLED_FOR(n, 4) {
                const vsum sum = t->sum[part * together + n / vectors][n % vectors];
                rounded[n] = vsum_round(vsum_to_f32(sum) * scale[n % vectors]);
            }
            vbytes_store(out + part * BYTES, vbytes_gather(vbytes_narrow(rounded, zero_point)));
        }
        return;
    }
    UNROLLED_FOR(i, rows) {
        vsum rounded[4];
        UNROLLED_FOR(j, vectors) rounded[j] = vsum_round(vsum_to_f32(t->sum[i][j]) * scale[j]);
        UNROLLED_FOR(j, 4 - vectors) rounded[vectors + j] = rounded[j];
        store_row(out, vbytes_gather(vbytes_narrow(rounded, zero_point)), vectors, cols);
        out += stride;
    }
}

/* Does whole tiles of `rows` rows, and returns how many rows that covered. */
INLINE size_t multiply_tiles(panel_job *job, const size_t *offsets, size_t count, char *out, size_t rows,
                             size_t vectors) {
    const panel_job fixed = *job; /* A copy that stores cannot alias. */
    tile t = {.ahead = fixed.ahead, .ahead_step_bytes = fixed.ahead_step_bytes};
    size_t done = 0;
    for (; done + rows <= count; done += rows, out += rows * fixed.out_stride_bytes) {
        UNROLLED_FOR(i, rows) {
            t.row[i] = fixed.factors + offsets[done + i];
            UNROLLED_FOR(j, vectors) t.sum[i][j] = vsum_load(fixed.starts + j * LANES);
        }
        t.weights = fixed.weights;
        swap_layout(&t, rows, vectors);
        size_t tap = 0;
        do add_tap(&t, rows, vectors, fixed.tap_offsets[tap], fixed.tap_offsets[tap] + fixed.depth);
        while (++tap < fixed.taps);
        add_outliers(&t, rows, vectors, fixed.tap_offsets);
        swap_layout(&t, rows, vectors);
#if defined(ISA_AVX2)
        /* Without this, GCC moves the copies that follow into the loop, and spills for them. */
        UNROLLED_FOR(i, rows)
            UNROLLED_FOR(j, vectors) {
                vsum sum = t.sum[i][j];
                __asm__ volatile("" : "+x"(sum));
                t.sum[i][j] = sum;
            }
#endif
        if (fixed.scales)
            store_bytes(&t, rows, vectors, &fixed, out);
        else
            UNROLLED_FOR(i, rows)
                UNROLLED_FOR(j, vectors)
                    vsum_store(out + i * fixed.out_stride_bytes + j * sizeof(vsum), t.sum[i][j]);
    }
    job->ahead = t.ahead;
    return done;
}

INLINE void multiply_rows(panel_job *job, const size_t *offsets, size_t rows, char *out, size_t vectors) {
    const size_t done = multiply_tiles(job, offsets, rows, out, TILE_ROWS(vectors), vectors);
    if (done < rows)
        multiply_tiles(job, offsets + done, rows - done, out + done * job->out_stride_bytes, 1, vectors);
}

INLINE void multiply_panel(panel_job *job, const size_t *row_offsets, size_t rows, void *out) {
    const size_t vectors = ceil_div(job->cols, LANES);
    UNROLLED_FOR(j, GEMM_NV)
        if (vectors == j + 1) multiply_rows(job, row_offsets, rows, out, j + 1);
}
