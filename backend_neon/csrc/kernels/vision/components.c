/* Connected components. Runs, the stretches of set pixels along a row, are joined with those that they touch.
 *
 * A pixel's place is its index in the rows of bits, laid end to end. Each row ends in a bit that is not set,
 * so one list of places serves the whole mask. */
#include "kernels/vision/bit_rows.h"
#include "kernels/vision/components_params.h"
#include "kernels/vision/stage.h"

enum { LABELS = PIXELS / sizeof(int32_t) }; /* In a vector. */

typedef struct {
    uint32_t start, end;
} pixel_run;

/* The runs in reading order, and after them each one's label. */
typedef struct {
    uint32_t count, components;
    pixel_run runs[];
} run_list;

INLINE uint32_t *labels_of(const run_list *list) { return (uint32_t *)(list->runs + list->count); }
INLINE uint32_t pitch_of(const components_params *p) { return words_in_row(p->width) * WORD_PIXELS; }

EXPORT_SIZE(image_run_list_bytes, components_params) {
    return sizeof(run_list) + p->height * ceil_div(p->width, 2) * (sizeof(pixel_run) + sizeof(uint32_t));
}

/* Runs start and end in turn, wherever a bit differs from the one before it. */
INLINE void find_runs(const uint64_t *words, size_t count, run_list *list) {
    uint32_t *places = (uint32_t *)list->runs, found = 0;
    uint64_t last_bit = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t changes = words[i] ^ (words[i] << 1 | last_bit);
        last_bit = words[i] >> 63;
        for (; changes; changes &= changes - 1) places[found++] = i * WORD_PIXELS + __builtin_ctzll(changes);
    }
    list->count = found / 2;
}

/* Also halves the path, so that later searches are short. */
INLINE uint32_t root_of(uint32_t *parents, uint32_t run) {
    while (parents[run] != run) run = parents[run] = parents[parents[run]];
    return run;
}

/* Gives each run a parent, an earlier run of its component. The component's first run is its own parent. */
INLINE void join_runs(const run_list *list, uint32_t *parents, uint32_t pitch, uint32_t slack) {
    const pixel_run *runs = list->runs;
    for (uint32_t run = 0, above = 0, count = list->count; run < count; run++) {
        uint32_t root = parents[run] = run;
        while (runs[above].end + pitch + slack <= runs[run].start) above++;
        for (uint32_t other = above; runs[other].start + pitch < runs[run].end + slack; other++) {
            const uint32_t other_root = root_of(parents, other), later = max_size(root, other_root);
            root = parents[later] = min_size(root, other_root);
        }
    }
}

/* From the mask's bits to a `run_list`. */
STAGE(label_runs, components_params) {
    run_list *list = out_row(t, 0);
    find_runs(in_row(t, 0, 0), p->height * words_in_row(p->width), list);
    uint32_t *labels = labels_of(list), components = 0;
    join_runs(list, labels, pitch_of(p), p->joins_corners);
    /* A label takes the place of each parent. The parent is earlier, and so has its label by then. */
    for (uint32_t run = 0, count = list->count; run < count; run++)
        labels[run] = labels[run] == run ? ++components : labels[labels[run]];
    list->components = components;
}

INLINE size_t first_run_from(const run_list *list, uint32_t place) {
    size_t low = 0, high = list->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (list->runs[middle].start < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The row must be 0 from `start` on. Where there is room this writes whole vectors, and clears the excess. */
INLINE void paint_run(int32_t *row, size_t width, size_t start, size_t end, int32_t label) {
    if (end + LABELS > width) {
        for (size_t x = start; x < end; x++) row[x] = label;
        return;
    }
    for (size_t x = start; x < end; x += LABELS) vu8_store(row + x, (vu8)vi32_splat(label));
    vu8_store(row + end, vu8_splat(0));
}

STAGE(paint_labels, components_params) {
    const run_list *list = in_row(t, 0, 0);
    const uint32_t *labels = labels_of(list), pitch = pitch_of(p), count = list->count;
    const size_t width = p->width;
    size_t run = first_run_from(list, t.y * pitch);
    for (size_t y = 0; y < t.rows; y++) {
        int32_t *row = memset(out_row(t, y), 0, width * sizeof *row);
        const uint32_t left = (t.y + y) * pitch;
        for (; run < count && list->runs[run].start < left + pitch; run++)
            paint_run(row, width, list->runs[run].start - left, list->runs[run].end - left, labels[run]);
    }
}

STAGE(measure_components, components_params) {
    const run_list *list = in_row(t, 0, 0);
    const uint32_t *labels = labels_of(list), pitch = pitch_of(p), count = list->count;
    component *table = out_row(t, 0);
    table[0] = (component){.area = list->components};
    for (size_t i = 1; i <= list->components; i++) table[i] = (component){.x0 = INT32_MAX, .y0 = INT32_MAX};
    for (uint32_t run = 0, y = 0; run < count; run++) {
        while (list->runs[run].start >= (y + 1) * pitch) y++;
        const uint32_t start = list->runs[run].start - y * pitch, end = list->runs[run].end - y * pitch;
        component *it = &table[labels[run]];
        it->x0 = min_size(it->x0, start), it->x1 = max_size(it->x1, end);
        it->y0 = min_size(it->y0, y), it->y1 = y + 1;
        it->area += end - start;
        it->sum_x += (uint64_t)(end - start) * (start + end - 1) / 2;
        it->sum_y += (uint64_t)(end - start) * y;
    }
}
