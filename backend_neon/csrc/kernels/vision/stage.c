/* Runs one stage over some rows, and handles the edges of the image for it.
 *
 * A stage runs in place wherever its access windows fit its planes, padding included. The rest of its window
 * goes in small edge tiles, whose inputs are copied to scratch with the border written out. */
#include "kernels/vision/stage.h"

EXPORT_CONSTANT(image_pixels, PIXELS);
EXPORT_CONSTANT(image_pixel_bias, PIXEL_BIAS);

enum { EDGE_ROWS = 32, EDGE_STEPS = 4 }; /* The largest edge tile. */

INLINE size_t edge_stride(const image_access *access) {
    return round_up((EDGE_STEPS - 1) * access->step_bytes + access->width_bytes, 64);
}

/* Scratch holds an edge tile's copy of each input and of the output, and then the stage's own bytes. This
 * is the offset of part `index` of those. */
INLINE size_t scratch_offset(const image_stage_params *p, size_t index) {
    size_t offset = 0;
    for (size_t i = 0; i < index; i++) {
        const image_access *access = i < p->input_count ? &p->inputs[i] : &p->output;
        offset += (EDGE_ROWS + access->height) * edge_stride(access);
    }
    return offset;
}

EXPORT_SIZE(image_stage_scratch_bytes, image_stage_params) {
    return scratch_offset(p, p->input_count + 1) + (p->scratch_bytes ? p->scratch_bytes(p) : 0);
}

