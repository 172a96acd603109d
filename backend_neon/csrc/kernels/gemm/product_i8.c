/* Integer convolutions and matrix products: blocks of pixels against panels of weights.
 *
 * Tiles read each window where it lies, so there is no im2col. Results that need more than a scale pass
 * through a few rows of sums in the level 1 cache. */
#include "kernels/elementwise/chain.h"
#include "kernels/gemm/tile_i8.h"
#include "kernels/stage_i8.h"

enum { CHUNK_ROWS = 24 }; /* A multiple of every tile's rows. */

/* Some output pixels of one image. */
typedef struct {
    size_t first_pixel, pixels; /* Counted across all images. */
    const factor *factors;
    size_t *row_offsets;
    int32_t *row_sums; /* Of the factors in each window, if the weights keep a zero point. */
    void *packed;
} block;

/* The sums of some rows of a block with one panel. */
typedef struct {
    int32_t sums[CHUNK_ROWS][PANEL_COLUMNS] __attribute__((aligned(64)));
    size_t first_pixel, rows;
    size_t first_column, padded_column, columns;
    const int32_t *starts;
} chunk;

INLINE const dynamic_range *range_of(const context *run, const product_i8_params *p, size_t pixel) {
    const dynamic_range *ranges = address_of(run, p->ranges);
    return ranges ? ranges + pixel / p->range_pixels : NULL;
}

static block open_block(const context *run, const product_i8_params *p, size_t index) {
    const byte_images *x = &p->x;
    const size_t width = x->across.output, image_pixels = x->down.output * width;
    const size_t blocks = ceil_div(image_pixels, p->block_pixels);
    const size_t image = index / blocks, first = index % blocks * p->block_pixels;
    const size_t source = p->image_pairs ? p->image_pairs[2 * image] : image;
    const size_t matrix = p->image_pairs ? p->image_pairs[2 * image + 1] : 0;
    const byte *data =
        (const byte *)address_of(run, x->data) + source * x->down.input * x->across.input * x->channels;
    block b = {.first_pixel = image * image_pixels + first,
               .pixels = min_size(p->block_pixels, image_pixels - first),
               .row_offsets = run->scratch,
               .packed = (char *)address_of(run, p->packed) + matrix * p->shape.size_bytes};
    b.row_sums = (int32_t *)(b.row_offsets + p->block_pixels);

    const size_t first_row = first / width;
    size_t row_size = x->across.input * x->channels;
    if (p->staged) {
        factor *staged = (factor *)round_up((uintptr_t)(b.row_sums + p->block_pixels), 64);
        const dynamic_range *range = range_of(run, p, b.first_pixel);
        const size_t rows = ceil_div(first + b.pixels, width) - first_row;
        stage(x, data, first_row, rows, range ? range->zero_point : x->format.zero_point, sizeof(factor) > 1,
              staged);
        row_size = inputs_for(&x->across, width) * x->channels;
        b.factors = staged;
    } else {
        b.factors = (const factor *)(data + first_row * x->down.stride * row_size);
    }

    const size_t down = x->down.stride * row_size, across = x->across.stride * x->channels;
    if (width == 1) {
        for (size_t i = 0, at = 0; i < b.pixels; i++, at += down) b.row_offsets[i] = at;
        return b;
    }
    for (size_t done = 0, column = first % width, row = 0; done < b.pixels; column = 0, row += down) {
        const size_t stop = min_size(b.pixels, done + width - column);
        for (size_t at = row + column * across; done < stop; done++, at += across) b.row_offsets[done] = at;
    }
    return b;
}

static void sum_rows(const product_i8_params *p, const block *b, panel_product job) {
    static const int32_t zeros[LANES];
    int32_t sums[CHUNK_ROWS][LANES];
    job.panel = panel_at(&p->shape, b->packed, p->shape.groups * padded_columns(&p->shape));
    job.columns = 1;
    job.starts = zeros;
    job.out_stride_bytes = sizeof sums[0];
    for (size_t done = 0; done < b->pixels; done += CHUNK_ROWS) {
        const size_t rows = min_size(CHUNK_ROWS, b->pixels - done);
        multiply_panel(&job, b->row_offsets + done, rows, sums);
        for (size_t i = 0; i < rows; i++) b->row_sums[done + i] = sums[i][0];
    }
}

/* Takes each row's sum times each column's zero point from the sums. */
static void remove_zero_points(chunk *c, const int32_t *row_sums, const int32_t *zero_points) {
    for (size_t j = 0; j < c->columns; j += LANES) {
        const vsum zero_point = vsum_load(zero_points + j);
        for (size_t i = 0; i < c->rows; i++)
            vsum_store(&c->sums[i][j], vsum_load(&c->sums[i][j]) - zero_point * row_sums[i]);
    }
}

/* Where a panel is half a vector of bytes wide, two rows that lie `stride` apart share one. */
enum { ROWS_IN_VECTOR = 4 / PANEL_VECTORS };

