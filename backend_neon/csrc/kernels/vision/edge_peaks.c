/* Canny's peaks, from int16 gradients to a byte for each pixel. A step is PIXELS pixels. */
#include "kernels/vision/edge_peaks_params.h"
#include "kernels/vision/stage.h"
#include "vec/across.h"

enum { WORDS = PIXELS / 2 }; /* In a vector. */

/* A sum of squares takes 32 bits. Split into halves, it keeps its pixel's lane. Plain sums have no `upper`.
 */
typedef struct {
    vi16 upper;
    vu16 lower;
} magnitudes;

/* A row of those in scratch. It starts one pixel left of the tile. */
typedef struct {
    int16_t *upper, *lower;
} magnitude_row;

INLINE vi16 load_words(const int16_t *from) { return (vi16)vu8_load(from); }

INLINE vi16 absolute(edge_peaks_params p, vi16 gradient) {
    const vi16 negated = (vi16) - (vu16)gradient;
    return (vi16)vu16_min((vu16)vi16_max(gradient, negated), (vu16)vi16_splat(p.max_gradient));
}

INLINE magnitudes splat_level(uint32_t level) {
    return (magnitudes){vi16_splat(level >> 16), (vu16)vi16_splat(level & UINT16_MAX)};
}

INLINE magnitudes load_magnitudes(magnitude_row row, size_t x, bool is_l2) {
    return (magnitudes){is_l2 ? load_words(row.upper + x) : vi16_splat(0), (vu16)load_words(row.lower + x)};
}

INLINE vi16 exceeds(magnitudes a, magnitudes b, bool is_l2) {
    if (!is_l2) return (vi16)a.lower > (vi16)b.lower;
    return a.upper - (a.lower > b.lower) > b.upper; /* A comparison that holds is -1. */
}

INLINE magnitudes choose(vi16 which, magnitudes yes, magnitudes no) {
    return (magnitudes){(yes.upper & which) | (no.upper & ~which),
                        (yes.lower & (vu16)which) | (no.lower & ~(vu16)which)};
}

INLINE void measure_row(edge_peaks_params p, image_tile t, size_t y, magnitude_row row, bool is_l2) {
    const int16_t *gx = in_row(t, 0, y), *gy = in_row(t, 1, y);
    for (size_t start = 0; start <= t.columns; start += WORDS) {
        const size_t x = min_size(start, t.columns + 2 - WORDS);
        const vu16 a = (vu16)absolute(p, load_words(gx + x)), b = (vu16)absolute(p, load_words(gy + x));
        const vu16 lower = is_l2 ? a * a + b * b : a + b, carry = (vu16)(lower < a * a) & 1;
        vu8_store(row.lower + x, (vu8)lower);
        if (is_l2) vu8_store(row.upper + x, (vu8)(vu16_mul_high(a, a) + vu16_mul_high(b, b) + carry));
    }
}

/* Where the pixels from `x` are peaks. `rows` are those above, at and below them. */
INLINE vi16 are_peaks(edge_peaks_params p, vi16 gx, vi16 gy, const magnitude_row *rows, size_t x,
                      bool is_l2) {
    magnitudes around[3][3];
    UNROLLED_FOR(j, 3)
        UNROLLED_FOR(i, 3) around[j][i] = load_magnitudes(rows[j], x + i, is_l2);
    /* The tangent of 67.5 degrees is 2 more than that of 22.5. A whole `rise` never equals either product. */
    const vi16 run = absolute(p, gx), rise = absolute(p, gy);
    const vi16 shallow = (vi16)vu16_mul_high((vu16)run, (vu16)vi16_splat(2 * p.tan_22_5));
    const vi16 is_sloped = rise > shallow, is_steep = rise > shallow + run + run, goes_up = (gx ^ gy) < 0;

    const magnitudes above = choose(is_steep, around[0][1], choose(goes_up, around[0][2], around[0][0]));
    const magnitudes below = choose(is_steep, around[2][1], choose(goes_up, around[2][0], around[2][2]));
    const magnitudes before = choose(is_sloped, above, around[1][0]), centre = around[1][1];
    const magnitudes after = choose(is_sloped, below, around[1][2]);
    const vi16 may_tie = is_steep | ~is_sloped;
    return exceeds(centre, before, is_l2) &
           (exceeds(centre, after, is_l2) | (may_tie & ~exceeds(after, centre, is_l2)));
}

INLINE void mark_row(edge_peaks_params p, image_tile t, size_t y, const magnitude_row *rows, bool is_l2) {
    const int16_t *gx = (const int16_t *)in_row(t, 0, y + 1) + 1,
                  *gy = (const int16_t *)in_row(t, 1, y + 1) + 1;
    const magnitudes low = splat_level(p.low), high = splat_level(p.high);
    uint8_t *out = out_row(t, y);
    for (size_t first = 0; first < t.columns; first += PIXELS) {
        vi16 is_above[2];
        UNROLLED_FOR(h, 2)
            is_above[h] = exceeds(load_magnitudes(rows[1], first + h * WORDS + 1, is_l2), low, is_l2);
        if (!vu8_any((vu8)(is_above[0] | is_above[1]))) { /* Most of a photo is smooth. */
            vu8_store(out + first, vu8_splat(0));
            continue;
        }
        UNROLLED_FOR(h, 2) {
            const size_t x = first + h * WORDS;
            const vi16 is_strong = exceeds(load_magnitudes(rows[1], x + 1, is_l2), high, is_l2);
            const vi16 mark = (vi16_splat(p.strong) & is_strong) | (vi16_splat(p.weak) & ~is_strong);
            const vi16 is_peak = are_peaks(p, load_words(gx + x), load_words(gy + x), rows, x, is_l2);
            vi16_store_bytes(out + x, mark & is_peak & is_above[h]);
        }
    }
}

/* Scratch holds both halves of three rows of magnitudes. */
INLINE size_t half_row_items(size_t columns) { return columns + PIXELS; }
INLINE size_t magnitudes_bytes(UNUSED const void *p, size_t columns) {
    return 6 * half_row_items(columns) * sizeof(int16_t);
}
STAGE_SCRATCH(edge_peaks, magnitudes_bytes)

INLINE void mark_tile(edge_peaks_params p, image_tile t, bool is_l2) {
    int16_t *room = t.scratch;
    const size_t pitch = half_row_items(t.columns);
    magnitude_row rows[3];
    UNROLLED_FOR(j, 3) rows[j] = (magnitude_row){room + (3 + j) * pitch, room + j * pitch};
    for (size_t y = 0; y < t.rows + 2; y++) {
        const magnitude_row oldest = rows[0];
        rows[0] = rows[1], rows[1] = rows[2], rows[2] = oldest;
        measure_row(p, t, y, rows[2], is_l2);
        if (y >= 2) mark_row(p, t, y - 2, rows, is_l2);
    }
}

STAGE(edge_peaks, edge_peaks_params) {
    if (p->is_l2)
        mark_tile(*p, t, true);
    else
        mark_tile(*p, t, false);
}
