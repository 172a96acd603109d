/* A float convolution or product whose groups have so few columns that they would leave most of a vector
 * empty.
 *
 * Vectors run along the pixels instead. A block's input is transposed into a plane for each channel, and its
 * results are transposed back. A plane's lines lie end to end, so that narrow images fill the vectors too;
 * what is computed for the padding between them is dropped. With a stride, each phase of it has planes of its
 * own, so that a tap still reads neighbouring floats. The weights are the f32 format's panels. */
#include "kernels/gemm/few_columns.h"

#include "kernels/gemm/dots.h"
#include "vec/transpose.h"

enum {
    TILE_COLS = 4,
    TILE_VECTORS = REGISTERS > 16 ? 4 : 3,
    TILE_PIXELS = TILE_VECTORS * LANES,
};

/* The planes of the tallest block. */
typedef struct {
    size_t phases_down, phases_across;
    size_t pitch;              /* From one line to the next. */
    size_t x_floats, y_floats; /* From one plane to the next, of the input and of the result. */
    size_t x_count, y_count;
} planes;

/* An odd number of cache lines, or the planes would all fall in the same few sets of the cache. */
INLINE size_t spread(size_t floats) { return round_up(floats, LINE_FLOATS) | LINE_FLOATS; }

INLINE planes planes_of(const gemm_params *p) {
    const window_axis *down = &p->window.down, *across = &p->window.across;
    const size_t width = max_size(across->output, 1),
                 pitch = ceil_div(inputs_for(across, width), across->stride);
    const size_t results = round_up(ceil_div(max_block_rows(&p->tiles), width) * pitch, TILE_PIXELS);
    planes all = {.pitch = pitch, .y_floats = spread(results), .y_count = p->shape.groups * p->shape.cols};
    all.phases_down = min_size(down->stride, extent_of(down));
    all.phases_across = min_size(across->stride, extent_of(across));
    all.x_floats = spread(results + ceil_div(extent_of(down), down->stride) * pitch);
    all.x_count = all.phases_down * all.phases_across * p->window.channels;
    return all;
}

INLINE size_t depth_of(const gemm_params *p) { return p->shape.taps * p->shape.depth; }

/* After the driver's part, a thread's scratch holds the planes, and then an offset for each step of depth. */
INLINE size_t offsets_at_bytes(const gemm_params *p, const planes *all) {
    const size_t floats = all->x_count * all->x_floats + all->y_count * all->y_floats;
    return ISA(lw_gemm_driver_scratch_bytes)(p) + floats * sizeof(float);
}

EXPORT_SIZE(few_columns_scratch_bytes, gemm_params) {
    const planes all = planes_of(p);
    return round_up(offsets_at_bytes(p, &all) + depth_of(p) * sizeof(size_t), 64);
}

/* Where in the planes each step of the first group's depth reads, for the first pixel. */
static void find_offsets(const gemm_params *p, const planes *all, size_t *offsets) {
    const window_axis *down = &p->window.down, *across = &p->window.across;
    const size_t channels = p->window.channels, group_channels = channels / p->shape.groups;
    for (size_t y = 0; y < extent_of(down); y += down->dilation)
        for (size_t x = 0; x < extent_of(across); x += across->dilation) {
            const size_t phase = y % down->stride * all->phases_across + x % across->stride;
            const size_t pixel = y / down->stride * all->pitch + x / across->stride;
            for (size_t c = 0; c < group_channels; c++)
                *offsets++ = (phase * channels + c) * all->x_floats + pixel;
        }
}

/* What `lines` lines of output read. With a stride across, `x` is gathered, so a stride's pixels lie
 * together. */
static void to_planes(const gemm_params *p, const planes *all, const float *x, size_t lines, float *to) {
    const sliding *w = &p->window;
    const bool in_place = p->reads == READ_IN_PLACE;
    const size_t pixel = in_place ? w->x_stride : w->channels;
    const size_t line = (in_place ? w->across.input : inputs_for(&w->across, w->across.output)) * pixel;
    const size_t across = w->across.stride * pixel, down = w->down.stride * line;
    const size_t count = all->phases_across * w->channels, pitch = all->pitch;
    for (size_t phase = 0; phase < all->phases_down; phase++, x += line, to += count * all->x_floats) {
        const size_t height = ceil_div(inputs_for(&w->down, lines) - phase, w->down.stride);
        if (pitch == 1 || down == pitch * across)
            transpose_f32(x, pitch == 1 ? down : across, to, all->x_floats, height * pitch, count);
        else
            for (size_t y = 0; y < height; y++)
                transpose_f32(x + y * down, across, to + y * pitch, all->x_floats, pitch, count);
    }
}

