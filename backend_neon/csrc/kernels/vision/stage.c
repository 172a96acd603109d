/* Runs one stage over some rows, and handles the edges of the image for it.
 *
 * A stage runs in place wherever its access windows fit its planes, padding included. The rest of its window
 * goes in small edge tiles, whose inputs are copied to scratch with the border written out. */
#include "kernels/vision/stage_border.h"

EXPORT_CONSTANT(image_pixels, PIXELS);
EXPORT_CONSTANT(image_pixel_bias, PIXEL_BIAS);

enum { EDGE_ROWS = 32, EDGE_STEPS = 4 }; /* The largest edge tile. */

INLINE size_t edge_stride(const image_access *access) {
    return round_up((EDGE_STEPS - 1) * access->step_bytes + access->width_bytes, 64);
}

/* Scratch holds an edge tile's copy of each input and each output, and then the stage's own bytes. This
 * is the offset of part `index` of those. */
INLINE size_t scratch_offset(const image_stage_params *p, size_t index) {
    size_t offset = 0;
    for (size_t i = 0; i < index; i++) {
        const image_access *access = i < p->input_count ? &p->inputs[i] : &p->outputs[i - p->input_count];
        offset += (EDGE_ROWS * access->y_scale + access->height) * edge_stride(access);
    }
    return offset;
}

EXPORT_SIZE(image_stage_scratch_bytes, image_stage_params) {
    return scratch_offset(p, p->input_count + p->output_count) + (p->scratch_bytes ? p->scratch_bytes(p) : 0);
}

/* Row `y` may lie outside the plane's memory, so this counts in integers. */
INLINE uint8_t *row_start(const context *run, const image_plane *plane, ptrdiff_t y) {
    return (uint8_t *)((uintptr_t)address_of(run, plane->start) + y * plane->stride_bytes);
}

/* The first row that row `y` of the stage touches, and the row after its last. */
INLINE ptrdiff_t top_row(const image_access *access, size_t y) {
    return (ptrdiff_t)(y * access->y_scale >> access->y_shift) + access->top;
}
INLINE ptrdiff_t end_row(const image_access *access, size_t y) {
    return top_row(access, y) + (ptrdiff_t)access->height;
}

/* The tile of `rows` and of steps [first, end), on the planes themselves. */
static image_tile tile_in_place(const context *run, const image_stage_params *p, span rows, size_t first,
                                size_t end) {
    image_tile tile = {
        .y = rows.first,
        .x = first * p->step,
        .rows = rows.end - rows.first,
        .columns = (end - first) * p->step,
        .in_height = p->input_count ? p->inputs[0].plane.height : 0,
        .scratch = (char *)run->scratch + scratch_offset(p, p->input_count + p->output_count),
    };
    for (size_t i = 0; i < p->input_count; i++) {
        const image_access *access = &p->inputs[i];
        const ptrdiff_t y = access->whole ? 0 : top_row(access, rows.first);
        const uintptr_t row = (uintptr_t)row_start(run, &access->plane, y);
        tile.in[i] = (const uint8_t *)(row + first * access->step_bytes + access->left_bytes);
        tile.in_stride_bytes[i] = access->plane.stride_bytes;
    }
    for (size_t i = 0; i < p->output_count; i++) {
        const image_access *access = &p->outputs[i];
        tile.out[i] = row_start(run, &access->plane, rows.first) + first * access->step_bytes;
        tile.out_stride_bytes[i] = access->plane.stride_bytes;
    }
    return tile;
}

/* Whether the steps up to `end` would write past the end of an output's row. */
INLINE bool overshoots(const image_access *output, size_t end) {
    return (end - 1) * output->step_bytes + output->width_bytes > output->writable_bytes;
}