#if PANEL_VECTORS == 2
INLINE vbytes load_rows(const byte *from, size_t stride, size_t columns) {
    if (columns == PANEL_COLUMNS) return vbytes_load_halves(from, from + stride);
    byte rows[2][PANEL_COLUMNS] = {0};
    UNROLLED_FOR(i, 2) copy_few(rows[i], from + i * stride, columns);
    return vbytes_load(rows);
}

INLINE void store_rows(byte *to, size_t stride, vbytes x, size_t columns) {
    if (columns == PANEL_COLUMNS) {
        vbytes_store_halves(to, to + stride, x);
        return;
    }
    byte rows[2][PANEL_COLUMNS];
    vbytes_store(rows, x);
    UNROLLED_FOR(i, 2) copy_few(to + i * stride, rows[i], columns);
}
#else
#define load_rows(from, stride, columns) vbytes_load_up_to(from, columns)
#define store_rows(to, stride, x, columns) vbytes_store_up_to(to, x, columns)
#endif

INLINE void finish_bytes(const context *run, const product_i8_params *p, const chunk *c, bool adds) {
    const size_t columns = c->columns, rows = c->rows, stride = p->y_stride,
                 other_stride = p->residual_stride;
    const float *scales = (const float *)address_of(run, p->scales) + c->padded_column;
    byte *y = (byte *)address_of(run, p->y) + c->first_pixel * stride + c->first_column;
    const byte *other =
        adds ? (const byte *)address_of(run, p->residual) + c->first_pixel * other_stride + c->first_column
             : NULL;
    const vformat format = vformat_of(&p->format), other_format = vformat_of(&p->residual_format);
    const vf32 ratio = vf32_splat(p->product_ratio), other_ratio = vf32_splat(p->residual_ratio);
    const vf32 low = vf32_splat((float)(p->product_format.low - p->product_format.zero_point));
    const vf32 high = vf32_splat((float)(p->product_format.high - p->product_format.zero_point));
    size_t at[4]; /* Vectors beyond the panel repeat its first. */
    vf32 scale[4];
    UNROLLED_FOR(j, 4) {
        at[j] = j % PANEL_VECTORS * LANES < columns ? j % PANEL_VECTORS * LANES : 0;
        scale[j] = vf32_load(scales + at[j]);
    }
    for (size_t i = 0; i < rows; i += ROWS_IN_VECTOR) {
        const size_t next = i + 1 < rows; /* A last row stands for its missing neighbour too. */
        vf32 steps[4];
        UNROLLED_FOR(j, 4)
            steps[j] = vsum_to_f32(vsum_load(&c->sums[i + j / PANEL_VECTORS * next][at[j]])) * scale[j];
        if (adds) {
            const vf32 whole = vf32_splat(0x1.8p23f); /* Adding this leaves no room for a fraction. */
            const vbytes bytes = load_rows(other + i * other_stride, next * other_stride, columns);
            vf32 others[4];
            steps_of(vbytes_spread(bytes ^ other_format.flip), &other_format, others);
            UNROLLED_FOR(j, 4)
                steps[j] =
                    (vf32_clamp(steps[j], low, high) + whole - whole) * ratio + others[j] * other_ratio;
        }
        const vbytes result = vbytes_gather(round_to_bytes(steps, &format)) ^ format.flip;
        store_rows(y + i * stride, next * stride, result, columns);
    }
}

/* Some rows of a chunk that were quantised over the same range. */
INLINE void finish_float_rows(const chunk *c, size_t first, size_t end, const float *scales,
                              const float *bias, dynamic_range range, float *y, size_t stride,
                              size_t columns) {
    vsum rest[PANEL_VECTORS] = {0};
    vf32 scale[PANEL_VECTORS] = {0}, shift[PANEL_VECTORS] = {0};
    UNROLLED_FOR(j, PANEL_VECTORS) {
        if (j * LANES >= columns) break;
        rest[j] =
            vsum_load(c->starts + j * LANES) * (range.zero_point - 1); /* The sums began from a 1's share. */
        scale[j] = vf32_load(scales + j * LANES) * range.scale;
        if (bias) shift[j] = vf32_load_up_to(bias + j * LANES, columns - j * LANES);
    }
    for (size_t i = first; i < end; i++)
        UNROLLED_FOR(j, PANEL_VECTORS) {
            if (j * LANES >= columns) break;
            const vf32 result =
                vsum_to_f32(vsum_load(&c->sums[i][j * LANES]) + rest[j]) * scale[j] + shift[j];
            vf32_store_up_to(y + i * stride + j * LANES, result, columns - j * LANES);
        }
}

static void finish_floats(const context *run, const product_i8_params *p, const chunk *c) {
    const float *scales = (const float *)address_of(run, p->scales) + c->padded_column;
    const float *bias = address_of(run, p->float_bias);
    if (bias) bias += c->first_column;
    float *y = (float *)address_of(run, p->y) + c->first_pixel * p->y_stride + c->first_column;
    for (size_t first = 0, end; first < c->rows; first = end) {
        const size_t pixel = c->first_pixel + first;
        const dynamic_range *measured = range_of(run, p, pixel);
        const dynamic_range range = measured ? *measured : (dynamic_range){1.0f, 1};
        end = measured ? min_size(c->rows, first + p->range_pixels - pixel % p->range_pixels) : c->rows;
        if (c->columns == PANEL_COLUMNS)
            finish_float_rows(c, first, end, scales, bias, range, y, p->y_stride, PANEL_COLUMNS);
        else
            finish_float_rows(c, first, end, scales, bias, range, y, p->y_stride, c->columns);
    }
    if (p->chain.count)
        apply_chain(&p->chain, run, y, p->y_stride, c->first_pixel, c->first_column, c->rows, c->columns);
}