static void from_planes(const planes *all, const float *from, size_t lines, size_t width, float *y,
                        size_t y_stride) {
    const size_t run_lines = all->pitch == width ? lines : 1;
    for (size_t line = 0; line < lines; line += run_lines)
        transpose_f32(from + line * all->pitch, all->y_floats, y + line * width * y_stride, y_stride,
                      all->y_count, run_lines * width);
}

/* Here `a` and `c` are planes, the job's rows are their pixels, and each step of depth is a tap. */
INLINE void multiply_columns(const gemm_job *job, size_t col, size_t cols) {
    for (size_t row = 0; row < job->rows; row += TILE_PIXELS) {
        vf32 sums[TILE_COLS][TILE_VECTORS];
        UNROLLED_FOR(i, cols)
            UNROLLED_FOR(j, TILE_VECTORS) sums[i][j] = vf32_splat(job->bias ? job->bias[col + i] : 0.0f);
        const float *weights = (const float *)job->b + col;
        for (size_t k = 0; k < job->taps; k++, weights += LANES) {
            const float *x = (const float *)job->a + job->tap_offsets[k] + row;
            vf32 pixels[TILE_VECTORS];
            UNROLLED_FOR(j, TILE_VECTORS) pixels[j] = vf32_load(x + j * LANES);
            UNROLLED_FOR(i, cols)
                UNROLLED_FOR(j, TILE_VECTORS) vf32_accumulate(&sums[i][j], pixels[j], vf32_splat(weights[i]));
        }
        UNROLLED_FOR(i, cols)
            UNROLLED_FOR(j, TILE_VECTORS) {
                if (job->clamps)
                    sums[i][j] = vf32_clamp(sums[i][j], vf32_splat(job->low), vf32_splat(job->high));
                vf32_store((float *)job->c + (col + i) * job->c_stride + row + j * LANES, sums[i][j]);
            }
    }
}

NOINLINE void multiply_group(const gemm_job *restrict job) {
    for (size_t col = 0; col < job->cols; col += TILE_COLS)
        UNROLLED_FOR(i, TILE_COLS) /* Each width of tile is compiled by itself. */
            if (min_size(job->cols - col, TILE_COLS) == i + 1) multiply_columns(job, col, i + 1);
}

void multiply_few_columns(const gemm_params *p, const context *run, const gemm_job *whole) {
    const planes all = planes_of(p);
    const size_t width = p->window.across.output, lines = whole->rows / width;
    float *x_planes = skip_bytes(run->scratch, ISA(lw_gemm_driver_scratch_bytes)(p));
    if (p->window.down.kernel * p->window.across.kernel * p->shape.groups == 1 && whole->depth >= LANES) {
        multiply_by_dots(whole, x_planes);
        return;
    }
    float *y_planes = x_planes + all.x_count * all.x_floats;
    size_t *offsets = skip_bytes(run->scratch, offsets_at_bytes(p, &all));
    find_offsets(p, &all, offsets);
    to_planes(p, &all, whole->a, lines, x_planes);

    gemm_job part = *whole;
    part.rows = (lines - 1) * all.pitch + width;
    part.taps = depth_of(p), part.tap_offsets = offsets, part.c_stride = all.y_floats;
    for (size_t group = 0; group < p->shape.groups; group++) {
        part.a = x_planes + group * (p->window.channels / p->shape.groups) * all.x_floats;
        part.c = y_planes + group * part.cols * all.y_floats;
        multiply_group(&part);
        part.b = (const float *)part.b + depth_of(p) * LANES;
        if (part.bias) part.bias += part.cols;
    }
    from_planes(&all, y_planes, lines, width, whole->c, whole->c_stride);
}

KERNEL(few_columns, gemm_params) {
    for (size_t item = begin; item < end;) {
        const block b = next_block(&p->tiles, run, &item, end);
        gemm_job job = open_block(p, run, &b);
        set_result(&job, &p->window, &p->after, run, b.matrix * p->tiles.rows + b.row, 0);
        multiply_few_columns(p, run, &job);
        apply_chain(&p->after.chain, run, job.c, job.c_stride, job.row, 0, job.rows,
                    p->shape.groups * job.cols);
    }
}
