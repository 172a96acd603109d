/* The int8 tile for Armv8.0, and for the dot product of Armv8.2. */
#include "micro/generic/tile_i8.h"

/* A lane's number must be a literal. */
#define ADD_LANE(lane)                                                                                       \
    UNROLLED_FOR(j, vectors) {                                                                               \
        const size_t w = (lane)*vectors + j;                                                                 \
        if (w % 2 == 0 && w + 2 < DOT_LANES * vectors)                                                       \
            vdot_load_pair_here(t->weights + (w + 2) * LANES * DOT, weights + w + 2);                        \
        UNROLLED_FOR(i, rows) t->sum[i][j] = VSUM_DOT_LANE(t->sum[i][j], factors[i], lane, weights[w]);      \
    }

/* Loads a whole vector of each row, and multiplies by one lane of it at a time. Weights are loaded a pair
 * ahead of their use, because in-order cores would wait for them. */
INLINE void add_lanes(tile *t, size_t rows, size_t vectors, size_t k) {
    vdot weights[DOT_LANES * GEMM_NV];
    vfactors factors[MAX_ROWS];
    UNROLLED_FOR(w, 2) weights[w] = vdot_load_here(t->weights + w * LANES * DOT);
    UNROLLED_FOR(i, rows) factors[i] = vfactors_load(t->row[i] + k);
    ADD_LANE(0);
    ADD_LANE(1);
    ADD_LANE(2);
    ADD_LANE(3);
#if DOT_LANES == 8
    ADD_LANE(4);
    ADD_LANE(5);
    ADD_LANE(6);
    ADD_LANE(7);
#endif
    t->weights += DOT_LANES * vectors * LANES * DOT;
}

INLINE void add_tap(tile *t, size_t rows, size_t vectors, size_t k, size_t end) {
    for (const size_t whole = end - (end - k) % (DOT_LANES * DOT); k != whole; k += DOT_LANES * DOT)
        add_lanes(t, rows, vectors, k);
    add_steps(t, rows, vectors, k, end, false);
}

#if defined(HAS_DOT)
#include "micro/arm/i8_tall.h"

EXPORT void ISA(lw_tile_i8)(panel_job *job, const size_t *row_offsets, size_t rows, void *out) {
    const size_t done = multiply_tall(job, row_offsets, rows, out);
    out = (byte *)out + done * job->out_stride_bytes;
    /* Through `multiply_panel`, GCC would keep the sums of two vectors in memory. */
    if (ceil_div(job->cols, LANES) == 2)
        multiply_rows(job, row_offsets, rows, out, 2);
    else if (done < rows)
        multiply_panel(job, row_offsets + done, rows - done, out);
}
#else
EXPORT void ISA(lw_tile_i8)(panel_job *job, const size_t *row_offsets, size_t rows, void *out) {
    multiply_panel(job, row_offsets, rows, out);
}
#endif
