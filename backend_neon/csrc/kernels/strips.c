/* The strip loop, for layers of a network and for image pipelines alike. */
#include "kernel.h"
#include "kernels/strips_params.h"

INLINE size_t length(span rows) { return rows.first < rows.end ? rows.end - rows.first : 0; }

/* Moves the rows that are still `wanted` to the top of the buffer, and returns those that are missing. */
static span slide(char *buffer, size_t row_bytes, span *held, span wanted) {
    const span before = *held;
    *held = wanted;
    if (wanted.first < before.first || wanted.first >= before.end) return wanted;
    const size_t end = min_size(before.end, wanted.end);
    memmove(buffer, buffer + (wanted.first - before.first) * row_bytes, (end - wanted.first) * row_bytes);
    return (span){end, wanted.end};
}

/* Finds the `rows` that each stage must compute for the strip from `first`, working back from the results.
 * `held` says which rows each buffer has, or is NULL to find the most that the strip can need. */
static void plan_strip(const strips_params *p, size_t first, size_t limit, char *scratch, span *held,
                       span *rows) {
    const size_t end = min_size(first + p->strip_rows, limit);
    for (size_t k = 0; k < p->stage_count; k++) {
        const size_t height = p->stages[k].height;
        rows[k] = (span){SIZE_MAX, 0};
        if (p->stages[k].is_result) rows[k] = (span){first * height / p->height, end * height / p->height};
    }
    for (size_t k = p->stage_count; k--;) {
        const strip_stage *stage = &p->stages[k];
        if (held && !stage->is_result && length(rows[k]))
            rows[k] = slide(scratch + stage->buffer_offset, stage->row_bytes, &held[k], rows[k]);
        for (size_t i = 0; i < stage->source_count && length(rows[k]); i++) {
            const strip_source source = stage->sources[i];
            span *wanted = &rows[source.stage];
            wanted->first = min_size(wanted->first, source.rows[rows[k].first].first);
            wanted->end = max_size(wanted->end, source.rows[rows[k].end - 1].end);
        }
    }
}

/* Scratch has the stages' own bytes, then `held`, and then the buffers, which this sizes and places. */
EXPORT_SIZE(strips_scratch_bytes, strips_params) {
    span rows[p->stage_count + 1];
    for (size_t row = 0; row < p->height; row += p->grain) {
        plan_strip(p, row, p->height, NULL, NULL, rows);
        for (size_t k = 0; k < p->stage_count; k++)
            p->stages[k].buffer_rows = max_size(p->stages[k].buffer_rows, length(rows[k]));
    }
    size_t offset = p->stage_scratch_bytes + p->stage_count * sizeof(span);
    for (strip_stage *stage = p->stages; stage < p->stages + p->stage_count; stage++) {
        stage->buffer_offset = round_up(offset, 64);
        offset = stage->buffer_offset + stage->buffer_rows * stage->row_bytes;
    }
    return offset;
}

KERNEL(strips, strips_params) {
    /* Buffers keep their rows from call to call, because a thread's next range mostly follows its last. */
    const size_t count = p->stage_count;
    char *scratch = run->scratch;
    span *held = (span *)(scratch + p->stage_scratch_bytes), rows[count];
    if (!*run->memo) memset(held, 0, count * sizeof *held);

    void *slots[count + run->slot_count];
    context inner = *run;
    inner.bases = memcpy(slots + count, run->bases, run->slot_count * sizeof *slots);
    for (size_t row = begin; row < end; row += p->strip_rows) {
        plan_strip(p, row, end, scratch, held, rows);
        for (size_t k = 0; k < count; k++) {
            const strip_stage *stage = &p->stages[k];
            /* Where row 0 would be, so that kernels index a buffer as they would the whole tensor. */
            slots[count - 1 - k] =
                (void *)((uintptr_t)scratch + stage->buffer_offset - held[k].first * stage->row_bytes);
            *run->memo = SIZE_MAX; /* The stage has run before, but others have used its scratch since. */
            if (length(rows[k])) stage->function(&inner, stage->params, rows[k].first, rows[k].end);
        }
    }
    *run->memo = 1;
}
