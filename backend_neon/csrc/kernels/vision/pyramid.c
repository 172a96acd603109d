/* Halves and doubles images, with the filter 1 4 6 4 1. A step is STEP pixels of the result. */
#include "kernels/vision/pyramid_sums.h"

/* Holds sums for a row of the larger image, of `pixels`, with its border and with room to overshoot. */
INLINE size_t line_bytes(pyramid_params p, size_t pixels) {
    return round_up(((pixels + 4) * p.channels + 2 * STEP) * sizeof(float), 64);
}

INLINE sums binomial(const sums taps[5], item_type type) {
    const sums outer = add_times(add(taps[0], taps[4], type), 2, taps[2], type);
    return add_times(outer, 4, add(add(taps[1], taps[3], type), taps[2], type), type);
}

/* Copies pixels of `pixel_bytes` with shuffles of 16 bytes: every other one, or each twice. */
typedef struct {
    uint8_t pattern[SHUFFLE_BYTES];
    size_t from_bytes, to_bytes; /* By which each shuffle moves on. */
} pixel_shuffle;

static pixel_shuffle halving(size_t pixel_bytes) {
    const size_t pixels = (SHUFFLE_BYTES + pixel_bytes) / (2 * pixel_bytes);
    pixel_shuffle made = {.from_bytes = 2 * pixels * pixel_bytes, .to_bytes = pixels * pixel_bytes};
    for (size_t i = 0; i < made.to_bytes; i++) made.pattern[i] = (uint8_t)(i + i / pixel_bytes * pixel_bytes);
    return made;
}

/* For pixels of up to 8 bytes. */
static pixel_shuffle doubling(size_t pixel_bytes) {
    const size_t pixels = SHUFFLE_BYTES / (2 * pixel_bytes);
    pixel_shuffle made = {.from_bytes = pixels * pixel_bytes, .to_bytes = 2 * pixels * pixel_bytes};
    for (size_t i = 0; i < made.to_bytes; i++)
        made.pattern[i] = (uint8_t)(i / (2 * pixel_bytes) * pixel_bytes + i % pixel_bytes);
    return made;
}

/* Writes at least `bytes`, and up to SHUFFLE_BYTES more. */
INLINE void shuffle_row(uint8_t *to, const uint8_t *from, size_t bytes, pixel_shuffle how) {
    _Pragma("GCC unroll 4") for (const uint8_t *end = to + bytes; to < end;
                                 to += how.to_bytes, from += how.from_bytes)
        shuffle_16(to, from, how.pattern);
}

/* Grey bytes need no shuffle: a product of pairs filters just the even columns. */
INLINE void halve_grey_bytes(uint8_t *out, const uint8_t *line, size_t columns) {
    const vi16 weights[3] = {(vi16)vi32_splat(1 | 4 << 16), (vi16)vi32_splat(6 | 4 << 16),
                             (vi16)vi32_splat(1)};
    for (size_t x = 0; x < columns; x += STEP) {
        vi32 total[2] = {vi32_splat(128), vi32_splat(128)};
        UNROLLED_FOR(i, 2)
            UNROLLED_FOR(pair, 3)
                total[i] += vi32_pair_sums((vi16)vu8_load(line + 4 * (x + pair) + i * PIXELS), weights[pair]);
        vi16_store_bytes(out + x, vi16_narrow(total[0] >> 8, total[1] >> 8));
    }
}

INLINE size_t down_bytes(const pyramid_params *p, size_t columns) { return 2 * line_bytes(*p, 2 * columns); }
STAGE_SCRATCH(pyramid_down, down_bytes)

/* Filters down the columns into a line, then along that, and keeps every other pixel. */
INLINE void halve(pyramid_params p, image_tile t, item_type type) {
    const size_t pixel_bytes = p.channels * element_bytes(type), elements = 2 * t.columns * p.channels;
    const size_t last = elements + 4 * p.channels - STEP;
    const pixel_shuffle even_pixels = halving(pixel_bytes);
    uint8_t *line = t.scratch, *blurred = line + line_bytes(p, 2 * t.columns);
    sums taps[5];
    for (size_t y = 0; y < t.rows; y++) {
        for (size_t x = 0; x < last + STEP; x += STEP) {
            UNROLLED_FOR(i, 5) taps[i] = load_elements(in_row(t, 0, 2 * y + i), min_size(x, last), type);
            store_sums(line, min_size(x, last), binomial(taps, type), type);
        }
        if (type == ITEM_UINT8 && p.channels == 1) {
            halve_grey_bytes(out_row(t, y), line, t.columns);
            continue;
        }
        for (size_t x = 0; x < elements; x += STEP) {
            UNROLLED_FOR(i, 5) taps[i] = load_sums(line, x + i * p.channels, type);
            store_elements(blurred, x, binomial(taps, type), 8, type);
        }
        shuffle_row(line, blurred, t.columns * pixel_bytes,
                    even_pixels); /* It overshoots, so not in place. */
        memcpy(out_row(t, y), line, t.columns * pixel_bytes);
    }
}

