/* Resizing. Nearest is a pick; bilinear picks pairs of neighbours from the rows it needs, and blends them. */
#include "kernels/vision/resize_image_params.h"
#include "kernels/vision/stage.h"

enum { FRACTION_BITS = 11, ROWS_AT_ONCE = 4 };

/* Rows share the loads of each step's offset and pattern. */
INLINE void pick_rows(pick_params p, image_tile t, size_t y, size_t count) {
    const uint8_t *in[ROWS_AT_ONCE];
    uint8_t *out[ROWS_AT_ONCE], short_rows[ROWS_AT_ONCE][PICK_BYTES];
    UNROLLED_FOR(r, count) {
        in[r] = in_row(t, 0, p.rows[t.y + y + r]), out[r] = out_row(t, y + r);
        if (p.source_bytes < PICK_BYTES) in[r] = memcpy(short_rows[r], in[r], p.source_bytes);
    }
    for (size_t x = 0, i = t.x / p.step; x < t.columns; x += p.step, i++) {
        uint8_t pattern[PICK_BYTES];
        memcpy(pattern, p.patterns + PICK_BYTES * i, PICK_BYTES);
        const size_t offset = p.offsets[i];
        UNROLLED_FOR(r, count) shuffle_16(out[r] + x, in[r] + offset, pattern);
    }
}

/* Any bytes of any rows. A step yields those within PICK_BYTES of the source, and writes that many. */
STAGE(pick, pick_params) {
    size_t y = 0;
    for (; y + ROWS_AT_ONCE <= t.rows; y += ROWS_AT_ONCE) pick_rows(*p, t, y, ROWS_AT_ONCE);
    for (; y < t.rows; y++) pick_rows(*p, t, y, 1);
}

/* A step yields PIXELS bytes, each from a pair of bytes in each of two rows. */
STAGE(blend, blend_params) {
    const int16_t *weights = p->column_weights + 2 * t.x;
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *upper = (const uint8_t *)in_row(t, 0, p->first_rows[t.y + y]) + 2 * t.x;
        const uint8_t *lower = (const uint8_t *)in_row(t, 0, p->last_rows[t.y + y]) + 2 * t.x;
        const int32_t down = p->row_weights[t.y + y];
        uint8_t *out = out_row(t, y);
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            sum32 levels;
            UNROLLED_FOR(q, 4) {
                const size_t at = 2 * x + q * PIXELS / 2;
                const vi16 across = (vi16)vu8_load(weights + at);
                const vi32 top = vi32_pair_sums(vi16_load_bytes(upper + at), across);
                const vi32 bottom = vi32_pair_sums(vi16_load_bytes(lower + at), across);
                const vi32 sum = (top << FRACTION_BITS) + (bottom - top) * down;
                levels.quarter[q] = (sum + (1 << (2 * FRACTION_BITS - 1))) >> (2 * FRACTION_BITS);
            }
            vu8_store(out + x, vu8_from_quarters(levels));
        }
    }
}

INLINE void add_row(uint32_t *restrict sums, const uint8_t *row, size_t count, uint32_t weight) {
    for (size_t x = 0; x < count; x++) sums[x] += row[x] * weight;
}

INLINE void area_row(area_params p, const uint32_t *sums, uint8_t *out, size_t columns, size_t channels) {
    const uint64_t area = p.source[0] * p.source[1];
    const double inverse = 1 / (double)area;
    size_t left = p.target[1]; /* Of the source pixel at `sums`. */
    for (size_t x = 0; x < columns; x++) {
        uint64_t totals[4] = {0};
        size_t wanted = p.source[1];
        for (; wanted > left; wanted -= left, left = p.target[1], sums += channels)
            UNROLLED_FOR(c, channels) totals[c] += sums[c] * left;
        left -= wanted;
        UNROLLED_FOR(c, channels) {
            const int64_t total = (int64_t)(totals[c] + sums[c] * wanted + area / 2);
            /* The estimate is the quotient or one more. */
            const int64_t level = (int64_t)((double)total * inverse + 0.5);
            out[x * channels + c] = (uint8_t)(level - (level * (int64_t)area > total));
        }
    }
}

INLINE size_t sums_bytes(const area_params *p, UNUSED size_t columns) {
    return p->source_width * p->channels * sizeof(uint32_t);
}
STAGE_SCRATCH(area, sums_bytes)

/* The exact mean under each pixel. A tile is whole rows, and scratch holds one of column sums. */
STAGE(area, area_params) {
    const size_t count = p->source_width * p->channels, result_height = p->source[0],
                 row_height = p->target[0];
    for (size_t y = 0; y < t.rows; y++) {
        const size_t top = (t.y + y) * result_height, bottom = top + result_height;
        memset(t.scratch, 0, sums_bytes(p, t.columns));
        for (size_t row = top / row_height; row * row_height < bottom; row++) {
            const size_t overlap = min_size(bottom, (row + 1) * row_height) - max_size(top, row * row_height);
            add_row(t.scratch, in_row(t, 0, row), count, (uint32_t)overlap);
        }
        if (p->channels == 1)
            area_row(*p, t.scratch, out_row(t, y), t.columns, 1);
        else if (p->channels == 3)
            area_row(*p, t.scratch, out_row(t, y), t.columns, 3);
        else
            area_row(*p, t.scratch, out_row(t, y), t.columns, 4);
    }
}
