/* Matrix multiplications and direct convolutions, in every format.
 *
 * The driver cuts a thread's share of the result into blocks, and finds each block's input, weights and
 * output. Tiles read each pixel's taps where they lie, so there is no im2col. */
#include "kernels/gemm/driver.h"

#include "kernels/views.h"

/* A thread's scratch holds the format's own part, and then the gathered lines. */
INLINE size_t gathered_offset_bytes(const gemm_params *p) {
    const gemm_format *format = p->shape.format;
    return format->scratch_bytes ? round_up(format->scratch_bytes(p), 64) : 0;
}

EXPORT_SIZE(gemm_driver_scratch_bytes, gemm_params) {
    const sliding *w = &p->window;
    const size_t width = w->across.output;
    if (p->reads == READ_IN_PLACE || !width || !w->down.output) return gathered_offset_bytes(p);
    const size_t straddle = p->tiles.item_rows % width ? width - 1 : 0; /* A block may start within a line. */
    const size_t lines = min_size(w->down.output, ceil_div(max_block_rows(&p->tiles) + straddle, width));
    const size_t items = inputs_for(&w->down, lines) * inputs_for(&w->across, width) * w->channels;
    return round_up(gathered_offset_bytes(p) + items * p->shape.format->a_bytes + sizeof(vf32), 64);
}

gemm_job open_block(const gemm_params *p, const context *run, const block *b) {
    const sliding *w = &p->window;
    const gemm_format *format = p->shape.format;
    const size_t width = w->across.output, image = row_offset(&p->images, b->matrix);
    const span lines = {b->row / width, ceil_div(b->row + b->rows, width)};
    const size_t height = lines.end - lines.first, x_line = w->across.input * w->x_stride;
    const size_t top = image * w->down.input + origin_of(&w->down, lines.first);

    void *const x = skip_bytes(address_of(run, w->x), top * x_line * format->a_bytes), *a = x;
    size_t pixel = w->x_stride, line = x_line;
    if (p->reads != READ_IN_PLACE) {
        a = skip_bytes(run->scratch, gathered_offset_bytes(p));
        pixel = w->channels, line = inputs_for(&w->across, width) * pixel;
        if (b->has_new_rows) format->gather(p, run, image, lines, a);
    }
    const size_t across = w->across.stride * pixel, down = w->down.stride * line;
    const size_t matrix = row_offset(&p->matrices, b->matrix) * p->shape.groups;
    const size_t panel_offset_bytes =
        matrix * matrix_bytes(&p->shape) + b->col * format->column_bytes(&p->shape);
    const size_t next_lines_bytes = inputs_for(&w->down, height) * x_line * format->a_bytes;
    return (gemm_job){
        .rows = b->rows,
        .cols = b->cols,
        .depth = p->shape.depth,
        .a = skip_bytes(a, b->row % width * across * format->a_bytes),
        .a_stride = width == 1 ? down : across,
        .taps = p->shape.taps,
        .tap_offsets = p->tap_offsets,
        .line_rows = width == 1 ? b->rows : width, /* A column of pixels is evenly spaced, like one line. */
        .first_in_line = b->row % width,
        .line_gap = down - width * across,
        .b = skip_bytes(address_of(run, p->weights), panel_offset_bytes),
        .b_is_cold = b->has_new_weights || p->shape.groups > 1,
        .upcoming = p->reads == READ_PLANAR ? NULL : skip_bytes(x, next_lines_bytes),
        .upcoming_items = height * w->down.stride * x_line,
        .tile = p->tile,
        .has_new_rows = b->has_new_rows,
    };
}

KERNEL(gemm_driver, gemm_params) {
    for (size_t item = begin; item < end;) {
        const block b = next_block(&p->tiles, run, &item, end);
        gemm_job job = open_block(p, run, &b);
        job.c_is_cold = true;
        for (size_t group = 0; group < p->shape.groups; group++) {
            if (group) next_group(&job, p);
            set_result(&job, &p->window, &p->after, run, b.matrix * p->tiles.rows + b.row,
                       group * p->shape.cols + b.col);
            p->shape.format->multiply(p, run, &job);
        }
    }
}

/* Of one matrix for each group. */
EXPORT_SIZE(packed_bytes, panels) { return p->groups * matrix_bytes(p); }

EXPORT_SIZE(panel_count, panels) { return p->groups * ceil_div(p->cols, p->format->panel_cols); }

KERNEL(pack, pack_params) {
    const gemm_format *format = p->shape.format;
    const size_t width = format->panel_cols, across = ceil_div(p->shape.cols, width);
    for (size_t item = begin, count; item < end; item += count) {
        const size_t matrix = item / across, col = item % across * width;
        const size_t offset_bytes = matrix * matrix_bytes(&p->shape) + col * format->column_bytes(&p->shape);
        count = min_size(end - item, across - item % across);
        format->pack(p, run, matrix, col, min_size(count * width, p->shape.cols - col),
                     skip_bytes(address_of(run, p->packed), offset_bytes));
    }
}
