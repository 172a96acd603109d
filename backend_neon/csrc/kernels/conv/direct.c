/* Convolution as a matrix product that reads each pixel's taps where they lie, so nothing is unrolled. */
#include "kernels/conv/direct.h"

INLINE void interleave(float *restrict to, const float *restrict from, size_t plane, size_t pixels,
                       size_t channels) {
    for (size_t i = 0; i < pixels; i++)
        for (size_t c = 0; c < channels; c++) to[i * channels + c] = from[c * plane + i];
}

static void copy_pixels(const conv_params *p, const context *run, float *to, size_t image, size_t y, size_t x,
                        size_t pixels) {
    const sliding *w = &p->window;
    if (p->reads == READ_PLANAR) {
        const size_t plane = w->down.input * w->across.input;
        const float *from = address_of(run, w->x);
        from += image * w->channels * plane + y * w->across.input + x;
        if (w->channels == 3) /* A constant, for which the compiler uses shuffles. */
            interleave(to, from, plane, pixels, 3);
        else
            interleave(to, from, plane, pixels, w->channels);
        return;
    }
    const float *from = input_pixel(w, run, image, y, x);
    if (w->x_stride == w->channels) {
        memcpy(to, from, pixels * w->channels * sizeof(float));
        return;
    }
    for (size_t i = 0; i < pixels; i++)
        memcpy(to + i * w->channels, from + i * w->x_stride, w->channels * sizeof(float));
}

static void copy_padded(const conv_params *p, const context *run, const block *b) {
    const sliding *w = &p->window;
    const size_t height = inputs_for(&w->down, b->rows), width = inputs_for(&w->across, w->across.output);
    const ptrdiff_t top = origin_of(&w->down, b->row), left = -w->across.before;
    const span rows = inside(top, height, 1, w->down.input), cols = inside(left, width, 1, w->across.input);
    /* Without padding at the sides, as in one dimension, the lines are one run of pixels. */
    const size_t lines = left == 0 && width == w->across.input ? rows.end - rows.first : 1;
    const size_t pixels = lines * (cols.end - cols.first);
    float *const start = run->scratch, *done = start;
    for (size_t y = rows.first; pixels && y < rows.end; y += lines) {
        float *to = start + (y * width + cols.first) * w->channels;
        memset(done, 0, (to - done) * sizeof(float));
        copy_pixels(p, run, to, b->matrix, top + y, left + cols.first, pixels);
        done = to + pixels * w->channels;
    }
    memset(done, 0, (start + height * width * w->channels - done) * sizeof(float));
}

product conv_product(const conv_params *p, const context *run, const block *b) {
    const sliding *w = &p->window;
    const bool in_place = p->reads == READ_IN_PLACE;
    const size_t pixel = in_place ? w->x_stride : w->channels;
    const size_t width = in_place ? w->across.input : inputs_for(&w->across, w->across.output);
    const ptrdiff_t top = origin_of(&w->down, b->row);
    if (!in_place && b->has_new_rows) copy_padded(p, run, b);
    return (product){
        .rows = b->rows * w->across.output,
        .cols = b->cols,
        .depth = p->depth,
        .a = in_place ? input_pixel(w, run, b->matrix, top, 0) : run->scratch,
        .a_stride = w->across.stride * pixel,
        .taps = p->taps,
        .tap_offsets = p->tap_offsets,
        .line_rows = w->across.output,
        .line_gap = (w->down.stride * width - w->across.output * w->across.stride) * pixel,
        .b = (const float *)address_of(run, p->weights) + b->col * p->taps * p->depth,
        .b_is_cold = b->has_new_weights || p->groups > 1,
        .upcoming = p->reads == READ_PLANAR
                        ? NULL
                        : input_pixel(w, run, b->matrix, top + inputs_for(&w->down, b->rows), 0),
        .upcoming_floats = b->rows * w->down.stride * w->across.input * w->x_stride,
    };
}

KERNEL(conv, conv_params) {
    const sliding *w = &p->window;
    for (size_t item = begin; item < end;) {
        const block b = next_block(&p->tiles, run, &item, end);
        const size_t line = b.matrix * w->down.output + b.row;
        product part = conv_product(p, run, &b);
        part.c_stride = w->y_stride;
        for (size_t group = 0; group < p->groups; group++, next_group(&part, p)) {
            const size_t col = group * p->tiles.cols + b.col;
            part.c = output_line(w, run, line) + col;
            multiply_block(&part, &p->after, run, line * w->across.output, col);
        }
    }
}
