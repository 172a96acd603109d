/* Packs the weights of integer products, before the first run or, if they are inputs, during each. */
#include "kernels/gemm/tile_i8.h"

/* A column is gathered a piece at a time, so that the arithmetic on it is vectorised. */
enum { PIECE = 512 };

/* Scatters whole groups of one column to its panel, and returns where the next group goes. */
INLINE weight *scatter(weight *to, size_t width, const weight *piece, size_t count) {
    for (size_t k = 0; k < count; k += DEPTH_GROUP, to += width * DEPTH_GROUP)
        memcpy(to, piece + k, DEPTH_GROUP * sizeof(weight));
    return to;
}

/* Gathers `count` bytes of a column, from `depth` on, where depth counts channels within taps. */
INLINE void gather(const pack_i8_params *p, const int8_t *column, size_t depth, size_t count, int8_t *to) {
    const size_t stride = p->channel_stride;
    size_t tap = depth / p->channels, channel = depth % p->channels;
    for (size_t done = 0, length; done < count; done += length, tap++, channel = 0) {
        const int8_t *from = column + tap * p->tap_stride + channel * stride;
        length = min_size(count - done, p->channels - channel);
        if (stride == 1)
            memcpy(to + done, from, length);
        else
            for (size_t i = 0; i < length; i++) to[done + i] = from[i * stride];
    }
}

/* Packs a column, and returns the sum of its weights less their zero point. Wide weights absorb that. */
INLINE uint32_t pack_column(const pack_i8_params *p, const int8_t *column, int32_t zero_point, weight *to,
                            size_t width) {
    const size_t run_depth = p->shape.run_depth;
    const int32_t absorbed = sizeof(weight) > 1 ? zero_point : 0, flip = p->flip;
    uint32_t sum = 0;
    for (size_t run = 0; run < p->shape.runs; run++)
        for (size_t k = 0; k < run_depth; k += PIECE) {
            const size_t count = min_size(PIECE, run_depth - k);
            int8_t bytes[PIECE];
            weight piece[PIECE + DEPTH_GROUP];
            gather(p, column, run * run_depth + k, count, bytes);
            for (size_t i = 0; i < count; i++) {
                const int8_t stored = (int8_t)(bytes[i] ^ flip);
                piece[i] = (weight)(stored - absorbed);
                sum += (uint32_t)stored;
            }
            memset(piece + count, 0, DEPTH_GROUP * sizeof(weight));
            to = scatter(to, width, piece, count);
        }
    return sum - (uint32_t)zero_point * (uint32_t)(p->shape.runs * run_depth);
}

static void pack_ones(const packed_shape *shape, weight *panel) {
    const size_t run_size = padded_run(shape) * LANES;
    memset(panel, 0, shape->runs * run_size * sizeof(weight));
    for (size_t run = 0; run < shape->runs; run++)
        for (size_t k = 0; k < shape->run_depth; k++)
            panel[run * run_size + k / DEPTH_GROUP * LANES * DEPTH_GROUP + k % DEPTH_GROUP] = 1;
}

KERNEL(pack_i8, pack_i8_params) {
    const packed_shape *shape = &p->shape;
    const size_t padded = padded_columns(shape), depth = shape->runs * padded_run(shape);
    const int32_t *zero_points = address_of(run, p->zero_points), *bias = address_of(run, p->bias);
    for (size_t matrix = begin; matrix < end; matrix++) {
        const int8_t *weights = (const int8_t *)address_of(run, p->weights) + matrix * p->matrix_stride;
        void *packed = (char *)address_of(run, p->packed) + matrix * shape->size_bytes;
        uint32_t *starts = packed;
        for (size_t at = 0; at < shape->groups * padded; at++) {
            const size_t column = at % padded, within = column % PANEL_COLUMNS;
            const size_t width = min_size(PANEL_COLUMNS, padded - (column - within));
            weight *panel = panel_at(shape, packed, at - within);
            if (within == 0 && (column + width > shape->columns || !shape->run_depth))
                memset(panel, 0, width * depth * sizeof(weight));
            starts[at] = 0;
            if (column >= shape->columns) continue;
            const size_t source = at / padded * shape->columns + column;
            const uint32_t sum = pack_column(p, weights + source * p->column_stride, zero_points[at],
                                             panel + within * DEPTH_GROUP, width);
            starts[at] = (bias ? (uint32_t)bias[source] : 0) - (uint32_t)p->input_zero_point * sum;
        }
        if (shape->keeps_zero_point) pack_ones(shape, panel_at(shape, packed, shape->groups * padded));
    }
}
