/* The strip loop, for layers of a network and for image pipelines alike. */
#include "kernel.h"
#include "kernels/strips_params.h"

/* Scratch holds a `span` for each buffer, saying which rows it has; then the buffers, at `offsets`; and
 * then the stages' own scratch, whose offset is returned. */
static size_t lay_out(const strips_params *p, size_t *offsets) {
    size_t offset = round_up(p->stage_count * sizeof(span), 64);
    for (size_t k = 0; k < p->stage_count; k++) {
        if (offsets) offsets[k] = offset;
        offset += round_up(p->stages[k].buffer_rows * p->stages[k].row_bytes, 64);
    }
    return offset;
}

EXPORT_SIZE(strips_scratch_bytes, strips_params) { return lay_out(p, NULL) + p->stage_scratch_bytes; }

INLINE bool is_empty(span rows) { return rows.first >= rows.end; }

/* Moves the rows that are still `wanted` to the top of the buffer, and returns those that are missing. */
static span slide(char *buffer, size_t row_bytes, span *held, span wanted) {
    const span before = *held;
    *held = wanted;
    if (wanted.first < before.first || wanted.first >= before.end) return wanted;
    const size_t end = min_size(before.end, wanted.end);
    memmove(buffer, buffer + (wanted.first - before.first) * row_bytes, (end - wanted.first) * row_bytes);
    return (span){end, wanted.end};
}

/* Finds the `rows` that each stage must compute for a `strip`, from the results backwards. */
static void plan_strip(const strips_params *p, char *scratch, const size_t *offsets, span strip, span *rows) {
    for (size_t k = 0; k < p->stage_count; k++) {
        const size_t height = p->stages[k].height;
        rows[k] = p->stages[k].is_result
                      ? (span){strip.first * height / p->height, strip.end * height / p->height}
                      : (span){SIZE_MAX, 0};
    }
    for (size_t k = p->stage_count; k--;) {
        const strip_stage *stage = &p->stages[k];
        if (!stage->is_result && !is_empty(rows[k]))
            rows[k] = slide(scratch + offsets[k], stage->row_bytes, (span *)scratch + k, rows[k]);
        for (size_t i = 0; i < stage->source_count && !is_empty(rows[k]); i++) {
            const strip_source source = stage->sources[i];
            span *wanted = &rows[source.stage];
            wanted->first = min_size(wanted->first, source.rows[rows[k].first].first);
            wanted->end = max_size(wanted->end, source.rows[rows[k].end - 1].end);
        }
    }
}

KERNEL(strips, strips_params) {
    /* The buffers keep their rows from call to call, because a thread's next range mostly follows its last.
     */
    const size_t count = p->stage_count;
    span *held = run->scratch, rows[count];
    if (!*run->memo) memset(held, 0, count * sizeof *held);
    *run->memo = 1;

    size_t offsets[count], memo;
    void *slots[count + run->slot_count], **bases = slots + count;
    memcpy(bases, run->bases, run->slot_count * sizeof *bases);
    context inner = *run;
    inner.bases = bases;
    inner.memo = &memo;
    inner.scratch = (char *)run->scratch + lay_out(p, offsets);

    for (size_t row = begin; row < end; row += p->strip_rows) {
        plan_strip(p, run->scratch, offsets, (span){row, min_size(row + p->strip_rows, end)}, rows);
        for (size_t k = 0; k < count; k++) {
            const strip_stage *stage = &p->stages[k];
            /* Where row 0 would be, so that kernels index a buffer as they would the whole tensor. */
            slots[count - 1 - k] =
                (void *)((uintptr_t)run->scratch + offsets[k] - held[k].first * stage->row_bytes);
            memo = SIZE_MAX; /* It has run before, but other stages have used its scratch since. */
            if (!is_empty(rows[k])) stage->function(&inner, stage->params, rows[k].first, rows[k].end);
        }
    }
}
