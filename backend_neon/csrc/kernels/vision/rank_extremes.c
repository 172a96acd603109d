/* The minimum or the maximum under any footprint, in passes. rank_params.h describes those. */
#include "kernels/vision/rank.h"

enum { BLOCK = 4 }; /* Vectors that share one walk through the taps. */

INLINE size_t line_bytes(const extreme_params *p, size_t columns) {
    return round_up(row_bytes((image_tile){.columns = columns}, p->type) + p->margin_bytes, 64);
}

/* Scratch has the lines, and then the addresses of one pass's taps. */
INLINE size_t extreme_bytes(const extreme_params *p, size_t columns) {
    return (p->passes - 1) * line_bytes(p, columns) + p->most_taps * sizeof(void *);
}
STAGE_SCRATCH(extreme, extreme_bytes)

typedef struct {
    const uint8_t **sources;
    size_t count;
    uint8_t *out;
} located_pass;

INLINE void reduce_vectors(located_pass pass, size_t x, size_t vectors, rank_statistic statistic,
                           item_type type) {
    vu8 best[BLOCK];
    UNROLLED_FOR(i, vectors) best[i] = vu8_load(pass.sources[0] + x + i * PIXELS);
    for (size_t k = 1; k < pass.count; k++)
        UNROLLED_FOR(i, vectors)
            best[i] = extreme(best[i], vu8_load_once(pass.sources[k] + x + i * PIXELS), statistic, type);
    UNROLLED_FOR(i, vectors) vu8_store(pass.out + x + i * PIXELS, best[i]);
}

/* A line's last vector overlaps the one before it. */
INLINE void reduce_row(located_pass pass, size_t bytes, rank_statistic statistic, item_type type) {
    size_t x = 0;
    for (; x + BLOCK * PIXELS <= bytes; x += BLOCK * PIXELS) reduce_vectors(pass, x, BLOCK, statistic, type);
    for (; x < bytes; x += PIXELS) reduce_vectors(pass, min_size(x, bytes - PIXELS), 1, statistic, type);
}

INLINE void run_passes(extreme_params p, image_tile t, rank_statistic statistic, item_type type) {
    const size_t stride = line_bytes(&p, t.columns);
    uint8_t *lines = t.scratch;
    const uint8_t **sources = (const uint8_t **)(lines + (p.passes - 1) * stride);
    for (size_t y = 0; y < t.rows; y++) {
        const stencil_tap *tap = p.taps;
        for (size_t i = 0; i < p.passes; i++) {
            for (size_t k = 0; k < p.tap_counts[i]; k++, tap++)
                sources[k] = tap->row < p.height ? tap_address(in_row(t, 0, y), t.in_stride_bytes[0], *tap)
                                                 : lines + (tap->row - p.height) * stride + tap->offset_bytes;
            const bool is_last = i + 1 == p.passes;
            const located_pass pass = {sources, p.tap_counts[i],
                                       is_last ? out_row(t, y) : lines + i * stride};
            reduce_row(pass, row_bytes(t, type) + (is_last ? 0 : p.margin_bytes), statistic, type);
        }
    }
}

STAGE(extreme, extreme_params) {
    if (p->statistic == RANK_MINIMUM) WITH_TYPE(p->type, run_passes, *p, t, RANK_MINIMUM);
    if (p->statistic == RANK_MAXIMUM) WITH_TYPE(p->type, run_passes, *p, t, RANK_MAXIMUM);
}
