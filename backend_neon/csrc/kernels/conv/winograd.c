/* 3x3 convolution with fewer multiplications: transform a block of tiles, multiply at each of the (size +
 * 2)^2 points, and transform back, all while the block is in cache.
 *
 * The weights are in slabs of WINOGRAD_COLS columns; a slab holds a packed matrix for each point. Scratch
 * holds a pixel of zeros, the inputs as [point][tile][channel], and a slab's products as [point][tile][col].
 */
#include "kernels/conv/winograd.h"
#include "kernels/conv/winograd_params.h"
#include "kernels/gemm/driver.h"

enum {
    WINOGRAD_COLS = 64,
    SKEW = 16, /* Floats between points, so that they do not all fall in one set of the cache. */
};
EXPORT_CONSTANT(winograd_cols, WINOGRAD_COLS);

typedef struct {
    size_t image, y, x; /* Of its first output. */
} tile_place;

INLINE tile_place place_of(const sliding *w, size_t tile, size_t size) {
    const size_t across = ceil_div(w->across.output, size), down = ceil_div(w->down.output, size);
    return (tile_place){tile / across / down, tile / across % down * size, tile % across * size};
}

INLINE void advance(tile_place *at, const sliding *w, size_t size) {
    if ((at->x += size) < w->across.output) return;
    at->x = 0;
    if ((at->y += size) >= w->down.output) at->y = 0, at->image++;
}

INLINE size_t first_pixel(const sliding *w, tile_place at) {
    return (at.image * w->down.output + at.y) * w->across.output + at.x;
}

INLINE void transform_tile(float *to, size_t point_stride, const float *pixels[][MAX_POINTS], size_t c,
                           size_t width, size_t size) {
    vf32 rows[MAX_POINTS][MAX_POINTS], v[MAX_POINTS];
    UNROLLED_FOR(x, size + 2) {
        UNROLLED_FOR(y, size + 2) v[y] = vf32_load_up_to(pixels[y][x] + c, width);
        transform_inputs(v, size);
        UNROLLED_FOR(y, size + 2) rows[y][x] = v[y];
    }
    UNROLLED_FOR(y, size + 2) {
        transform_inputs(rows[y], size);
        UNROLLED_FOR(x, size + 2) vf32_store_and_step(&to, rows[y][x], point_stride);
    }
}

INLINE void transform_block(const sliding *w, const context *run, const block *b, float *inputs,
                            size_t point_stride, size_t size) {
    const float *zeros = memset(run->scratch, 0, w->channels * sizeof(float));
    tile_place at = place_of(w, b->row, size);
    for (size_t tile = 0; tile < b->rows; tile++, advance(&at, w, size)) {
        const ptrdiff_t top = origin_of(&w->down, at.y), left = origin_of(&w->across, at.x);
        const float *pixels[MAX_POINTS][MAX_POINTS];
        for (size_t y = 0; y < size + 2; y++) {
            const float *line = input_pixel(w, run, at.image, top + y, left);
            const size_t width = top + y < w->down.input ? w->across.input : 0;
            UNROLLED_FOR(x, size + 2) pixels[y][x] = left + x < width ? line + x * w->x_stride : zeros;
        }
        size_t c = 0;
        for (; c + LANES <= w->channels; c += LANES, inputs += LANES)
            transform_tile(inputs, point_stride, pixels, c, LANES, size);
        if (c < w->channels)
            transform_tile(inputs, point_stride, pixels, c, w->channels % LANES, size), inputs += LANES;
    }
}

/* One vector of a tile's outputs, of which rows x cols are inside the image. `out` says where they go. */
INLINE void restore_tile(const gemm_job *out, const float *from, size_t point_stride, size_t line_pixels,
                         size_t c, size_t width, size_t size) {
    vf32 rows[MAX_POINTS][MAX_POINTS], v[MAX_POINTS];
    UNROLLED_FOR(y, size + 2) {
        UNROLLED_FOR(x, size + 2) rows[y][x] = vf32_load_and_step(&from, point_stride);
        transform_products(rows[y], size);
    }
    const vf32 bias = out->bias ? vf32_load_up_to(out->bias + c, width) : vf32_zero();
    const vf32 low = vf32_splat(out->low), high = vf32_splat(out->high);
    UNROLLED_FOR(x, size) {
        if (x >= out->cols) break;
        UNROLLED_FOR(y, size + 2) v[y] = rows[y][x];
        v[1] += bias; /* The point 1 adds to every output. */
        transform_products(v, size);
        UNROLLED_FOR(y, size) {
            if (y >= out->rows) break;
            const size_t pixel = y * line_pixels + x;
            if (out->addend)
                v[y] += vf32_load_up_to((const float *)out->addend + pixel * out->addend_stride + c, width);
            vf32_store_up_to((float *)out->c + pixel * out->c_stride + c, vf32_clamp(v[y], low, high), width);
        }
    }
}

INLINE void restore_block(const winograd_params *p, const context *run, const block *b, size_t col,
                          size_t cols, const float *products, size_t point_stride, size_t size) {
    const sliding *w = &p->window;
    tile_place at = place_of(w, b->row, size);
    for (size_t tile = 0; tile < b->rows; tile++, advance(&at, w, size)) {
        gemm_job out = {.rows = w->down.output - at.y, .cols = w->across.output - at.x};
        set_result(&out, w, &p->after, run, first_pixel(w, at), col);
        size_t c = 0;
        for (; c + LANES <= cols; c += LANES, products += LANES)
            restore_tile(&out, products, point_stride, w->across.output, c, LANES, size);
        if (c < cols)
            restore_tile(&out, products, point_stride, w->across.output, c, cols % LANES, size),
                products += LANES;
    }
}

