/* Runs a pipeline's stages strip by strip, and is the edge path for all of them.
 *
 * A stage runs in place wherever its access windows fit its planes, padding included. The rest of its window
 * goes in small tiles through buffers in scratch, where the border is written out. */
#include "kernels/vision/stage.h"

EXPORT_CONSTANT(image_pixels, PIXELS);
EXPORT_CONSTANT(image_pixel_bias, PIXEL_BIAS);

typedef struct {
    const context *run;
    const image_plane *planes;
    row_range *held; /* The rows that each strip has now. */
    void *stage_scratch;
} pipeline;

INLINE ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
INLINE ptrdiff_t greatest(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }
INLINE uint8_t *in_scratch(const pipeline *line, size_t offset) {
    return (uint8_t *)line->run->scratch + offset;
}

/* Where row `y` starts. In a strip that may be outside the buffer, so this counts in integers. */
static uint8_t *row_start(const pipeline *line, size_t index, ptrdiff_t y) {
    const image_plane *plane = &line->planes[index];
    if (!plane->is_strip)
        return (uint8_t *)((uintptr_t)address_of(line->run, plane->tensor) + y * plane->stride_bytes);
    const uint8_t *first = in_scratch(line, plane->strip_offset_bytes + plane->left_bytes);
    return (uint8_t *)((uintptr_t)first + (y - line->held[index].first) * plane->stride_bytes);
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

/* Writes the border's bytes among columns [from, to) of `row` to `copy`, which starts at column `from`. */
INLINE void write_border(uint8_t *copy, const uint8_t *row, ptrdiff_t row_bytes, const image_access *access,
                         ptrdiff_t from, ptrdiff_t to) {
    const ptrdiff_t margin = -access->left_bytes;
    const size_t *repeats = access->border_bytes;
    if (access->constant_row) row = access->constant_row;
    for (ptrdiff_t x = from; x < least(to, 0); x++) copy[x - from] = row[repeats[margin + x]];
    for (ptrdiff_t x = greatest(from, row_bytes); x < least(to, row_bytes + margin); x++)
        copy[x - from] = row[repeats[margin + x - row_bytes]];
}

/* Writes columns [from, to) of row `y` to `copy`, border and all. Row 0 would start at `origin`. */
INLINE void copy_with_border(uint8_t *copy, uintptr_t origin, const image_plane *plane,
                             const image_access *access, ptrdiff_t y, ptrdiff_t from, ptrdiff_t to) {
    const ptrdiff_t height = plane->height, row_bytes = plane->row_bytes;
    if (y < 0 || y >= height) {
        if (access->constant_row) {
            memcpy(copy, access->constant_row, to - from);
            return;
        }
        y = access->border_rows[(y < 0 ? y : y - height) - access->top];
    }
    const uint8_t *row = (const uint8_t *)(origin + y * plane->stride_bytes);
    const ptrdiff_t first = greatest(from, 0), end = least(to, row_bytes);
    if (first < end) copy_short(copy + (first - from), row + first, end - first);
    write_border(copy, row, row_bytes, access, from, to);
}

/* The tile of `rows` and of steps [first, end), on the planes themselves. */
static image_tile tile_in_place(const pipeline *line, const image_stage *stage, row_range rows, size_t first,
                                size_t end) {
    image_tile tile = {
        .out = row_start(line, stage->output.plane, rows.first) + first * stage->output.step_bytes,
        .out_stride_bytes = line->planes[stage->output.plane].stride_bytes,
        .y = rows.first,
        .x = first * stage->step,
        .rows = rows.end - rows.first,
        .columns = (end - first) * stage->step,
        .scratch = line->stage_scratch,
    };
    for (size_t i = 0; i < stage->input_count; i++) {
        const image_access *access = &stage->inputs[i];
        const ptrdiff_t y = access->whole ? 0 : (ptrdiff_t)(rows.first >> access->y_shift) + access->top;
        const uintptr_t row = (uintptr_t)row_start(line, access->plane, y);
        tile.in[i] = (const uint8_t *)(row + first * access->step_bytes + access->left_bytes);
        tile.in_stride_bytes[i] = line->planes[access->plane].stride_bytes;
    }
    return tile;
}

static void run_edge_tile(const pipeline *line, const image_stage *stage, row_range rows, size_t first,
                          size_t end) {
    image_tile tile = tile_in_place(line, stage, rows, first, end);
    for (size_t i = 0; i < stage->input_count; i++) {
        const image_access access = stage->inputs[i];
        if (access.whole) continue;
        const image_plane plane = line->planes[access.plane];
        const ptrdiff_t top = (ptrdiff_t)(rows.first >> access.y_shift) + access.top;
        const ptrdiff_t bottom = (ptrdiff_t)(((rows.end - 1) >> access.y_shift) + access.height) + access.top;
        const ptrdiff_t from = (ptrdiff_t)(first * access.step_bytes) + access.left_bytes;
        const ptrdiff_t to = from + (ptrdiff_t)((end - first - 1) * access.step_bytes + access.width_bytes);
        const uintptr_t origin = (uintptr_t)row_start(line, access.plane, 0);
        uint8_t *copy = in_scratch(line, access.edge_offset_bytes);
        tile.in[i] = copy;
        tile.in_stride_bytes[i] = access.edge_stride_bytes;
        for (ptrdiff_t y = top; y < bottom; y++, copy += access.edge_stride_bytes)
            copy_with_border(copy, origin, &plane, &access, y, from, to);
    }
    const image_access *output = &stage->output;
    if ((end - 1) * output->step_bytes + output->width_bytes <= stage->writable_bytes) {
        stage->function(stage->params, &tile);
        return;
    }
    const image_tile direct = tile;
    tile.out = in_scratch(line, output->edge_offset_bytes);
    tile.out_stride_bytes = output->edge_stride_bytes;
    stage->function(stage->params, &tile);
    const size_t bytes = min_size(end * output->step_bytes, line->planes[output->plane].row_bytes) -
                         first * output->step_bytes;
    for (size_t row = 0; row < tile.rows; row++) copy_short(out_row(direct, row), out_row(tile, row), bytes);
}

static void run_edge(const pipeline *line, const image_stage *stage, row_range rows, size_t first,
                     size_t end) {
    for (size_t y = rows.first; y < rows.end; y += EDGE_ROWS)
        for (size_t at = first; at < end; at += EDGE_STEPS)
            run_edge_tile(line, stage, (row_range){y, min_size(y + EDGE_ROWS, rows.end)}, at,
                          min_size(at + EDGE_STEPS, end));
}

/* Gives the rows of a strip that `rows` read their left and right border. */
static void fill_strip_padding(const pipeline *line, const image_access *access, row_range rows) {
    const image_plane *plane = &line->planes[access->plane];
    const ptrdiff_t top = greatest((ptrdiff_t)rows.first + access->top, 0), row_bytes = plane->row_bytes;
    const ptrdiff_t bottom = least((ptrdiff_t)rows.end - access->top, plane->height),
                    left = access->left_bytes;
    const image_access border = *access;
    uint8_t *row = row_start(line, access->plane, top);
    for (ptrdiff_t y = top; y < bottom; y++, row += plane->stride_bytes)
        write_border(row + left, row, row_bytes, &border, left, row_bytes - left);
}

/* The interior comes before the sides: it brings their rows into the cache, and its last step may overshoot
 * into the right side's output. */
static void run_stage(const pipeline *line, const image_stage *stage, row_range rows) {
    for (size_t i = 0; i < stage->input_count; i++)
        if (stage->inputs[i].fills_padding) fill_strip_padding(line, &stage->inputs[i], rows);
    const size_t top = min_size(max_size(stage->first_row, rows.first), rows.end);
    const row_range inner = {top, max_size(min_size(stage->end_row, rows.end), top)};
    run_edge(line, stage, (row_range){rows.first, inner.first}, 0, stage->steps);
    if (inner.first < inner.end && stage->first_step < stage->end_step) {
        const image_tile interior = tile_in_place(line, stage, inner, stage->first_step, stage->end_step);
        stage->function(stage->params, &interior);
    }
    run_edge(line, stage, inner, 0, stage->first_step);
    run_edge(line, stage, inner, stage->end_step, stage->steps);
    run_edge(line, stage, (row_range){inner.end, rows.end}, 0, stage->steps);
}

/* Makes a strip start at `needed.first`, keeping the halo that it already has. Gives the rows to compute. */
static row_range slide(const pipeline *line, size_t index, row_range needed) {
    const image_plane *plane = &line->planes[index];
    const row_range held = line->held[index];
    line->held[index] = needed;
    if (needed.first < held.first || needed.first >= held.end) return needed;
    const size_t end = min_size(held.end, needed.end);
    uint8_t *buffer = in_scratch(line, plane->strip_offset_bytes);
    memmove(buffer, buffer + (needed.first - held.first) * plane->stride_bytes,
            (end - needed.first) * plane->stride_bytes);
    return (row_range){end, needed.end};
}

KERNEL(image_pipeline, image_pipeline_params) {
    const pipeline line = {run, p->planes, run->scratch,
                           (char *)run->scratch + p->stage_scratch_offset_bytes};
    memset(line.held, 0, p->plane_count * sizeof *line.held);
    for (size_t strip = begin; strip < end; strip++) {
        for (const image_stage *stage = p->stages; stage < p->stages + p->stage_count; stage++) {
            const size_t index = stage->output.plane;
            row_range rows = p->needed[strip * p->plane_count + index];
            if (rows.first < rows.end && p->planes[index].is_strip) rows = slide(&line, index, rows);
            if (rows.first < rows.end) run_stage(&line, stage, rows);
        }
    }
}

KERNEL(image_border, image_border_params) {
    const ptrdiff_t from = p->access.left_bytes, row_bytes = p->plane.row_bytes, to = row_bytes - from;
    const uintptr_t origin = (uintptr_t)address_of(run, p->plane.tensor);
    for (ptrdiff_t y = (ptrdiff_t)begin + p->access.top; y < (ptrdiff_t)end + p->access.top; y++) {
        uint8_t *row = (uint8_t *)(origin + y * p->plane.stride_bytes);
        if (0 <= y && y < (ptrdiff_t)p->plane.height)
            write_border(row + from, row, row_bytes, &p->access, from, to);
        else
            copy_with_border(row + from, origin, &p->plane, &p->access, y, from, to);
    }
}
