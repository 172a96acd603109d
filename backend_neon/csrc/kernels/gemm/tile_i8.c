#include "kernels/gemm/tile_i8.h"

EXPORT_CONSTANT(byte_lanes, LANES);
EXPORT_CONSTANT(byte_is_signed, (byte)-1 < 1);
EXPORT_CONSTANT(factor_bytes, sizeof(factor));
EXPORT_CONSTANT(dot_depth, DOT);
EXPORT_CONSTANT(depth_group, DEPTH_GROUP);
EXPORT_CONSTANT(panel_columns, PANEL_COLUMNS);

/* A tile is `rows` by `vectors` sums. With its weights and factors, it fills the registers. */
#if defined(ISA_AVX512)
#define TILE_ROWS(vectors) ((vectors) >= 3 ? 6 : 8)
#elif defined(ISA_AVX2)
#define TILE_ROWS(vectors) 6
#elif defined(ISA_NEON)
#define TILE_ROWS(vectors) 4
#else
#define TILE_ROWS(vectors) 2
#endif
enum { MOST_ROWS = 8 };

typedef struct {
    vsum sum[MOST_ROWS][PANEL_VECTORS];
    const factor *row[MOST_ROWS];
    const weight *weights;
    uintptr_t ahead;
    size_t ahead_step_bytes;
} tile;

INLINE void fetch_ahead(tile *t) {
    __builtin_prefetch((const void *)t->ahead, 0, 2);
    t->ahead += t->ahead_step_bytes;
}

#if defined(__ARM_FEATURE_MATMUL_INT8)
#include "kernels/gemm/tile_i8mm.h"
#else
INLINE void swap_layout(UNUSED tile *t, UNUSED size_t rows, UNUSED size_t vectors) {}

#if defined(ISA_NEON)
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
    vdot weights[DOT_LANES * PANEL_VECTORS];
    vfactors factors[MOST_ROWS];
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
#endif

INLINE void add_run(tile *t, size_t rows, size_t vectors, size_t k, size_t end) {
#if defined(ISA_NEON)
    for (const size_t whole = end - (end - k) % (DOT_LANES * DOT); k != whole; k += DOT_LANES * DOT)
        add_lanes(t, rows, vectors, k);
#endif
#if !defined(ISA_NEON)
    if (k == end) __builtin_unreachable();
#endif
    for (; k != end; k += DOT, t->weights += vectors * LANES * DOT) {
        vdot weights[PANEL_VECTORS];
        UNROLLED_FOR(j, vectors) weights[j] = vdot_load(t->weights + j * LANES * DOT);
#if defined(ISA_AVX512) || defined(ISA_AVX2)
        fetch_ahead(t);
#endif
        UNROLLED_FOR(i, rows) {
            const vdot factors = vdot_splat(t->row[i] + k);
            UNROLLED_FOR(j, vectors) t->sum[i][j] = vsum_dot(t->sum[i][j], factors, weights[j]);
        }
    }
}
#endif

INLINE void store_row(char *out, vbytes bytes, UNUSED size_t vectors, size_t columns) {
#if !defined(ISA_AVX512)
    if (__builtin_expect(columns == vectors * LANES, 1)) {
        memcpy(out, &bytes, vectors * LANES);
        return;
    }
#endif
    vbytes_store_up_to(out, bytes, columns);
}

INLINE void store_bytes(const tile *t, size_t rows, size_t vectors, const panel_product *job, char *out) {
    const size_t stride = job->out_stride_bytes, columns = job->columns;
    const int32_t zero_point = job->zero_point;
    vf32 scale[PANEL_VECTORS];
    UNROLLED_FOR(j, vectors) scale[j] = vf32_load(job->scales + j * LANES);
    /* Where narrow rows adjoin, several share the work of narrowing. */
    const size_t together = 4 / vectors;
    if (together > 1 && rows % together == 0 && stride == vectors * LANES && columns == stride) {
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
        store_row(out, vbytes_gather(vbytes_narrow(rounded, zero_point)), vectors, columns);
        out += stride;
    }
}

/* Does whole tiles of `rows` rows, and returns how many rows that covered. */
INLINE size_t multiply_tiles(panel_product *job, const size_t *offsets, size_t count, char *out, size_t rows,
                             size_t vectors) {
    const panel_product fixed = *job; /* A copy that stores cannot alias. */
    tile t = {.ahead = fixed.ahead, .ahead_step_bytes = fixed.ahead_step_bytes};
    size_t done = 0;
    for (; done + rows <= count; done += rows, out += rows * fixed.out_stride_bytes) {
        UNROLLED_FOR(i, rows) {
            t.row[i] = fixed.factors + offsets[done + i];
            UNROLLED_FOR(j, vectors) t.sum[i][j] = vsum_load(fixed.starts + j * LANES);
        }
        t.weights = fixed.panel;
        swap_layout(&t, rows, vectors);
        size_t run = 0;
        do add_run(&t, rows, vectors, fixed.run_offsets[run], fixed.run_offsets[run] + fixed.run_depth);
        while (++run < fixed.runs);
        swap_layout(&t, rows, vectors);
#if defined(ISA_AVX2)
        /* Or GCC makes the copies that follow inside the loop, and spills for them. */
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

INLINE void multiply_rows(panel_product *job, const size_t *offsets, size_t rows, char *out, size_t vectors) {
    const size_t done = multiply_tiles(job, offsets, rows, out, TILE_ROWS(vectors), vectors);
    if (done < rows)
        multiply_tiles(job, offsets + done, rows - done, out + done * job->out_stride_bytes, 1, vectors);
}

void multiply_panel(panel_product *job, const size_t *row_offsets, size_t rows, void *out) {
    const size_t vectors = ceil_div(job->columns, LANES);
    UNROLLED_FOR(j, PANEL_VECTORS)
        if (vectors == j + 1) multiply_rows(job, row_offsets, rows, out, j + 1);
}