/* The rest of the epilogue, on each line of each row of the block's tiles. */
static void chain_block(const winograd_params *p, const context *run, const block *b) {
    const sliding *w = &p->window;
    for (size_t tile = 0; tile < b->rows;) {
        const tile_place at = place_of(w, b->row + tile, p->size);
        const size_t pixels = min_size((b->rows - tile) * p->size, w->across.output - at.x);
        for (size_t y = 0; y < min_size(p->size, w->down.output - at.y); y++) {
            const size_t pixel = first_pixel(w, at) + y * w->across.output;
            float *line = (float *)address_of(run, w->y) + pixel * w->y_stride + b->col;
            apply_chain(&p->after.chain, run, line, w->y_stride, pixel, b->col, pixels, b->cols);
        }
        tile += ceil_div(pixels, p->size);
    }
}

EXPORT_SIZE(winograd_scratch_bytes, winograd_params) {
    const size_t inputs = round_up(p->window.channels, LANES);
    const size_t products = min_size(WINOGRAD_COLS, round_up(p->tiles.cols, LANES));
    const size_t point_floats = max_block_rows(&p->tiles) * (inputs + products) + 2 * SKEW;
    return (inputs + (p->size + 2) * (p->size + 2) * point_floats) * sizeof(float);
}

INLINE void convolve_block(const winograd_params *p, const context *run, const block *b, size_t size) {
    const size_t points = (size + 2) * (size + 2), channels = p->window.channels;
    const size_t input_stride = round_up(channels, LANES), inputs_apart = b->rows * input_stride + SKEW;
    float *inputs = (float *)run->scratch + input_stride, *products = inputs + points * inputs_apart;
    if (b->has_new_rows) transform_block(&p->window, run, b, inputs, inputs_apart, size);

    gemm_job part = {
        .rows = b->rows, .depth = channels, .a_stride = input_stride, .b_is_cold = true, .tile = p->tile};
    const float *weights = (const float *)address_of(run, p->weights) + points * channels * b->col;
    for (size_t col = b->col; col < b->col + b->cols; col += WINOGRAD_COLS) {
        part.cols = min_size(WINOGRAD_COLS, b->col + b->cols - col);
        part.c_stride = round_up(part.cols, LANES);
        const size_t products_apart = b->rows * part.c_stride + SKEW;
        for (size_t point = 0; point < points; point++, weights += channels * part.c_stride) {
            part.b = weights;
            part.a = inputs + point * inputs_apart;
            part.c = products + point * products_apart;
            gemm(&part);
        }
        restore_block(p, run, b, col, part.cols, products, products_apart, size);
    }
    if (p->after.chain.count) chain_block(p, run, b);
}

KERNEL(winograd, winograd_params) {
    for (size_t item = begin; item < end;) {
        const block b = next_block(&p->tiles, run, &item, end);
        if (p->size == 2)
            convolve_block(p, run, &b, 2);
        else
            convolve_block(p, run, &b, 4);
    }
}

/* A vector of columns of one channel's 3x3 weights, whose taps are `tap_stride` apart, at every point. */
INLINE void transform_filter(float *to, size_t point_stride, const float *taps, size_t tap_stride,
                             size_t size) {
    vf32 rows[MAX_POINTS][MAX_POINTS], v[MAX_POINTS];
    UNROLLED_FOR(x, 3) {
        UNROLLED_FOR(y, 3) v[y] = vf32_load(taps + (y * 3 + x) * tap_stride);
        transform_weights(v, size);
        UNROLLED_FOR(y, size + 2) rows[y][x] = v[y];
    }
    UNROLLED_FOR(y, size + 2) {
        transform_weights(rows[y], size);
        UNROLLED_FOR(x, size + 2) vf32_store_and_step(&to, rows[y][x], point_stride);
    }
}

EXPORT_SIZE(winograd_packed_bytes, pack_winograd_params) {
    return (p->size + 2) * (p->size + 2) * gemm_packed_floats(p->channels, p->cols) * sizeof(float);
}

KERNEL(pack_winograd, pack_winograd_params) {
    enum { CHUNK = 16 }; /* Channels that are transposed at a time. */
    const size_t points = (p->size + 2) * (p->size + 2), depth = 9 * p->channels;
    const float *weights = address_of(run, p->weights);
    for (size_t slab = begin * WINOGRAD_COLS; slab < end * WINOGRAD_COLS; slab += WINOGRAD_COLS) {
        const size_t cols = min_size(WINOGRAD_COLS, p->cols - slab);
        const size_t point_stride = gemm_packed_floats(p->channels, cols);
        float *packed = (float *)address_of(run, p->packed) + points * p->channels * slab;
        for (size_t first = 0; first < p->channels; first += CHUNK) {
            const size_t count = min_size(CHUNK, p->channels - first);
            for (size_t col = 0; col < cols; col += LANES) {
                float taps[9 * CHUNK * LANES];
                const float *from = weights + (slab + col) * depth + 9 * first;
                gemm_pack_transposed(taps, from, depth, 9 * count, min_size(LANES, cols - col), 9);
                const size_t panel = col / GEMM_NR * GEMM_NR,
                             width = round_up(min_size(GEMM_NR, cols - panel), LANES);
                float *to = packed + panel * p->channels + first * width + (col - panel);
                for (size_t c = 0; c < count; c++, to += width) {
                    if (p->size == 2)
                        transform_filter(to, point_stride, taps + c * LANES, count * LANES, 2);
                    else
                        transform_filter(to, point_stride, taps + c * LANES, count * LANES, 4);
                }
            }
        }
    }
}
