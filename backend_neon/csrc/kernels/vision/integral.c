/* The integral image. Each row needs the one above, so one thread does them all.
 *
 * A running sum along a row would be one long chain of additions. Instead, each pixel gets the sum of the
 * SPAN that end at it, and adds that to the running sum of SPAN pixels earlier. Those loops are vectorised.
 */
#include "kernels/vision/prefetch.h"
#include "kernels/vision/statistics_params.h"

enum { QUAD = 4, SPAN = QUAD * QUAD, MAX_CHANNELS = 4, MARGIN = 64, CHUNK = 64 };
_Static_assert(MARGIN >= SPAN * MAX_CHANNELS, "the zeros before a row must cover a span");

/* Scratch has three rows, each behind a margin of zeros: pixels, sums of QUAD, and sums of SPAN. */
INLINE size_t padded_length(const integral_params *p) {
    return MARGIN + round_up(p->width * p->channels, CHUNK);
}

EXPORT_SIZE(integral_scratch_bytes, integral_params) { return padded_length(p) * (1 + 2 * sizeof(uint16_t)); }

/* CHUNK sums. Each is of QUAD elements, `apart` from each other, that end at its own. */
#define SUM_QUADS(from, to, apart)                                                                           \
    for (ptrdiff_t i = 0; i < CHUNK; i++)                                                                    \
    to[i] = (uint16_t)(from[i] + from[i - (apart)] + from[i - 2 * (apart)] + from[i - 3 * (apart)])

INLINE void add_row(const uint16_t *spans, const uint32_t *above, uint32_t *restrict out, size_t count,
                    size_t block) {
    uint32_t running[SPAN * MAX_CHANNELS] = {0};
    size_t x = 0;
    for (; x + block <= count; x += block)
        for (size_t i = 0; i < block; i++) out[x + i] = above[x + i] + (running[i] += spans[x + i]);
    for (size_t i = 0; x + i < count; i++) out[x + i] = above[x + i] + running[i] + spans[x + i];
}

INLINE void integrate(const context *run, const integral_params *p, ptrdiff_t channels) {
    const size_t count = p->width * channels, stride = count + channels, length = padded_length(p);
    uint16_t *restrict quads = (uint16_t *)run->scratch + MARGIN, *restrict spans = quads + length;
    uint8_t *restrict pixels = (uint8_t *)((uint16_t *)run->scratch + 2 * length) + MARGIN;
    memset(quads - MARGIN, 0, MARGIN * sizeof *quads);
    memset(pixels - MARGIN, 0, MARGIN);
    const uint8_t *in = address_of(run, p->x);
    uint32_t *above = memset(address_of(run, p->y), 0, stride * sizeof *above);
    for (size_t y = 0; y < p->height; y++, above += stride) {
        memcpy(pixels, in + y * p->x_stride, count);
        /* Each pass asks for half of the result's row, so that memory is busy while they compute. */
        for (size_t x = 0; x < count; x += CHUNK) {
            prefetch_part((uintptr_t)(above + stride), 2 * x, 2 * CHUNK);
            SUM_QUADS((pixels + x), (quads + x), channels);
        }
        for (size_t x = 0; x < count; x += CHUNK) {
            prefetch_part((uintptr_t)(above + stride), 2 * (count + x), 2 * CHUNK);
            SUM_QUADS((quads + x), (spans + x), QUAD * channels);
        }
        memset(above + stride, 0, channels * sizeof *above);
        add_row(spans, above + channels, above + stride + channels, count, SPAN * channels);
    }
}

KERNEL(integral, integral_params) {
    if (begin == end) return;
    if (p->channels == 1) integrate(run, p, 1);
    if (p->channels == 3) integrate(run, p, 3);
    if (p->channels == 4) integrate(run, p, 4);
}
