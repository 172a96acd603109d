/* The 3x3 Sobel and Scharr filters, from bytes to int16, both directions in one pass. A step is PIXELS bytes.
 */
#include "kernels/vision/gradient_params.h"
#include "kernels/vision/stage.h"

enum { SHARED_ROWS = 4 }; /* So many rows of results share their horizontal sums in registers. */

INLINE vi16 smoothed(vi16 before, vi16 at, vi16 after, bool is_scharr) {
    return is_scharr ? 3 * (before + after) + 10 * at : (before + at) + (at + after);
}

/* Widening loads keep the lanes in order. */
INLINE void gradient_rows(gradient_params p, image_tile t, size_t y, size_t count) {
    for (size_t x = 0; x < t.columns; x += PIXELS) {
        sum16 slope[SHARED_ROWS + 2], smooth[SHARED_ROWS + 2];
        const uint8_t *row = (const uint8_t *)in_row(t, 0, y) + x;
        UNROLLED_FOR(r, count + 2) {
            __asm__("" : "+r"(row)); /* Or GCC keeps a pointer for every load, and spills them. */
            UNROLLED_FOR(h, 2) {
                const uint8_t *at = row + h * PIXELS / 2;
                const vi16 left = vi16_load_bytes(at), right = vi16_load_bytes(at + 2 * p.channels);
                slope[r].half[h] = right - left;
                smooth[r].half[h] = smoothed(left, vi16_load_bytes(at + p.channels), right, p.is_scharr);
            }
            row += t.in_stride_bytes[0];
            if (r < 2) continue;
            int16_t *gx = nth_out_row(t, 0, y + r - 2),
                    *gy = nth_out_row(t, p.gives_x && p.gives_y, y + r - 2);
            UNROLLED_FOR(h, 2) {
                const size_t at = x + h * PIXELS / 2;
                const vi16 along_x =
                    smoothed(slope[r - 2].half[h], slope[r - 1].half[h], slope[r].half[h], p.is_scharr);
                if (p.gives_x) vu8_store(gx + at, (vu8)along_x);
                if (p.gives_y) vu8_store(gy + at, (vu8)(smooth[r].half[h] - smooth[r - 2].half[h]));
            }
        }
    }
}

INLINE void gradient_tile(gradient_params p, image_tile t) {
    size_t y = 0;
    for (; y + SHARED_ROWS <= t.rows; y += SHARED_ROWS) gradient_rows(p, t, y, SHARED_ROWS);
    for (; y < t.rows; y++) gradient_rows(p, t, y, 1);
}

/* Each case gets its own loop, with the flags as constants. */
INLINE void gradient_cases(gradient_params p, image_tile t, bool is_scharr) {
    if (p.gives_x && p.gives_y)
        gradient_tile((gradient_params){p.channels, is_scharr, true, true}, t);
    else if (p.gives_x)
        gradient_tile((gradient_params){p.channels, is_scharr, true, false}, t);
    else
        gradient_tile((gradient_params){p.channels, is_scharr, false, true}, t);
}

STAGE(gradient, gradient_params) {
    if (p->is_scharr)
        gradient_cases(*p, t, true);
    else
        gradient_cases(*p, t, false);
}
