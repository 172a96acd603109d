/* The usual depthwise window. Each column is zipped once, and added to the sums of every window that it lies
 * in. */
#include "kernels/conv/depthwise_i8.h"

/* These are constants where the loops are inlined. */
typedef struct {
    size_t stride, planes;
    bool is_plain;
} variant;

/* The sums of the windows that the columns so far have begun. `next` is only for stride 1. */
typedef struct {
    sums current, next;
} open_sums;

/* Reads the columns that the current window lacks, and returns its sums. */
INLINE sums slide(open_sums *open, reader *r, const window *w, size_t stride, bool is_inside) {
    triple taps = is_inside ? read_inside(r) : read_next(r);
    if (stride == 2) {
        open->current = add_column(open->current, &taps, w, 1);
        taps = is_inside ? read_inside(r) : read_next(r);
    }
    const sums done = add_column(open->current, &taps, w, 2);
    if (stride == 1) open->current = add_column(open->next, &taps, w, 1);
    *(stride == 1 ? &open->next : &open->current) = add_column(w->block->start, &taps, w, 0);
    return done;
}

INLINE void slide_lines(const depthwise_i8_params *p, const channel_block *block, strip s, variant v) {
    /* In a tile of so many pixels, each sum comes back to the register in which it began. That saves nothing
     * where the weights do not fit in registers either. */
    const size_t tile = v.stride == 1 ? 3 : 2;
    const bool uses_tiles = v.planes == 1 && TRIPLE_DOTS == 1 && REGISTERS >= 32;
    const byte_images x = p->x;
    const size_t y_stride = p->y_stride;
    const vformat format = vformat_of(&p->format);
    const window w = window_of(block, v.planes);
    const vbytes padding = vbytes_splat(x.format.zero_point);
    for (size_t row = s.row; row < s.row + s.rows; row++) {
        reader r = reader_at(&x, s.image, row, 0, &padding);
        triple taps = read_next(&r);
        open_sums open;
        open.current = open.next = add_column(block->start, &taps, &w, 0);
        if (v.stride == 1) {
            taps = read_next(&r);
            open.current = add_column(open.current, &taps, &w, 1);
            open.next = add_column(block->start, &taps, &w, 0);
        }
        size_t left = x.across.output;
        for (size_t tiles = uses_tiles ? min_size(left, columns_inside(&r) / v.stride) / tile : 0; tiles;
             tiles--, left -= tile)
            UNROLLED_FOR(i, tile) {
                vbytes_store(s.y,
                             requantize(slide(&open, &r, &w, v.stride, true), block, &format, v.is_plain));
                s.y += y_stride;
            }
        for (; left; left--, s.y += y_stride)
            vbytes_store(s.y, requantize(slide(&open, &r, &w, v.stride, false), block, &format, v.is_plain));
    }
}

INLINE void slide_strip(const depthwise_i8_params *p, const void *packed, const strip *s, variant v) {
    for (size_t index = 0; index * BYTES < p->x.channels; index++) {
        const size_t channel = min_size(index * BYTES, p->x.channels - BYTES);
        slide_lines(p, block_at(packed, index, 3 * v.planes), channels_of(*s, channel), v);
    }
}

typedef void strip_filter(const depthwise_i8_params *p, const void *packed, const strip *s);

#define DEFINE(name, ...)                                                                                    \
    static void name(const depthwise_i8_params *restrict p, const void *restrict packed,                     \
                     const strip *restrict s) {                                                              \
        slide_strip(p, packed, s, (variant){__VA_ARGS__});                                                   \
    }
DEFINE(plain_3x3_by_1, 1, 1, true)
DEFINE(plain_3x3_by_2, 2, 1, true)
DEFINE(clamped_3x3_by_1, 1, 1, false)
DEFINE(clamped_3x3_by_2, 2, 1, false)
DEFINE(two_plane_3x3_by_1, 1, MAX_PLANES, p->is_plain)
DEFINE(two_plane_3x3_by_2, 2, MAX_PLANES, p->is_plain)

static strip_filter *choose_variant(const depthwise_i8_params *p) {
    const bool is_dense = p->x.across.stride == 1;
    if (MAX_PLANES > 1 && p->planes > 1) return is_dense ? two_plane_3x3_by_1 : two_plane_3x3_by_2;
    if (p->is_plain) return is_dense ? plain_3x3_by_1 : plain_3x3_by_2;
    return is_dense ? clamped_3x3_by_1 : clamped_3x3_by_2;
}

/* For native bytes, a vector or more of channels, and three neighbouring columns at stride 1 or 2. */
KERNEL(depthwise_3x3_i8, depthwise_i8_params) {
    strip_filter *filter = choose_variant(p);
    for (strip s; begin < end; begin += s.rows) {
        s = strip_at(run, p, begin, end);
        filter(p, address_of(run, p->packed), &s);
    }
}
