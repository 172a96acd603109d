/* Depthwise windows of 5x5 and 7x7. Each column of a line is zipped once, into scratch, so that the tiles
 * only load and multiply. A column has whole triples there, as it does in this kernel's packed weights. */
#include "kernels/conv/depthwise_i8.h"

enum {
    MAX_KERNEL = 7,
    MAX_STRIDE = 2,
    TILE_PIXELS = REGISTERS / 8, /* Their sums take half of the registers. */
    IS_WORTHWHILE = DOT == 4,    /* Without a dot product of bytes, zipped columns are too large to gain. */
};
EXPORT_CONSTANT(has_depthwise_large_i8, IS_WORTHWHILE);

INLINE size_t column_triples(const byte_images *x) { return ceil_div(x->down.kernel, 3); }

/* Enough for the last tile to be whole. */
INLINE size_t zipped_columns(const byte_images *x) {
    return inputs_for(&x->across, round_up(max_size(x->across.output, 1), TILE_PIXELS));
}

EXPORT_SIZE(depthwise_large_i8_scratch_bytes, depthwise_i8_params) {
    return zipped_columns(&p->x) * column_triples(&p->x) * sizeof(triple);
}

/* Scratch has a row of triples for each three rows of the window. */
INLINE void zip_line(const byte_images *x, const byte *image, size_t row, triple *zipped) {
    const vbytes padding = vbytes_splat(x->format.zero_point);
    for (size_t tap = 0; tap < x->down.kernel; tap += 3) {
        reader r = reader_at(x, image, row, tap, &padding);
        for (size_t left = zipped_columns(x); left; left--) *zipped++ = read_next(&r);
    }
}

/* Adds three rows of each pixel's window. A column's weights are `height` triples after the last's. */
INLINE void add_rows(sums *sum, const triple *zipped, const triple *weights, size_t height, size_t kernel,
                     size_t stride) {
    UNROLLED_FOR(n, TRIPLE_DOTS)
        UNROLLED_FOR(j, 4) {
            vdot value[(TILE_PIXELS - 1) * MAX_STRIDE + MAX_KERNEL];
            UNROLLED_FOR(col, (TILE_PIXELS - 1) * stride + kernel)
                value[col] = vdot_load_single(&zipped[col].part[n][j]);
            vdot next = vdot_load_single(&weights->part[n][j]);
            UNROLLED_FOR(tap, kernel) {
                const vdot filter = next; /* Loaded a tap ahead, as in-order cores would wait for it. */
                if (tap + 1 < kernel) next = vdot_load_single(&weights[(tap + 1) * height].part[n][j]);
                UNROLLED_FOR(i, TILE_PIXELS)
                    sum[i].part[j] = vsum_dot(sum[i].part[j], value[i * stride + tap], filter);
            }
        }
}

INLINE void filter_line(const depthwise_i8_params *p, const channel_block *block, const triple *zipped,
                        byte *y, size_t kernel, size_t stride) {
    const size_t width = p->x.across.output, height = column_triples(&p->x), columns = zipped_columns(&p->x);
    const vformat format = vformat_of(&p->format);
    for (size_t first = 0; first < width; first += TILE_PIXELS) {
        sums sum[TILE_PIXELS];
        UNROLLED_FOR(i, TILE_PIXELS) sum[i] = block->start;
        for (size_t plane = 0; plane < p->planes; plane++) {
            for (size_t n = 0; n < height; n++)
                add_rows(sum, zipped + n * columns + first * stride, block->weights + plane * p->triples + n,
                         height, kernel, stride);
        }
        UNROLLED_FOR(i, TILE_PIXELS)
            if (first + i < width)
                vbytes_store(y + (first + i) * p->y_stride, requantize(sum[i], block, &format, p->is_plain));
    }
}

typedef void line_filter(const depthwise_i8_params *p, const channel_block *block, const triple *zipped,
                         byte *y);

#define DEFINE(kernel, stride)                                                                               \
    static void large_##kernel##_by_##stride(const depthwise_i8_params *restrict p,                          \
                                             const channel_block *restrict block,                            \
                                             const triple *restrict zipped, byte *y) {                       \
        if (IS_WORTHWHILE) filter_line(p, block, zipped, y, kernel, stride);                                 \
    }
DEFINE(5, 1)
DEFINE(5, 2)
DEFINE(7, 1)
DEFINE(7, 2)

static line_filter *const FILTERS[MAX_KERNEL + 1][MAX_STRIDE + 1] = {
    [5] = {NULL, large_5_by_1, large_5_by_2},
    [7] = {NULL, large_7_by_1, large_7_by_2},
};

/* For native bytes, a vector or more of channels, and neighbouring columns at stride 1 or 2. */
KERNEL(depthwise_large_i8, depthwise_i8_params) {
    const byte_images x = p->x;
    for (strip s; begin < end; begin += s.rows) {
        s = strip_at(run, p, begin, end);
        for (size_t index = 0; index * BYTES < x.channels; index++) {
            const channel_block *block = block_at(address_of(run, p->packed), index, p->triples * p->planes);
            const strip own = channels_of(s, first_channel(index, x.channels));
            for (size_t line = 0; line < s.rows; line++) {
                zip_line(&x, own.image, own.row + line, run->scratch);
                FILTERS[x.across.kernel][x.across.stride](p, block, run->scratch,
                                                          own.y + line * x.across.output * p->y_stride);
            }
        }
    }
}
