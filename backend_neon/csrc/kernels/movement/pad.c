/* Pad. It looks at the amounts as it runs, so that they need no guard in a template. */
#include "kernels/movement/items.h"
#include "kernels/movement/pad_params.h"

/* Outputs [first, first + kept) along an axis are the inputs from `skipped` on. Strides count bytes. */
typedef struct {
    ptrdiff_t length, first, kept, skipped, x_stride, y_stride;
    ptrdiff_t begin, end; /* This thread's outputs. */
} axis_map;

enum { FILLING_BYTES = 128 };

/* The trailing axes that are dense and not padded make up a *slice*. A *line* is the slices along the axis
 * before them. */
typedef struct {
    const axis_map *line;
    ptrdiff_t slice_bytes;
    pad_mode mode;
    char filling[FILLING_BYTES]; /* The constant, repeated. */
} pad_job;

INLINE ptrdiff_t positive_part(ptrdiff_t a) { return a > 0 ? a : 0; }
INLINE ptrdiff_t wrapped(ptrdiff_t a, ptrdiff_t period) { return (a % period + period) % period; }

static axis_map map_of(const padded_axis *a, ptrdiff_t item_bytes) {
    const ptrdiff_t length = a->before + a->size + a->after, skipped = positive_part(-a->before);
    const ptrdiff_t kept = positive_part(a->size - skipped - positive_part(-a->after));
    return (axis_map){.length = length,
                      .first = kept ? positive_part(a->before) : 0,
                      .kept = kept,
                      .skipped = skipped,
                      .x_stride = a->x_stride * item_bytes,
                      .y_stride = a->y_stride * item_bytes,
                      .end = length};
}

/* What an output along an axis copies, or NULL for the constant. */
INLINE const char *source_of(pad_mode mode, const axis_map *axis, const char *x, ptrdiff_t output) {
    const ptrdiff_t kept = axis->kept;
    ptrdiff_t at = output - axis->first;
    if (at < 0 || at >= kept) {
        if (mode == PAD_CONSTANT) return NULL;
        if (mode == PAD_EDGE || kept == 1) {
            at = at < 0 ? 0 : kept - 1;
        } else if (mode == PAD_WRAP) {
            at = wrapped(at, kept);
        } else {
            const ptrdiff_t repeats_edge = mode == PAD_SYMMETRIC, period = 2 * (kept - 1 + repeats_edge);
            at = wrapped(at, period);
            if (at >= kept) at = period - repeats_edge - at;
        }
    }
    return x ? x + (axis->skipped + at) * axis->x_stride : NULL;
}

/* Evenly spaced lines. Without `x`, they hold only the constant. */
typedef struct {
    const char *x;
    char *y;
    ptrdiff_t x_stride, y_stride, count;
} lines;

/* A loop by itself, so that the compiler takes `copy_run`'s choice of size out of it. */
NOINLINE void copy_runs(char *y, ptrdiff_t y_stride, const char *x, ptrdiff_t x_stride, ptrdiff_t count,
                        size_t run_bytes) {
    for (ptrdiff_t i = 0; i < count; i++) copy_run(y + i * y_stride, x + i * x_stride, run_bytes);
}

/* Outputs [begin, end) of each line, which are all padding. */
static void write_border(const pad_job *job, lines l, ptrdiff_t begin, ptrdiff_t end) {
    const axis_map *line = job->line;
    const bool is_dense = line->y_stride == job->slice_bytes;
    const ptrdiff_t together = job->mode == PAD_CONSTANT && is_dense ? end - begin : 1;
    for (ptrdiff_t i = begin; i < end; i += together) {
        const char *source = source_of(job->mode, line, l.x, i);
        char *y = l.y + i * line->y_stride;
        const size_t run_bytes = together * job->slice_bytes, parts = run_bytes / FILLING_BYTES;
        if (source) {
            copy_runs(y, l.y_stride, source, l.x_stride, l.count, run_bytes);
            continue;
        }
        for (ptrdiff_t row = 0; parts && row < l.count; row++)
            for (size_t part = 0; part < parts; part++)
                memcpy(y + row * l.y_stride + part * FILLING_BYTES, job->filling, FILLING_BYTES);
        if (run_bytes % FILLING_BYTES)
            copy_runs(y + parts * FILLING_BYTES, l.y_stride, job->filling, 0, l.count,
                      run_bytes % FILLING_BYTES);
    }
}

static void write_lines(const pad_job *job, lines l) {
    const axis_map *line = job->line;
    const ptrdiff_t first = l.x ? line->first : 0, kept = l.x ? line->kept : 0,
                    slice_bytes = job->slice_bytes;
    if (kept) {
        const char *x = l.x + line->skipped * line->x_stride;
        char *y = l.y + first * line->y_stride;
        if (line->x_stride == slice_bytes && line->y_stride == slice_bytes)
            copy_runs(y, l.y_stride, x, l.x_stride, l.count, kept * slice_bytes);
        else
            for (ptrdiff_t i = 0; i < l.count; i++)
                copy_runs(y + i * l.y_stride, line->y_stride, x + i * l.x_stride, line->x_stride, kept,
                          slice_bytes);
    }
    write_border(job, l, 0, first);
    write_border(job, l, first + kept, line->length);
}

static void write_axis(const pad_job *job, const axis_map *axis, const char *x, char *y) {
    const ptrdiff_t kept_end = min_size(axis->first + axis->kept, axis->end);
    for (ptrdiff_t i = axis->begin, count; i < axis->end; i += count) {
        const char *source = source_of(job->mode, axis, x, i);
        const bool holds_lines = axis + 1 == job->line;
        count = holds_lines && axis->first <= i && i < kept_end ? kept_end - i : 1;
        if (holds_lines)
            write_lines(job, (lines){source, y + i * axis->y_stride, axis->x_stride, axis->y_stride, count});
        else
            write_axis(job, axis + 1, source, y + i * axis->y_stride);
    }
}

INLINE void repeat_item(char *filling, const void *item, size_t item_bytes) {
    for (size_t at = 0; at < FILLING_BYTES; at += item_bytes) memcpy(filling + at, item, item_bytes);
}

INLINE bool extends_slice(const axis_map *axis, const padded_axis *given, ptrdiff_t slice_bytes) {
    return !given->before && !given->after && axis->x_stride == slice_bytes && axis->y_stride == slice_bytes;
}

KERNEL(pad, pad_params) {
    axis_map axes[p->rank + 1]; /* One more in front, so that there is always an axis outside the line. */
    axes[0] = (axis_map){.length = 1, .kept = 1, .end = 1};
    for (size_t i = 0; i < p->rank; i++) axes[i + 1] = map_of(&p->axes[i], p->item_bytes);

    pad_job job = {.slice_bytes = p->item_bytes, .mode = p->mode};
    WITH_ITEM_BYTES(p->item_bytes, repeat_item, job.filling, address_of(run, p->value));
    size_t line = p->rank;
    while (line > 1 && extends_slice(&axes[line], &p->axes[line - 1], job.slice_bytes))
        job.slice_bytes *= axes[line--].length;
    job.line = &axes[line];

    axis_map *longest = axes;
    for (size_t i = 1; i < line; i++)
        if (axes[i].length > longest->length) longest = &axes[i];
    longest->begin = longest->length * begin / PAD_PARTS, longest->end = longest->length * end / PAD_PARTS;
    write_axis(&job, axes, address_of(run, p->x), address_of(run, p->y));
}