STAGE(pyramid_down, pyramid_params) {
    if (p->type == ITEM_UINT8) halve(*p, t, ITEM_UINT8);
    if (p->type == ITEM_UINT16) halve(*p, t, ITEM_UINT16);
    if (p->type == ITEM_FLOAT32) halve(*p, t, ITEM_FLOAT32);
}

/* Spreading pixels between zeros and filtering by 1 4 6 4 1 is repeating them and filtering by 1 3 3 1. */
INLINE void double_row(uint8_t *line, uint8_t *twice, const uint8_t *in, size_t columns, size_t channels,
                       pixel_shuffle how, item_type type) {
    const size_t pixel_bytes = channels * element_bytes(type);
    if (how.to_bytes)
        shuffle_row(twice, in, (columns + 4) * pixel_bytes, how);
    else
        for (size_t x = 0; x < columns + 4; x++)
            memcpy(twice + x * pixel_bytes, in + x / 2 * pixel_bytes, SHUFFLE_BYTES);
    for (size_t x = 0; x < columns * channels; x += STEP) {
        sums taps[4];
        UNROLLED_FOR(i, 4) taps[i] = load_elements(twice, x + (i + 1) * channels, type);
        store_sums(line, x, add_times(add(taps[0], taps[3], type), 3, add(taps[1], taps[2], type), type),
                   type);
    }
}

/* What becomes of the doubled image. All but the first combine it with a finer level, the second input. */
typedef enum { KEEP, SUBTRACT, ADD, ADD_TO_BYTES } doubled_use;

INLINE void finish(uint8_t *out, const uint8_t *fine, size_t x, sums s, item_type type, doubled_use use) {
    if (use == KEEP) {
        store_elements(out, x, s, 6, type);
    } else if (use == SUBTRACT) {
        vu8_store(out + 2 * x, (vu8)(vi16_load_bytes(fine + x) - rounded(s, 6, type)));
    } else {
        const vi16 total = vi16_add_sat((vi16)vu8_load(fine + 2 * x), rounded(s, 6, type));
        if (use == ADD)
            vu8_store(out + 2 * x, (vu8)total);
        else
            vi16_store_bytes(out + x,
                             (vi16)vu16_min((vu16)vi16_max(total, vi16_splat(0)), (vu16)vi16_splat(255)));
    }
}

INLINE size_t up_bytes(const pyramid_params *p, size_t columns) { return 4 * line_bytes(*p, columns); }
STAGE_SCRATCH(pyramid_up, up_bytes)
STAGE_SCRATCH(laplacian_level, up_bytes)
STAGE_SCRATCH(collapse_level, up_bytes)

/* Doubles each row into a ring of three lines, and then filters down the columns of those. */
INLINE void enlarge(pyramid_params p, image_tile t, item_type type, doubled_use use) {
    const size_t stride = line_bytes(p, t.columns), elements = t.columns * p.channels;
    const pixel_shuffle each_twice = doubling(p.channels * element_bytes(type));
    uint8_t *ring = t.scratch, *twice = ring + 3 * stride;
    for (size_t y = 0, doubled = 0; y < t.rows; y++) {
        const size_t top = (t.y + y) / 2 - t.y / 2;
        for (; doubled < top + 3; doubled++)
            double_row(ring + doubled % 3 * stride, twice, in_row(t, 0, doubled), t.columns, p.channels,
                       each_twice, type);
        const uint8_t *above = ring + top % 3 * stride, *at = ring + (top + 1) % 3 * stride,
                      *below = ring + (top + 2) % 3 * stride, *fine = use == KEEP ? NULL : in_row(t, 1, y);
        uint8_t *out = out_row(t, y);
        for (size_t x = 0; x < elements && (t.y + y) % 2 == 0; x += STEP) {
            const sums outer = add(load_sums(above, x, type), load_sums(below, x, type), type);
            finish(out, fine, x, add_times(outer, 6, load_sums(at, x, type), type), type, use);
        }
        for (size_t x = 0; x < elements && (t.y + y) % 2 == 1; x += STEP) {
            const sums both = add(load_sums(at, x, type), load_sums(below, x, type), type);
            finish(out, fine, x, add_times((sums){0}, 4, both, type), type, use);
        }
    }
}

STAGE(pyramid_up, pyramid_params) {
    if (p->type == ITEM_UINT8) enlarge(*p, t, ITEM_UINT8, KEEP);
    if (p->type == ITEM_UINT16) enlarge(*p, t, ITEM_UINT16, KEEP);
    if (p->type == ITEM_FLOAT32) enlarge(*p, t, ITEM_FLOAT32, KEEP);
}

STAGE(laplacian_level, pyramid_params) { enlarge(*p, t, ITEM_UINT8, SUBTRACT); }

STAGE(collapse_level, pyramid_params) {
    if (p->type == ITEM_INT16) enlarge(*p, t, ITEM_INT16, ADD);
    if (p->type == ITEM_UINT8) enlarge(*p, t, ITEM_INT16, ADD_TO_BYTES);
}

EXPORT_CONSTANT(image_pyramid_step, STEP);
