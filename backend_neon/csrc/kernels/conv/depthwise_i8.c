/* The depthwise kernel for any window of bytes, and the packing of weights for all three kernels. */
#include "kernels/conv/depthwise_i8.h"
#include "kernels/gather_i8.h"

EXPORT_CONSTANT(depthwise_i8_block_channels, BYTES);
EXPORT_CONSTANT(depthwise_i8_max_planes, MAX_PLANES);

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
    return ceil_div(p->channels, BYTES) * block_bytes(p->planes * ceil_div(p->column_taps * p->cols, 3));
}

/* A weight less its zero point. Taps go column by column, so each triple is a column of a 3x3 window. */
INLINE int tap_at(const context *run, const pack_depthwise_i8_params *p, size_t channel, size_t tap) {
    const int8_t *weights = address_of(run, p->weights);
    const int32_t *zero_points = address_of(run, p->zero_points);
    const size_t row = tap % p->column_taps, col = tap / p->column_taps;
    if (row >= p->rows) return 0;
    const int8_t stored = weights[(channel * p->rows + row) * p->cols + col];
    return (p->is_unsigned ? (uint8_t)stored : stored) - zero_points[channel];
}

KERNEL(pack_depthwise_i8, pack_depthwise_i8_params) {
    const int32_t *bias = address_of(run, p->bias);
    const size_t taps = p->column_taps * p->cols, triples = ceil_div(taps, 3);
    vbytes numbers;
    for (size_t i = 0; i < BYTES; i++) numbers[i] = (byte)i;
    vsum order[4]; /* Where narrowing puts each lane. */
    vbytes_widen(numbers, order);
    for (size_t index = begin; index < end; index++) {
        channel_block *block = block_at(address_of(run, p->packed), index, p->planes * triples);
        memset(block, 0, block_bytes(p->planes * triples));
        for (size_t lane = 0; lane < BYTES; lane++) {
            const size_t in_vector = zipped_byte(((int32_t *)order)[lane]);
            const size_t c = (first_channel(index, p->channels) + in_vector) % p->channels;
            int sign = 1; /* Two bytes add up to -255 but not to 255, so such a channel is negated. */
            for (size_t tap = 0; p->planes > 1 && tap < taps; tap++)
                if (tap_at(run, p, c, tap) == 255) sign = -1;
            uint32_t start = bias ? sign * (uint32_t)bias[c] : 0;
            for (size_t tap = 0; tap < taps; tap++) {
                const int whole = sign * tap_at(run, p, c, tap), first = whole >> (p->planes - 1);
                start -= p->x_zero_point * whole;
                const size_t place = zipped_place(in_vector, tap % 3);
                for (size_t plane = 0; plane < p->planes; plane++) {
                    weight *dots = (weight *)block->weights[plane * triples + tap / 3].part[place / DOT];
                    dots[lane * DOT + place % DOT] = (weight)(plane ? whole - first : first);
                }
            }
            ((uint32_t *)&block->start)[lane] = start;
            ((float *)block->scale)[lane] = sign * ((float *)address_of(run, p->scales))[c];
        }
    }
}
