/* Depthwise convolution of quantised bytes. Three taps of each channel, a `triple`, are interleaved in one
 * lane, so that a dot product instruction sums them. That reorders the channels as `vbytes_widen` does, and
 * narrowing the sums puts them back. */
#include "kernels/conv/depthwise_i8_params.h"
#include "kernels/gather_i8.h"

enum { TRIPLE_DOTS = (3 + DOT - 1) / DOT, MAX_PLANES = sizeof(weight) == 1 ? 2 : 1 };

EXPORT_CONSTANT(depthwise_i8_block_channels, BYTES);
EXPORT_CONSTANT(depthwise_i8_max_planes, MAX_PLANES);

typedef struct {
    vdot part[TRIPLE_DOTS][4];
} triple;

typedef struct {
    vsum part[4];
} sums;

/* The packed weights of one vector of channels, in the order of `vbytes_widen`. A weight less its zero point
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

INLINE sums add_triple(sums sum, const triple *taps, const triple *weights) {
    UNROLLED_FOR(n, TRIPLE_DOTS)
        UNROLLED_FOR(j, 4) sum.part[j] = vsum_dot(sum.part[j], taps->part[n][j], weights->part[n][j]);
    return sum;
}

INLINE vbytes requantize(sums sum, const channel_block *block, const vformat *format, bool is_plain) {
    vf32 steps[4];
    UNROLLED_FOR(j, 4) steps[j] = vsum_to_f32(sum.part[j]) * block->scale[j];
    if (!is_plain) return round_to_bytes(steps, format) ^ format->flip;
    UNROLLED_FOR(j, 4) sum.part[j] = vsum_round(steps[j]);
    return vbytes_narrow(sum.part, format->zero_point);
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

/* Three rows of the input, read in place from left to right. Padding is a vector of zero points. */
typedef struct {
    const byte *at[3];
    size_t step[3];
    size_t column, width; /* The column wraps around to the left of the image. */
    vbytes padding;
} reader;

INLINE triple read_inner(reader *r) {
    const triple taps = zip(vbytes_load(r->at[0]), vbytes_load(r->at[1]), vbytes_load(r->at[2]));
    UNROLLED_FOR(i, 3) r->at[i] += r->step[i];
    return taps;
}

INLINE triple read_next(reader *r) {
    return __builtin_expect(r->column++ < r->width, 1) ? read_inner(r)
                                                       : zip(r->padding, r->padding, r->padding);
}

