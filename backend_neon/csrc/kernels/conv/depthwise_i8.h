/* Depthwise convolution of quantised bytes. Three taps of each channel, a `triple`, are interleaved in one
 * lane, so that a dot product instruction sums them. That reorders the channels, as vec/triples.h says,
 * and requantising the sums puts them back. */
#pragma once
#include "kernels/conv/depthwise_i8_params.h"
#include "kernels/window.h"
#include "vec/requantize.h"
#include "vec/triples.h"

enum { TRIPLE_DOTS = (3 + DOT - 1) / DOT, MAX_PLANES = sizeof(weight) == 1 ? 2 : 1 };

typedef struct {
    vdot part[TRIPLE_DOTS][4];
} triple;

typedef struct {
    vsum part[4];
} sums;

/* The packed weights of one vector of channels, in the order of a triple. A weight less its zero point
 * may need nine bits. Where a `weight` has only eight, it is the sum of two `planes`. */
typedef struct {
    sums start;
    vf32 scale[4];
    triple weights[]; /* [planes][triples] */
} channel_block;

INLINE size_t block_bytes(size_t triples) { return sizeof(channel_block) + triples * sizeof(triple); }

INLINE channel_block *block_at(const void *packed, size_t index, size_t triples) {
    return (channel_block *)((const char *)packed + index * block_bytes(triples));
}

/* The last vector ends at the last channel, so it may overlap the one before. */
INLINE size_t first_channel(size_t index, size_t channels) {
    return min_size(index * BYTES, max_size(channels, BYTES) - BYTES);
}

INLINE triple zip(vbytes a, vbytes b, vbytes c) {
    triple taps;
    vdot_zip(a, b, c, taps.part);
    return taps;
}

/* For a vector whose bytes are all the same. Zipping changes nothing there, unless it also widens. */
INLINE triple zip_same(vbytes x) {
    if (sizeof(factor) > 1) return zip(x, x, x);
    triple taps;
    UNROLLED_FOR(j, 4) memcpy(&taps.part[0][j], &x, sizeof(vdot));
    return taps;
}

INLINE sums add_triple(sums sum, const triple *taps, const triple *weights) {
    UNROLLED_FOR(n, TRIPLE_DOTS)
        UNROLLED_FOR(j, 4) sum.part[j] = vsum_dot(sum.part[j], taps->part[n][j], weights->part[n][j]);
    keep_sums_in_step(sum.part);
    return sum;
}

INLINE vbytes requantize(sums sum, const channel_block *block, const vformat *format, bool is_plain) {
    if (is_plain) return vbytes_unzip(scale_to_bytes(sum.part, block->scale, format->zero_point));
    vf32 steps[4];
    UNROLLED_FOR(j, 4) steps[j] = vsum_to_f32(sum.part[j]) * block->scale[j];
    return vbytes_unzip(round_to_bytes(steps, format) ^ format->flip);
}

/* One vector of channels under a 3x3 window. The first plane is a copy, which can stay in registers. */
typedef struct {
    const channel_block *block;
    triple first_plane[3];
    size_t planes;
} window;

INLINE window window_of(const channel_block *block, size_t planes) {
    return (window){block, {block->weights[0], block->weights[1], block->weights[2]}, planes};
}

INLINE sums add_column(sums sum, const triple *taps, const window *w, size_t column) {
    sum = add_triple(sum, taps, &w->first_plane[column]);
    return w->planes > 1 ? add_triple(sum, taps, &w->block->weights[3 + column]) : sum;
}

/* Some output rows of one image. */
typedef struct {
    const byte *image;
    size_t row, rows;
    byte *y;
} strip;

INLINE strip strip_at(const context *run, const depthwise_i8_params *p, size_t item, size_t end) {
    const byte_images *x = &p->x;
    const size_t image = item / x->down.output, row = item % x->down.output;
    return (strip){(const byte *)address_of(run, x->data) +
                       image * x->down.input * x->across.input * x->channels,
                   row, min_size(min_size(p->strip_rows, end - item), x->down.output - row),
                   (byte *)address_of(run, p->y) + item * x->across.output * p->y_stride};
}

INLINE strip channels_of(strip s, size_t first) {
    return (strip){s.image + first, s.row, s.rows, s.y + first};
}

/* Three rows of the input, read in place from left to right. Padding is a vector of zero points. */
typedef struct {
    const byte *at[3];
    size_t step[3];
    size_t column, width; /* The column wraps around to the left of the image. */
    vbytes padding;
} reader;

/* From the window's row `tap` on, for the output line `row`. `padding` must outlive the reader. */
INLINE reader reader_at(const byte_images *x, const byte *image, size_t row, size_t tap,
                        const vbytes *padding) {
    reader r = {.column = -x->across.before, .width = x->across.input, .padding = *padding};
    UNROLLED_FOR(i, 3) {
        const size_t source = row * x->down.stride + (tap + i) * x->down.dilation - x->down.before;
        const bool is_inside = source < x->down.input && tap + i < x->down.kernel;
        r.at[i] = is_inside ? image + source * x->across.input * x->channels : (const byte *)padding;
        r.step[i] = is_inside ? x->channels : 0;
    }
    return r;
}

/* How many of the next columns are inside the image. */
INLINE size_t columns_inside(const reader *r) { return r->column < r->width ? r->width - r->column : 0; }

/* The column that is `ahead` after the next, and is known to be inside. */
INLINE triple peek_inside(const reader *r, size_t ahead) {
    vbytes rows[3];
    UNROLLED_FOR(i, 3) rows[i] = vbytes_load(r->at[i] + ahead * r->step[i]);
    return zip(rows[0], rows[1], rows[2]);
}

INLINE void skip_inside(reader *r, size_t columns) {
    UNROLLED_FOR(i, 3) r->at[i] += columns * r->step[i];
    r->column += columns;
}

INLINE triple read_next(reader *r) {
    if (__builtin_expect(r->column >= r->width, 0)) {
        r->column++;
        return zip_same(r->padding);
    }
    const triple taps = peek_inside(r, 0);
    skip_inside(r, 1);
    return taps;
}
