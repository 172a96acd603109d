/* The usual depthwise window. Each column is zipped once, and added to the sums of every window that it lies
 * in. */
#include "kernels/conv/depthwise_i8.h"

/* These are constants where the loops are inlined. */
typedef struct {
    size_t stride, planes;
    bool is_plain, is_small; /* See vec/requantize.h. */
} variant;

/* The windows that the columns so far have begun, and how they end. */
typedef struct {
    sums current, next; /* `next` is only for stride 1. */
    window w;
    vformat format;
    const sums *start;
    vf32 scale[4]; /* A copy for small sums, which leave the registers to keep it. */
} slider;

INLINE sums begin_window(const slider *s, const triple *taps) {
    sums start;
    UNROLLED_FOR(j, 4) start.part[j] = vsum_load_single(&s->start->part[j]);
    return add_column(start, taps, &s->w, 0);
}

/* `slide` for small sums. Each slow step has other work after it, for the sake of in-order cores. */
INLINE vbytes slide_small(slider *s, const triple *taps, size_t stride) {
    sums sum = add_column(s->current, taps, &s->w, 2);
    scale_small(sum.part, s->scale, s->format.zero_point);
    const half_narrowed half = narrow_first_half(sum.part);
    vsum_reload_pair(s->start->part, sum.part);
    if (stride == 1) s->current = add_column(s->next, taps, &s->w, 1);
    vsum_reload_pair(s->start->part + 2, sum.part + 2);
    const vbytes result = narrow_second_half(half);
    *(stride == 1 ? &s->next : &s->current) = add_column(sum, taps, &s->w, 0);
    return result;
}

/* Takes the last column of the current window, and returns that window's result. */
INLINE vbytes slide(slider *s, const triple *taps, variant v) {
    if (v.is_small) return slide_small(s, taps, v.stride);
    const sums done = add_column(s->current, taps, &s->w, 2);
    if (v.stride == 1) s->current = add_column(s->next, taps, &s->w, 1);
    const vbytes result = requantize(done, s->w.block, &s->format, v.is_plain);
    *(v.stride == 1 ? &s->next : &s->current) = begin_window(s, taps);
    return result;
}

INLINE void slide_line(slider *s, reader r, byte *y, size_t y_stride, size_t pixels, variant v) {
    triple taps = read_next(&r);
    s->current = s->next = begin_window(s, &taps);
    if (v.stride == 1) {
        taps = read_next(&r);
        s->current = add_column(s->current, &taps, &s->w, 1);
        s->next = begin_window(s, &taps);
    }
    /* After two columns, each sum is back in the register in which it began. That saves nothing where the
     * weights do not fit in registers either. */
    const bool uses_pairs = v.planes == 1 && TRIPLE_DOTS == 1 && REGISTERS >= 32;
    size_t pairs = uses_pairs ? min_size(pixels * v.stride, columns_inside(&r)) / 2 : 0;
    for (pixels -= pairs * 2 / v.stride; pairs; pairs--, y += y_stride) {
        taps = peek_inside(&r, 0);
        if (v.stride == 1) {
            vbytes_store(y, slide(s, &taps, v));
            y += y_stride;
        } else {
            s->current = add_column(s->current, &taps, &s->w, 1);
        }
        taps = peek_inside(&r, 1);
        skip_inside(&r, 2);
        vbytes_store(y, slide(s, &taps, v));
    }
    for (; pixels; pixels--, y += y_stride) {
        if (v.stride == 2) {
            taps = read_next(&r);
            s->current = add_column(s->current, &taps, &s->w, 1);
        }
        taps = read_next(&r);
        vbytes_store(y, slide(s, &taps, v));
    }
}

INLINE void slide_lines(const depthwise_i8_params *p, const channel_block *block, strip lines, variant v) {
    const byte_images x = p->x;
    const size_t y_stride = p->y_stride;
    const vbytes padding = vbytes_splat(x.format.zero_point);
    slider s = {.w = window_of(block, v.planes), .format = vformat_of(&p->format)};
    sums small_start;
    if (v.is_small) small_starts(&block->start, s.format.zero_point, small_start.part);
    s.start = v.is_small ? &small_start : &block->start;
    UNROLLED_FOR(j, 4) s.scale[j] = block->scale[j];
    for (size_t row = lines.row; row < lines.row + lines.rows; row++, lines.y += x.across.output * y_stride)
        slide_line(&s, reader_at(&x, lines.image, row, 0, &padding), lines.y, y_stride, x.across.output, v);
}

/* For one vector of channels. */
typedef void strip_filter(const depthwise_i8_params *p, const channel_block *block, const strip *lines);

#define DEFINE(name, ...)                                                                                    \
    static void name(const depthwise_i8_params *restrict p, const channel_block *restrict block,             \
                     const strip *restrict lines) {                                                          \
        slide_lines(p, block, *lines, (variant){__VA_ARGS__});                                               \
    }
DEFINE(small_3x3_by_1, 1, 1, true, true)
DEFINE(small_3x3_by_2, 2, 1, true, true)
DEFINE(plain_3x3_by_1, 1, 1, true, false)
DEFINE(plain_3x3_by_2, 2, 1, true, false)
DEFINE(clamped_3x3_by_1, 1, 1, false, false)
DEFINE(clamped_3x3_by_2, 2, 1, false, false)
DEFINE(two_plane_3x3_by_1, 1, MAX_PLANES, p->is_plain, false)
DEFINE(two_plane_3x3_by_2, 2, MAX_PLANES, p->is_plain, false)

static strip_filter *choose_variant(const depthwise_i8_params *p, UNUSED const channel_block *block) {
    const bool is_dense = p->x.across.stride == 1;
    if (MAX_PLANES > 1 && p->planes > 1) return is_dense ? two_plane_3x3_by_1 : two_plane_3x3_by_2;
    if (!p->is_plain) return is_dense ? clamped_3x3_by_1 : clamped_3x3_by_2;
    if (p->format.zero_point % 2 == 0 && are_sums_small(&block->start, block->scale, 9))
        return is_dense ? small_3x3_by_1 : small_3x3_by_2;
    return is_dense ? plain_3x3_by_1 : plain_3x3_by_2;
}

/* For native bytes, a vector or more of channels, and three neighbouring columns at stride 1 or 2. */
KERNEL(depthwise_3x3_i8, depthwise_i8_params) {
    for (strip s; begin < end; begin += s.rows) {
        s = strip_at(run, p, begin, end);
        for (size_t index = 0; index * BYTES < p->x.channels; index++) {
            const channel_block *block = block_at(address_of(run, p->packed), index, 3 * p->planes);
            const strip own = channels_of(s, first_channel(index, p->x.channels));
            choose_variant(p, block)(p, block, &own);
        }
    }
}
