/* The stencils of the FAST detector. A step is PIXELS pixels. */
#include "kernels/vision/fast_params.h"
#include "kernels/vision/stage.h"
#include "vec/across.h"

enum { RING = 16, RADIUS = 3 };
static const uint8_t RING_ROWS[RING] = {0, 0, 1, 2, 3, 4, 5, 6, 6, 6, 5, 4, 3, 2, 1, 0};
static const uint8_t RING_COLUMNS[RING] = {3, 4, 5, 6, 6, 6, 5, 4, 3, 2, 1, 0, 0, 0, 1, 2};

/* In an arc that is brighter than the centre, the weakest pixel is the darkest. */
INLINE vu8 weaker(vu8 a, vu8 b, bool is_bright) { return is_bright ? vu8_min(a, b) : vu8_max(a, b); }
INLINE vu8 stronger(vu8 a, vu8 b, bool is_bright) { return weaker(a, b, !is_bright); }

/* The weakest pixel of the strongest arc of nine. Each arc is eight from an even place, and one at an end. */
INLINE vu8 strongest_arc(const vu8 *ring, bool is_bright) {
    vu8 twos[RING / 2], fours[RING / 2], best = vu8_splat(is_bright ? 0 : 255);
    UNROLLED_FOR(i, 8) twos[i] = weaker(ring[2 * i], ring[2 * i + 1], is_bright);
    UNROLLED_FOR(i, 8) fours[i] = weaker(twos[i], twos[(i + 1) % 8], is_bright);
    UNROLLED_FOR(i, 8) {
        const vu8 eight = weaker(fours[i], fours[(i + 2) % 8], is_bright);
        const vu8 end = stronger(ring[(2 * i + RING - 1) % RING], ring[(2 * i + 8) % RING], is_bright);
        best = stronger(best, weaker(eight, end, is_bright), is_bright);
    }
    return best;
}

/* No arc is stronger than this, since each holds one pixel of every opposite pair. */
INLINE vu8 bound_on_arcs(const vu8 *ring, bool is_bright) {
    return weaker(stronger(ring[0], ring[8], is_bright), stronger(ring[4], ring[12], is_bright), is_bright);
}

INLINE vu8 contrast_of(vu8 centre, vu8 bright, vu8 dark) {
    return vu8_max(vu8_sub_sat(bright, centre), vu8_sub_sat(centre, dark));
}

STAGE(ring_contrast, ring_contrast_params) {
    const vu8 threshold = vu8_splat(p->threshold);
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *rows[2 * RADIUS + 1];
        UNROLLED_FOR(j, 2 * RADIUS + 1) rows[j] = in_row(t, 0, y + j);
        uint8_t *out = out_row(t, y);
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            vu8 ring[RING], contrast = vu8_splat(0);
            UNROLLED_FOR(i, RING) ring[i] = vu8_load(rows[RING_ROWS[i]] + x + RING_COLUMNS[i]);
            const vu8 centre = vu8_load(rows[RADIUS] + x + RADIUS);
            const vu8 bound = contrast_of(centre, bound_on_arcs(ring, true), bound_on_arcs(ring, false));
            if (vu8_any(vu8_sub_sat(bound, threshold)))
                contrast = contrast_of(centre, strongest_arc(ring, true), strongest_arc(ring, false));
            vu8_store(out + x, contrast & (vu8)(contrast > threshold));
        }
    }
}

STAGE(strict_maxima, stencil_params) {
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *rows[3] = {in_row(t, 0, y), in_row(t, 0, y + 1), in_row(t, 0, y + 2)};
        uint8_t *out = out_row(t, y);
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            const vu8 centre = vu8_load(rows[1] + x + 1);
            vu8 around = vu8_splat(0);
            UNROLLED_FOR(i, 9) around = i == 4 ? around : vu8_max(around, vu8_load(rows[i / 3] + x + i % 3));
            vu8_store(out + x, centre & (vu8)(centre > around));
        }
    }
}