/* A chunk's rows lie too far apart for the hardware to see them coming. */
INLINE void prefetch_rows(const context *run, operand tensor, size_t stride, size_t item_bytes,
                          const chunk *c) {
    const char *row =
        (const char *)address_of(run, tensor) + (c->first_pixel * stride + c->first_column) * item_bytes;
    for (size_t i = 0; i < c->rows; i++, row += stride * item_bytes)
        for (size_t at = 0; at < PANEL_COLUMNS * item_bytes; at += 64) __builtin_prefetch(row + at);
}

static void finish(const context *run, const product_i8_params *p, const chunk *c) {
    if (p->result == PRODUCT_FLOATS) {
        finish_floats(run, p, c);
    } else if (p->result == PRODUCT_SUMS) {
        int32_t *y = (int32_t *)address_of(run, p->y) + c->first_pixel * p->y_stride + c->first_column;
        for (size_t i = 0; i < c->rows; i++) memcpy(y + i * p->y_stride, c->sums[i], c->columns * sizeof *y);
    } else if (p->result == PRODUCT_RESIDUAL) {
        finish_bytes(run, p, c, true);
    } else {
        finish_bytes(run, p, c, false);
    }
}

/* Spreads the fetching of the next panel over the steps of this one's tiles. */
INLINE void plan_prefetch(panel_product *job, size_t rows) {
    const size_t step_bytes = PANEL_COLUMNS * DOT * sizeof(weight);
    job->ahead = (uintptr_t)(job->panel + round_up(job->columns, LANES) * job->runs * job->run_depth);
    job->ahead_step_bytes = min_size(64, ceil_div(step_bytes, ceil_div(rows, 6)));
}

static void multiply_block(const context *run, const product_i8_params *p, const block *b, size_t first_panel,
                           size_t end_panel) {
    const packed_shape *shape = &p->shape;
    const size_t panels = ceil_div(shape->columns, PANEL_COLUMNS);
    size_t group = first_panel / panels, column = first_panel % panels * PANEL_COLUMNS;
    chunk c;
    for (size_t panel = first_panel; panel < end_panel; panel++, column += PANEL_COLUMNS) {
        if (column >= shape->columns) column = 0, group++;
        c.first_column = group * shape->columns + column;
        c.padded_column = group * padded_columns(shape) + column;
        c.columns = min_size(PANEL_COLUMNS, shape->columns - column);
        c.starts = (const int32_t *)b->packed + c.padded_column;
        panel_product job = {.factors = b->factors + (group ? group * shape->run_depth : 0),
                             .run_offsets = p->run_offsets,
                             .runs = shape->runs,
                             .run_depth = padded_run(shape),
                             .panel = panel_at(shape, b->packed, c.padded_column),
                             .columns = c.columns,
                             .starts = c.starts,
                             .out_stride_bytes = sizeof c.sums[0],
                             .ahead = (uintptr_t)b->row_offsets};
        if (shape->keeps_zero_point && (column == 0 || panel == first_panel)) sum_rows(p, b, job);
        if (p->prefetches) plan_prefetch(&job, b->pixels);
        if (p->result == PRODUCT_PLAIN) {
            job.scales = (const float *)address_of(run, p->scales) + c.padded_column;
            job.zero_point = p->format.zero_point;
            job.out_stride_bytes = p->y_stride;
            byte *y = (byte *)address_of(run, p->y) + b->first_pixel * p->y_stride + c.first_column;
            multiply_panel(&job, b->row_offsets, b->pixels, y);
            continue;
        }
        for (size_t done = 0; done < b->pixels; done += CHUNK_ROWS) {
            c.first_pixel = b->first_pixel + done;
            c.rows = min_size(CHUNK_ROWS, b->pixels - done);
            if (p->result == PRODUCT_FLOATS) prefetch_rows(run, p->y, p->y_stride, sizeof(float), &c);
            if (p->result == PRODUCT_RESIDUAL) prefetch_rows(run, p->residual, p->residual_stride, 1, &c);
            multiply_panel(&job, b->row_offsets + done, c.rows, c.sums);
            if (shape->keeps_zero_point)
                remove_zero_points(&c, b->row_sums + done,
                                   (const int32_t *)address_of(run, p->zero_points) + c.padded_column);
            finish(run, p, &c);
        }
    }
}

KERNEL(product_i8, product_i8_params) {
    const size_t panels = p->shape.groups * ceil_div(p->shape.columns, PANEL_COLUMNS);
    for (size_t index = begin / panels; index * panels < end; index++) {
        const block b = open_block(run, p, index);
        const size_t first = index * panels;
        multiply_block(run, p, &b, max_size(begin, first) - first, min_size(end - first, panels));
    }
}