/* Each column is zipped once, and added to the sums of every window that it lies in. */
INLINE void slide_3x3(const depthwise_i8_params *p, const channel_block *block, const byte *image, size_t row,
                      size_t end_row, byte *y, size_t stride, size_t planes, bool is_plain) {
    const byte_images x = p->x;
    const size_t y_stride = p->y_stride;
    const vformat format = vformat_of(&p->format);
    const window w = window_of(block, planes);
    const vbytes padding[1] = {vbytes_splat(x.format.zero_point)};
    for (; row < end_row; row++) {
        reader r = {.column = -x.across.before, .width = x.across.input, .padding = padding[0]};
        UNROLLED_FOR(i, 3) {
            const size_t source = row * x.down.stride + i * x.down.dilation - x.down.before;
            r.at[i] =
                source < x.down.input ? image + source * x.across.input * x.channels : (const byte *)padding;
            r.step[i] = source < x.down.input ? x.channels : 0;
        }
        triple taps = read_next(&r);
        sums current = add_column(block->start, &taps, &w, 0), next = current;
        if (stride == 1) {
            taps = read_next(&r);
            current = add_column(current, &taps, &w, 1);
            next = add_column(block->start, &taps, &w, 0);
        }
        for (size_t left = x.across.output; left; left--, y += y_stride) {
            taps = read_next(&r);
            if (stride == 2) {
                current = add_column(current, &taps, &w, 1);
                taps = read_next(&r);
            }
            const sums done = add_column(current, &taps, &w, 2);
            current = stride == 2 ? add_column(block->start, &taps, &w, 0) : add_column(next, &taps, &w, 1);
            if (stride == 1) next = add_column(block->start, &taps, &w, 0);
            vbytes_store(y, requantize(done, block, &format, is_plain));
        }
    }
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

INLINE void slide_strip(const depthwise_i8_params *p, const void *packed, strip s, size_t stride,
                        size_t planes, bool is_plain) {
    for (size_t index = 0; index * BYTES < p->x.channels; index++) {
        const size_t channel = min_size(index * BYTES, p->x.channels - BYTES);
        slide_3x3(p, block_at(packed, index, 3 * planes), s.image + channel, s.row, s.row + s.rows,
                  s.y + channel, stride, planes, is_plain);
    }
}

/* For native bytes, a vector or more of channels, and three neighbouring columns at stride 1 or 2. */
KERNEL(depthwise_3x3_i8, depthwise_i8_params) {
    const void *packed = address_of(run, p->packed);
    for (strip s; begin < end; begin += s.rows) {
        s = strip_at(run, p, begin, end);
        UNROLLED_FOR(n, 2) {
            if (p->x.across.stride != n + 1) continue;
            if (MAX_PLANES > 1 && p->planes > 1)
                slide_strip(p, packed, s, n + 1, MAX_PLANES, p->is_plain);
            else if (p->is_plain)
                slide_strip(p, packed, s, n + 1, 1, true);
            else
                slide_strip(p, packed, s, n + 1, 1, false);
        }
    }
}

INLINE size_t staged_row_bytes(const byte_images *x) {
    return inputs_for(&x->across, max_size(x->across.output, 1)) * x->channels;
}

EXPORT_SIZE(depthwise_i8_row_bytes, byte_images) { return staged_row_bytes(p); }

INLINE triple read_taps(const byte *x, const size_t offsets[3]) {
    return zip(vbytes_load(x + offsets[0]), vbytes_load(x + offsets[1]), vbytes_load(x + offsets[2]));
}

/* One vector of channels of a staged strip. Nine taps in one plane, the usual case, stay in registers. */
INLINE void slide_staged(const depthwise_i8_params *p, const channel_block *block, const byte *x, size_t rows,
                         byte *y, bool is_nine) {
    const size_t channels = p->x.channels, width = p->x.across.output, triples = p->triples,
                 planes = p->planes;
    const size_t x_row = p->x.down.stride * inputs_for(&p->x.across, width) * channels,
                 y_row = width * p->y_stride;
    const size_t x_step = p->is_flat ? BYTES : p->x.across.stride * channels;
    const size_t y_step = p->is_flat ? BYTES : p->y_stride,
                 kept = p->is_flat ? BYTES : min_size(BYTES, channels);
    const vformat format = vformat_of(&p->format);
    const bool is_plain = p->is_plain;
    window w;
    size_t nine[9];
    if (is_nine) w = window_of(block, 1), memcpy(nine, p->tap_offsets, sizeof nine);
    for (size_t row = 0; row < rows; row++, x += x_row, y += y_row)
        for (size_t from = 0, to = 0; to < y_row; from += x_step, to += y_step) {
            sums sum = block->start;
            if (is_nine)
                UNROLLED_FOR(n, 3) {
                    const triple taps = read_taps(x + from, nine + 3 * n);
                    sum = add_column(sum, &taps, &w, n);
                }
            for (size_t n = 0; !is_nine && n < triples; n++) {
                const triple taps = read_taps(x + from, p->tap_offsets + 3 * n);
                sum = add_triple(sum, &taps, &block->weights[n]);
                if (MAX_PLANES > 1 && planes > 1) sum = add_triple(sum, &taps, &block->weights[triples + n]);
            }
            vbytes_store_up_to(y + to, requantize(sum, block, &format, is_plain), min_size(kept, y_row - to));
        }
}

EXPORT_SIZE(depthwise_i8_scratch_bytes, depthwise_i8_params) {
    return inputs_for(&p->x.down, p->strip_rows) * staged_row_bytes(&p->x) + BYTES;
}

/* For any window. It first stages each strip's input, with its padding, in scratch. */
KERNEL(depthwise_i8, depthwise_i8_params) {
    const size_t channels = p->x.channels;
    for (strip s; begin < end; begin += s.rows) {
        s = strip_at(run, p, begin, end);
        const byte_copy copy = {s.image,          run->scratch,           channels,
                                p->x.format.flip, p->x.format.zero_point, false};
        gather_lines(&p->x.down, &p->x.across, (span){s.row, s.row + s.rows}, &copy, pad_bytes, copy_bytes);
        for (size_t index = 0; index * BYTES < channels; index++) {
            const size_t channel = first_channel(index, channels);
            const channel_block *block = block_at(address_of(run, p->packed), index, p->triples * p->planes);
            const byte *x = (const byte *)run->scratch + channel;
            if (p->triples == 3 && p->planes == 1)
                slide_staged(p, block, x, s.rows, s.y + channel, true);
            else
                slide_staged(p, block, x, s.rows, s.y + channel, false);
        }
    }
}

EXPORT_SIZE(depthwise_i8_packed_bytes, pack_depthwise_i8_params) {
    return ceil_div(p->channels, BYTES) * block_bytes(p->planes * ceil_div(p->rows * p->cols, 3));
}

/* A weight less its zero point. Taps go column by column, so each triple is a column of a 3x3 window. */
INLINE int tap_at(const context *run, const pack_depthwise_i8_params *p, size_t channel, size_t tap) {
    const int8_t *weights = address_of(run, p->weights);
    const int32_t *zero_points = address_of(run, p->zero_points);
    const int8_t stored = weights[(channel * p->rows + tap % p->rows) * p->cols + tap / p->rows];
    return (p->is_unsigned ? (uint8_t)stored : stored) - zero_points[channel];
}

KERNEL(pack_depthwise_i8, pack_depthwise_i8_params) {
    const int32_t *bias = address_of(run, p->bias);
    const size_t taps = p->rows * p->cols, triples = ceil_div(taps, 3);
    vbytes numbers;
    for (size_t i = 0; i < BYTES; i++) numbers[i] = (byte)i;
    vsum order[4]; /* Which channel of the vector each lane holds. */
    vbytes_widen(numbers, order);
    for (size_t index = begin; index < end; index++) {
        channel_block *block = block_at(address_of(run, p->packed), index, p->planes * triples);
        memset(block, 0, block_bytes(p->planes * triples));
        for (size_t lane = 0; lane < BYTES; lane++) {
            const size_t c = (first_channel(index, p->channels) + ((int32_t *)order)[lane]) % p->channels;
            int sign = 1; /* Two bytes add up to -255 but not to 255, so such a channel is negated. */
            for (size_t tap = 0; p->planes > 1 && tap < taps; tap++)
                if (tap_at(run, p, c, tap) == 255) sign = -1;
            uint32_t start = bias ? sign * (uint32_t)bias[c] : 0;
            for (size_t tap = 0; tap < taps; tap++) {
                const int whole = sign * tap_at(run, p, c, tap), first = whole >> (p->planes - 1);
                start -= p->x_zero_point * whole;
                for (size_t plane = 0; plane < p->planes; plane++) {
                    weight *dots = (weight *)block->weights[plane * triples + tap / 3].part[tap % 3 / DOT];
                    dots[lane * DOT + tap % 3 % DOT] = (weight)(plane ? whole - first : first);
                }
            }
            ((uint32_t *)&block->start)[lane] = start;
            ((float *)block->scale)[lane] = sign * ((float *)address_of(run, p->scales))[c];
        }
    }
}