INLINE ptrdiff_t min_signed(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
INLINE ptrdiff_t max_signed(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }

/* Row `y` may lie outside the plane's memory, so this counts in integers. */
INLINE uint8_t *row_start(const context *run, const image_plane *plane, ptrdiff_t y) {
    return (uint8_t *)((uintptr_t)address_of(run, plane->start) + y * plane->stride_bytes);
}

/* memcpy, without a call for the few vectors of an edge tile's row. */
INLINE void copy_short(uint8_t *to, const uint8_t *from, size_t count) {
    if (count < PIXELS || count > 2 * PIXELS) {
        memcpy(to, from, count);
        return;
    }
    vu8_store(to, vu8_load(from));
    vu8_store(to + count - PIXELS, vu8_load(from + count - PIXELS));
}

/* The position inside an axis of `size` that one outside it repeats. */
INLINE ptrdiff_t repeated(outside_mode outside, ptrdiff_t at, ptrdiff_t size) {
    if (outside != OUTSIDE_REFLECT || size == 1) return at < 0 ? 0 : size - 1;
    while (at < 0 || at >= size) at = at < 0 ? -at : 2 * size - 2 - at;
    return at;
}

/* Each byte of the border before a row, and then after it, `repeats` a byte of the row or of `constant`. */
typedef struct {
    const uint8_t *constant; /* Or NULL. */
    size_t *repeats;
} border;

/* `room` has a place for each byte of the border. */
INLINE border border_of(const image_access *access, size_t *room) {
    const border found = {access->outside == OUTSIDE_CONSTANT ? access->constant : NULL, room};
    if (!access->left_bytes) return found;
    const ptrdiff_t pixel_bytes = access->pixel_bytes, margin = -access->left_bytes / pixel_bytes;
    const ptrdiff_t width = access->plane.row_bytes / pixel_bytes;
    for (ptrdiff_t x = -margin; x < margin; x++) {
        const size_t source = repeated(access->outside, x < 0 ? x : width + x, width) * pixel_bytes;
        for (ptrdiff_t i = 0; i < pixel_bytes; i++)
            *room++ = found.constant ? (size_t)i % CONSTANT_BYTES : source + i;
    }
    return found;
}

/* Writes the border's bytes among columns [from, to) of `row` to `copy`, which starts at column `from`. */
INLINE void write_border(uint8_t *copy, const uint8_t *row, const image_access *access, border outside,
                         ptrdiff_t from, ptrdiff_t to) {
    const ptrdiff_t margin = -access->left_bytes, row_bytes = access->plane.row_bytes;
    const size_t *repeats = outside.repeats;
    if (outside.constant) row = outside.constant;
    for (ptrdiff_t x = from; x < min_signed(to, 0); x++) copy[x - from] = row[repeats[margin + x]];
    for (ptrdiff_t x = max_signed(from, row_bytes); x < min_signed(to, row_bytes + margin); x++)
        copy[x - from] = row[repeats[margin + x - row_bytes]];
}

INLINE void fill_with(uint8_t *restrict to, const uint8_t *constant, size_t count) {
    for (; count >= CONSTANT_BYTES; count -= CONSTANT_BYTES, to += CONSTANT_BYTES)
        memcpy(to, constant, CONSTANT_BYTES);
    memcpy(to, constant, count);
}

/* Writes columns [from, to) of row `y` to `copy`, border and all. Row 0 would start at `origin`. */
INLINE void copy_with_border(uint8_t *copy, uintptr_t origin, const image_access *access, border outside,
                             ptrdiff_t y, ptrdiff_t from, ptrdiff_t to) {
    const ptrdiff_t height = access->plane.height, row_bytes = access->plane.row_bytes;
    if (y < 0 || y >= height) {
        if (outside.constant) {
            fill_with(copy, outside.constant, to - from);
            return;
        }
        y = repeated(access->outside, y, height);
    }
    const uint8_t *row = (const uint8_t *)(origin + y * access->plane.stride_bytes);
    const ptrdiff_t first = max_signed(from, 0), end = min_signed(to, row_bytes);
    if (first < end) copy_short(copy + (first - from), row + first, end - first);
    write_border(copy, row, access, outside, from, to);
}

/* The tile of `rows` and of steps [first, end), on the planes themselves. */
static image_tile tile_in_place(const context *run, const image_stage_params *p, span rows, size_t first,
                                size_t end) {
    image_tile tile = {
        .out = row_start(run, &p->output.plane, rows.first) + first * p->output.step_bytes,
        .out_stride_bytes = p->output.plane.stride_bytes,
        .y = rows.first,
        .x = first * p->step,
        .rows = rows.end - rows.first,
        .columns = (end - first) * p->step,
        .scratch = (char *)run->scratch + scratch_offset(p, p->input_count + 1),
    };
    for (size_t i = 0; i < p->input_count; i++) {
        const image_access *access = &p->inputs[i];
        const ptrdiff_t y = access->whole ? 0 : (ptrdiff_t)(rows.first >> access->y_shift) + access->top;
        const uintptr_t row = (uintptr_t)row_start(run, &access->plane, y);
        tile.in[i] = (const uint8_t *)(row + first * access->step_bytes + access->left_bytes);
        tile.in_stride_bytes[i] = access->plane.stride_bytes;
    }
    return tile;
}

static void run_edge_tile(const context *run, const image_stage_params *p, span rows, size_t first,
                          size_t end) {
    image_tile tile = tile_in_place(run, p, rows, first, end);
    for (size_t i = 0; i < p->input_count; i++) {
        const image_access access = p->inputs[i];
        if (access.whole) continue;
        const ptrdiff_t top = (ptrdiff_t)(rows.first >> access.y_shift) + access.top;
        const ptrdiff_t bottom = (ptrdiff_t)(((rows.end - 1) >> access.y_shift) + access.height) + access.top;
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
    const image_access *output = &p->output;
    if ((end - 1) * output->step_bytes + output->width_bytes <= p->writable_bytes) {
        p->function(p->params, &tile);
        return;
    }
    const image_tile direct = tile;
    tile.out = (uint8_t *)run->scratch + scratch_offset(p, p->input_count);
    tile.out_stride_bytes = edge_stride(output);
    p->function(p->params, &tile);
    const size_t bytes =
        min_size(end * output->step_bytes, output->plane.row_bytes) - first * output->step_bytes;
    for (size_t row = 0; row < tile.rows; row++) copy_short(out_row(direct, row), out_row(tile, row), bytes);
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
            fill_padding(run, it, max_signed(begin + it->top, 0),
                         min_signed(end - it->top, it->plane.height));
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
