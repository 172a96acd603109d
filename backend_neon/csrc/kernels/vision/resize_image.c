/* Resizing. Nearest is a pick; bilinear picks pairs of neighbours from the rows it needs, and blends them. */
#include "kernels/vision/resize_image_params.h"
#include "kernels/vision/stage.h"

enum { FRACTION_BITS = 11, ONE = 1 << FRACTION_BITS, ROWS_AT_ONCE = 4 };

/* Goes through the source positions of a `sampling`, as `ResizeImage.taps` defines them, without dividing.
 * A position is `whole + part / divisor`, in 1 / ONE of a pixel. */
typedef struct {
    int64_t whole, part, whole_step, part_step, divisor, last;
} walk;

INLINE walk start_walk(sampling axis) {
    const int64_t source = axis.source, target = axis.target, divisor = 2 * target, step = 2 * source * ONE;
    /* Half a pixel too far, so that it is never negative. */
    const int64_t first = axis.is_centred ? source * ONE + target : target * ONE;
    return (walk){first / divisor - ONE / 2, first % divisor, step / divisor, step % divisor, divisor,
                  (source - 1) * ONE};
}

/* The pixel at or before a position, and the weight of the one after it. */
typedef struct {
    uint32_t pixel, weight;
} sample;

INLINE sample next_sample(walk *at) {
    const size_t position = at->whole < 0 ? 0 : min_size(at->whole, at->last);
    at->part += at->part_step;
    const bool carries = at->part >= at->divisor;
    at->whole += at->whole_step + carries;
    at->part -= carries ? at->divisor : 0;
    return (sample){position >> FRACTION_BITS, position % ONE};
}

/* Step i of row y shuffles the PICK_BYTES at `offsets[i]` of source row `rows[y]` by `patterns[i]`. */
typedef struct {
    uint8_t (*patterns)[PICK_BYTES];
    uint32_t *offsets, *rows;
    uint8_t *sources; /* For making the patterns: the low bits of each byte's place in the source. */
} pick_table;

INLINE size_t pick_row_bytes(const pick_params *p) {
    return p->across.target * p->across.taps * p->layout.channels;
}
INLINE size_t pick_steps(const pick_params *p) { return ceil_div(pick_row_bytes(p), p->step_bytes); }

INLINE pick_table pick_table_at(const pick_params *p, const uint8_t *start) {
    const size_t steps = pick_steps(p);
    uint32_t *offsets = (uint32_t *)(start + steps * PICK_BYTES);
    return (pick_table){(void *)start, offsets, offsets + steps, (uint8_t *)(offsets + steps + p->height)};
}

EXPORT_SIZE(image_pick_table_bytes, pick_params) {
    const size_t steps = pick_steps(p), sources_bytes = pick_row_bytes(p) + PICK_BYTES;
    return steps * PICK_BYTES + (steps + p->height) * sizeof(uint32_t) + sources_bytes;
}

static void list_rows(const pick_params p, uint32_t *rows) {
    if (p.height == p.down.source) {
        for (uint32_t y = 0; y < p.height; y++) rows[y] = y >> p.layout.y_shift;
        return;
    }
    walk at = start_walk(p.down);
    for (size_t y = 0; y < p.height; y += p.down.taps) {
        const size_t row = next_sample(&at).pixel;
        rows[y] = row >> p.layout.y_shift;
        if (p.down.taps == 2)
            rows[y + 1] = (row + 1) >> p.layout.y_shift; /* The image shrinks, so it exists. */
    }
}

INLINE size_t byte_of(pixel_layout layout, size_t x) {
    return (x >> layout.x_shift) * layout.pixel_bytes + layout.first_byte;
}

/* Fills `sources`, with one 8-byte number for all of a result's bytes, and `offsets`. */
static void list_columns(const pick_params p, pick_table table) {
    const size_t taps = p.across.taps, channels = p.layout.channels, result_bytes = taps * channels;
    uint64_t channel_numbers = 0, is_of_tap[2] = {0};
    for (size_t tap = 0; tap < taps; tap++)
        for (size_t channel = 0; channel < channels; channel++) {
            const size_t shift = 8 * (p.interleaves ? channel * taps + tap : tap * channels + channel);
            channel_numbers |= (uint64_t)channel << shift, is_of_tap[tap] |= UINT64_C(1) << shift;
        }
    const size_t row_bytes = pick_row_bytes(&p),
                 last_offset = max_size(p.source_bytes, PICK_BYTES) - PICK_BYTES;
    /* Unless results share pixels, a step that starts within one needs none of its earlier channels. */
    const bool skips_channels = p.interleaves && p.across.source >= p.across.target;
    walk at = start_walk(p.across);
    for (size_t done = 0, next_step = 0; done < row_bytes; done += result_bytes) {
        const size_t x = next_sample(&at).pixel, first = byte_of(p.layout, x);
        const size_t second = byte_of(p.layout, min_size(x + 1, p.across.source - 1));
        const uint64_t bytes =
            channel_numbers + is_of_tap[0] * (first % PICK_BYTES) + is_of_tap[1] * (second % PICK_BYTES);
        memcpy(table.sources + done, &bytes, sizeof bytes);
        if (next_step < done + result_bytes) { /* A step is no shorter than a result. */
            const size_t skipped = skips_channels ? (next_step - done) / 2 : 0;
            *table.offsets++ = min_size(first + skipped, last_offset);
            next_step += p.step_bytes;
        }
    }
    memset(table.sources + row_bytes, 0, PICK_BYTES);
}

