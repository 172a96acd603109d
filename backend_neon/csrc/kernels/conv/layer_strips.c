/* Runs a chain of layers a few lines at a time, so that what lies between them never leaves the cache. */
#include "kernels/conv/layer_strips_params.h"
#include "kernels/window.h"

/* The lines of its input that some lines of one image's output read. */
static span lines_read(const window_axis *down, span lines) {
    if (lines.first == lines.end) return (span){0, 0};
    const size_t image = lines.first / down->output;
    const ptrdiff_t top = origin_of(down, lines.first % down->output);
    const span rows = inside(top, inputs_for(down, lines.end - lines.first), 1, down->input);
    if (rows.first == rows.end) return (span){0, 0};
    return (span){image * down->input + top + rows.first, image * down->input + top + rows.end};
}

/* Moves the lines that are still `wanted` to the top of the buffer, and returns the first that is missing. */
static size_t slide(char *buffer, size_t line_bytes, span *held, span wanted) {
    const span before = *held;
    *held = wanted;
    if (wanted.first < before.first || wanted.first >= before.end) return wanted.first;
    const size_t end = min_size(before.end, wanted.end);
    memmove(buffer, buffer + (wanted.first - before.first) * line_bytes, (end - wanted.first) * line_bytes);
    return end;
}

static void run_stage(const strip_stage *stage, const context *run, span lines) {
    *run->memo = SIZE_MAX; /* Not its first block, and yet scratch holds nothing of its own. */
    if (lines.first < lines.end) stage->function(run, stage->params, lines.first, lines.end);
}

KERNEL(strips, strips_params) {
    /* What the buffers hold outlives this call, because a thread's next range mostly follows its last. */
    span *held = run->scratch;
    if (!*run->memo) memset(held, 0, MOST_STRIP_STAGES * sizeof(span));
    *run->memo = 1;

    void *slots[MOST_STRIP_STAGES + run->slot_count], **bases = slots + MOST_STRIP_STAGES;
    memcpy(bases, run->bases, run->slot_count * sizeof(void *));
    size_t memo;
    context inner = *run;
    inner.bases = bases;
    inner.memo = &memo;
    inner.scratch = (char *)run->scratch + p->stage_scratch_offset_bytes;

    const size_t last = p->stage_count - 1, height = p->stages[last].down.output;
    for (size_t line = begin; line < end;) {
        span missing[MOST_STRIP_STAGES];
        missing[last] =
            (span){line, min_size(min_size(line + p->strip_lines, end), round_up(line + 1, height))};
        for (ptrdiff_t k = last - 1; k >= 0; k--) {
            const strip_stage *stage = &p->stages[k];
            char *buffer = (char *)run->scratch + stage->buffer_offset_bytes;
            missing[k] = lines_read(&stage[1].down, missing[k + 1]);
            bases[-1 - k] = (void *)((uintptr_t)buffer - missing[k].first * stage->line_bytes);
            missing[k].first = slide(buffer, stage->line_bytes, &held[k], missing[k]);
        }
        for (size_t k = 0; k <= last; k++) run_stage(&p->stages[k], &inner, missing[k]);
        line = missing[last].end;
    }
}
