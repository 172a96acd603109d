/* Pad, in one pass over the result. */
#include "kernels/movement/items.h"
#include "kernels/movement/pad_params.h"

/* Outputs [first, first + kept) along an axis are the inputs from `skipped` on. Strides count bytes. */
typedef struct {
    ptrdiff_t length, first, kept, skipped, x_stride, y_stride;
    ptrdiff_t begin, end; /* This thread's outputs. */
} axis_map;

/* The trailing axes that are dense and not padded make up a *slice*. A *line* is the slices along the axis
 * before them. */
typedef struct {
    const axis_map *line;
    size_t slice_bytes, item_bytes;
    pad_mode mode;
    uint64_t value;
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

INLINE void repeat_item(char *y, size_t size_bytes, uint64_t value, size_t item_bytes) {
    for (size_t i = 0; i < size_bytes / item_bytes; i++) memcpy(y + i * item_bytes, &value, item_bytes);
}

/* Outputs [begin, end) of a line, which are all padding. */
INLINE void write_border(const pad_job *job, const char *x, char *y, ptrdiff_t begin, ptrdiff_t end) {
    const axis_map *line = job->line;
    if (job->mode != PAD_CONSTANT) {
        for (ptrdiff_t i = begin; i < end; i++)
            copy_run(y + i * line->y_stride, source_of(job->mode, line, x, i), job->slice_bytes);
        return;
    }
    const ptrdiff_t together = line->y_stride == (ptrdiff_t)job->slice_bytes ? end - begin : 1;
    for (ptrdiff_t i = begin; i < end; i += together)
        WITH_ITEM_BYTES(job->item_bytes, repeat_item, y + i * line->y_stride, together * job->slice_bytes,
                        job->value);
}

INLINE void write_line(const pad_job *job, const char *x, char *y) {
    const axis_map *line = job->line;
    const ptrdiff_t first = x ? line->first : 0, kept = x ? line->kept : 0, slice_bytes = job->slice_bytes;
    const ptrdiff_t together = line->x_stride == slice_bytes && line->y_stride == slice_bytes ? kept : 1;
    write_border(job, x, y, 0, first);
    for (ptrdiff_t i = 0; i < kept; i += together)
        copy_run(y + (first + i) * line->y_stride, x + (line->skipped + i) * line->x_stride,
                 together * slice_bytes);
    write_border(job, x, y, first + kept, line->length);
}

static void write_axis(const pad_job *shared, const axis_map *outer, const char *x, char *y) {
    /* Copies, which the compiler knows that no store changes. */
    const axis_map axis = *outer, line = *shared->line;
    pad_job job = *shared;
    job.line = &line;
    for (ptrdiff_t i = axis.begin; i < axis.end; i++) {
        const char *source = source_of(job.mode, &axis, x, i);
        if (outer + 1 == shared->line)
            write_line(&job, source, y + i * axis.y_stride);
        else
            write_axis(shared, outer + 1, source, y + i * axis.y_stride);
    }
}

INLINE bool extends_slice(const axis_map *axis, const padded_axis *given, ptrdiff_t slice_bytes) {
    return !given->before && !given->after && axis->x_stride == slice_bytes && axis->y_stride == slice_bytes;
}

KERNEL(pad, pad_params) {
    axis_map axes[p->rank + 1]; /* One more in front, so that there is always an axis outside the line. */
    axes[0] = (axis_map){.length = 1, .kept = 1, .end = 1};
    for (size_t i = 0; i < p->rank; i++) axes[i + 1] = map_of(&p->axes[i], p->item_bytes);

    pad_job job = {.slice_bytes = p->item_bytes, .item_bytes = p->item_bytes, .mode = p->mode};
    memcpy(&job.value, address_of(run, p->value), p->item_bytes);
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