INLINE void make_pattern(uint8_t *restrict pattern, const uint8_t *restrict sources, uint8_t offset) {
    typedef uint8_t bytes __attribute__((vector_size(PICK_BYTES), aligned(1)));
    *(bytes *)pattern = (*(const bytes *)sources - offset) & (PICK_BYTES - 1);
}

STAGE(pick_table, pick_params) {
    const pick_table table = pick_table_at(p, t.out[0]);
    list_rows(*p, table.rows);
    list_columns(*p, table);
    for (size_t i = 0, steps = pick_steps(p), step_bytes = p->step_bytes; i < steps; i++)
        make_pattern(table.patterns[i], table.sources + i * step_bytes, table.offsets[i]);
}

/* Rows share the loads of each step's offset and pattern. */
INLINE void pick_rows(pick_params p, pick_table table, image_tile t, size_t y, size_t count) {
    const uint8_t *in[ROWS_AT_ONCE];
    uint8_t *out[ROWS_AT_ONCE], short_rows[ROWS_AT_ONCE][PICK_BYTES];
    UNROLLED_FOR(r, count) {
        in[r] = in_row(t, 0, table.rows[t.y + y + r]), out[r] = out_row(t, y + r);
        if (p.source_bytes < PICK_BYTES) in[r] = memcpy(short_rows[r], in[r], p.source_bytes);
    }
    for (size_t x = 0, i = 0; x < t.columns; x += p.step_bytes, i++) {
        uint8_t pattern[PICK_BYTES];
        memcpy(pattern, table.patterns[i], PICK_BYTES);
        const size_t offset = table.offsets[i];
        UNROLLED_FOR(r, count) shuffle_16(out[r] + x, in[r] + offset, pattern);
    }
}

/* The taps of each result. A step yields those within PICK_BYTES of the source, and writes that many. */
STAGE(pick, pick_params) {
    const pick_params own = *p;
    pick_table table = pick_table_at(p, t.in[1]);
    table.patterns += t.x / p->step_bytes, table.offsets += t.x / p->step_bytes;
    size_t y = 0;
    for (; y + ROWS_AT_ONCE <= t.rows; y += ROWS_AT_ONCE) pick_rows(own, table, t, y, ROWS_AT_ONCE);
    for (; y < t.rows; y++) pick_rows(own, table, t, y, 1);
}

/* A blend's table has the weights of both bytes in each pair, and then a `sample` of the picked rows for
 * each of its own. */
INLINE size_t weights_bytes(const blend_params *p) {
    return 2 * round_up(p->across.target * p->channels, PIXELS) * sizeof(int16_t);
}

EXPORT_SIZE(image_blend_table_bytes, blend_params) {
    return weights_bytes(p) + p->down.target * sizeof(sample);
}

STAGE(blend_table, blend_params) {
    const blend_params b = *p;
    uint32_t *pairs = memset(t.out[0], 0, weights_bytes(p));
    walk across = start_walk(b.across);
    for (size_t x = 0; x < b.across.target; x++) {
        const uint32_t weight = next_sample(&across).weight;
        UNROLLED_FOR(c, 4)
            if (c < b.channels) *pairs++ = weight << 16 | (ONE - weight);
    }
    sample *rows = (sample *)(t.out[0] + weights_bytes(p));
    walk down = start_walk(b.down);
    for (size_t y = 0; y < b.down.target; y++) {
        rows[y] = next_sample(&down);
        if (b.picked_height < b.down.source) rows[y].pixel = 2 * y;
    }
}

/* A step yields PIXELS bytes, each from a pair of bytes in each of two rows. */
STAGE(blend, blend_params) {
    const int16_t *weights = (const int16_t *)in_row(t, 1, 0) + 2 * t.x;
    const sample *rows = (const sample *)(t.in[1] + weights_bytes(p)) + t.y;
    for (size_t y = 0; y < t.rows; y++) {
        const int32_t down = rows[y].weight;
        const uint8_t *upper = (const uint8_t *)in_row(t, 0, rows[y].pixel) + 2 * t.x;
        const uint8_t *lower = (const uint8_t *)in_row(t, 0, rows[y].pixel + (down > 0)) + 2 * t.x;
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
