/* The tile of the acc16 format, which acc16.h explains. */
#include "micro/x86/acc16.h"

#include "kernels/gemm/multiply_i8.h"
#include "micro/generic/tile_i8.h"
#include "micro/x86/acc16_pack.h"

EXPORT_CONSTANT(outlier_window, WINDOW);

INLINE vsum add_products(vsum sum, raw a, raw b) {
    sum += (vsum)X86(madd_epi16)(a, b);
    __asm__ volatile(""
                     : "+v"(sum)); /* Without this, GCC multiplies a whole tile before it adds, and spills. */
    return sum;
}

INLINE void add_tap(tile *t, size_t rows, size_t vectors, size_t k, size_t end) {
    if (k == end) __builtin_unreachable();
    for (; k != end; k += GEMM_KR, t->weights += vectors * LANES * GEMM_KR) {
        vdot weights[2][GEMM_NV];
        UNROLLED_FOR(half, 2)
            UNROLLED_FOR(j, vectors)
                weights[half][j] = vdot_load(t->weights + (half * vectors + j) * LANES * DOT);
        __builtin_prefetch((const void *)t->ahead, 0, 2);
        t->ahead += t->ahead_step_bytes;
        UNROLLED_FOR(i, rows) {
            const vdot first = vdot_splat(t->row[i] + k), second = vdot_splat(t->row[i] + k + DOT);
            UNROLLED_FOR(j, vectors) {
                const raw quads = X86(add_epi16)(X86(maddubs_epi16)(first, weights[0][j]),
                                                 X86(maddubs_epi16)(second, weights[1][j]));
                t->sum[i][j] = add_products(t->sum[i][j], quads, X86(set1_epi16)(1));
            }
        }
    }
}

/* A shuffle gives each column the two factors that its outliers need, widened to 16 bits. */
INLINE void add_outliers(tile *t, size_t rows, size_t vectors, const size_t *tap_offsets) {
    const outlier_list *list = (const outlier_list *)t->weights;
    const raw place_bits = X86(set1_epi16)(WINDOW - 1), zero_high_byte = X86(set1_epi16)(INT16_MIN);
    const outliers *step = list->of_vectors, *end = step + list->steps * vectors;
    for (; step != end; step += vectors)
        UNROLLED_FOR(j, vectors) {
            raw picks = (raw)vsum_load(step[j].picks);
            __asm__("" : "+v"(picks)); /* Otherwise GCC loads it twice, and it straddles cache lines. */
            const raw weights = X86(srai_epi16)(picks, 4), places = (picks & place_bits) | zero_high_byte;
            const size_t window = tap_offsets[step[j].tap] + (size_t)step[j].k;
            UNROLLED_FOR(i, rows) {
                const raw factors = X86(shuffle_epi8)(repeat_block(t->row[i] + window), places);
                t->sum[i][j] = add_products(t->sum[i][j], factors, weights);
            }
        }
}

EXPORT void ISA(lw_tile_acc16)(panel_job *job, const size_t *row_offsets, size_t rows, void *out) {
    multiply_panel(job, row_offsets, rows, out);
}

EXPORT const gemm_format ISA(lw_format_acc16) = {
    .a_bytes = sizeof(factor),
    .panel_cols = GEMM_NR,
    .scratch_bytes = scratch_bytes,
    .column_bytes = column_bytes,
    .pack = pack,
    .gather = gather,
    .multiply = multiply,
};