static void run_edge_tile(const context *run, const image_stage_params *p, span rows, size_t first,
                          size_t end) {
    image_tile tile = tile_in_place(run, p, rows, first, end);
    for (size_t i = 0; i < p->input_count; i++) {
        const image_access access = p->inputs[i];
        if (access.whole) continue;
        const ptrdiff_t top = top_row(&access, rows.first), bottom = end_row(&access, rows.end - 1);
        const ptrdiff_t from = (ptrdiff_t)(first * access.step_bytes) + access.left_bytes;
        const ptrdiff_t to = from + (ptrdiff_t)((end - first - 1) * access.step_bytes + access.width_bytes);
        const uintptr_t origin = (uintptr_t)row_start(run, &access.plane, 0);
        uint8_t *copy = (uint8_t *)run->scratch + scratch_offset(p, i);
        tile.in[i] = copy;
        tile.in_stride_bytes[i] = edge_stride(&access);
        size_t room[1 - 2 * access.left_bytes];
        const border outside = border_of(&p->inputs[i], room);
        for (ptrdiff_t y = top; y < bottom; y++, copy += edge_stride(&access))
            copy_with_border(copy, origin, &access, outside, y, from, to);
    }
    const image_tile direct = tile;
    for (size_t i = 0; i < p->output_count; i++) {
        if (!overshoots(&p->outputs[i], end)) continue;
        tile.out[i] = (uint8_t *)run->scratch + scratch_offset(p, p->input_count + i);
        tile.out_stride_bytes[i] = edge_stride(&p->outputs[i]);
    }
    p->function(p->params, &tile);
    for (size_t i = 0; i < p->output_count; i++) {
        const image_access *output = &p->outputs[i];
        if (!overshoots(output, end)) continue;
        const size_t bytes =
            min_size(end * output->step_bytes, output->plane.row_bytes) - first * output->step_bytes;
        for (size_t row = 0; row < tile.rows; row++)
            copy_short(nth_out_row(direct, i, row), nth_out_row(tile, i, row), bytes);
    }
}

static void run_edge(const context *run, const image_stage_params *p, span rows, size_t first, size_t end) {
    for (size_t y = rows.first; y < rows.end; y += EDGE_ROWS)
        for (size_t at = first; at < end; at += EDGE_STEPS)
            run_edge_tile(run, p, (span){y, min_size(y + EDGE_ROWS, rows.end)}, at,
                          min_size(at + EDGE_STEPS, end));
}

/* Writes the border into the padding of rows [top, bottom), which may lie above or below the plane. */
static void fill_padding(const context *run, const image_access *padded, ptrdiff_t top, ptrdiff_t bottom) {
    const image_access access = *padded; /* A copy, which no store to a row can change. */
    const ptrdiff_t from = access.left_bytes, to = access.plane.row_bytes - from;
    const uintptr_t origin = (uintptr_t)row_start(run, &access.plane, 0);
    size_t room[1 - 2 * from];
    const border outside = border_of(padded, room);
    for (ptrdiff_t y = top; y < bottom; y++) {
        uint8_t *row = (uint8_t *)(origin + y * access.plane.stride_bytes);
        if (0 <= y && y < (ptrdiff_t)access.plane.height)
            write_border(row + from, row, &access, outside, from, to);
        else
            copy_with_border(row + from, origin, &access, outside, y, from, to);
    }
}

/* The interior comes before the sides: it brings their rows into the cache, and its last step may overshoot
 * into the right side's output. */
KERNEL(image_stage, image_stage_params) {
    for (const image_access *it = p->inputs; it < p->inputs + p->input_count; it++)
        if (it->fills_padding)
            fill_padding(run, it, max_signed(top_row(it, begin), 0),
                         min_signed(end_row(it, end - 1), it->plane.height));
    const size_t top = min_size(max_size(p->interior_rows.first, begin), end);
    const span rows = {top, max_size(min_size(p->interior_rows.end, end), top)}, steps = p->interior_steps;
    run_edge(run, p, (span){begin, rows.first}, 0, p->steps);
    if (rows.first < rows.end && steps.first < steps.end) {
        const image_tile interior = tile_in_place(run, p, rows, steps.first, steps.end);
        p->function(p->params, &interior);
    }
    run_edge(run, p, rows, 0, steps.first);
    run_edge(run, p, rows, steps.end, p->steps);
    run_edge(run, p, (span){rows.end, end}, 0, p->steps);
}

/* An item of work is one row of a whole tensor, padding included. */
KERNEL(image_border, image_access) { fill_padding(run, p, begin + p->top, end + p->top); }
