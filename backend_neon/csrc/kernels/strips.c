/* The strip loop, for layers of a network and for image pipelines alike. */
#include "kernel.h"
#include "kernels/strips_params.h"

INLINE size_t length(span rows) { return rows.first < rows.end ? rows.end - rows.first : 0; }

/* The same part of `height` as `rows` is of `whole`. The product may not fit a size_t. */
INLINE size_t share_of(uint64_t rows, size_t whole, size_t height) { return (size_t)(rows * height / whole); }
INLINE size_t share_rounded_up(uint64_t rows, size_t whole, size_t height) {
    return (size_t)((rows * height + whole - 1) / whole);
}

/* The source's row at `offset`, which is `map.first` or `map.end`, for row `y` of an image. */
INLINE int64_t mapped(row_map map, int64_t y, int64_t offset) {
    const int64_t position = y * map.scale + offset;
    return position / map.divisor - (position % map.divisor < 0);
}

/* The same inside the source, with both rows counted through the batch. */
INLINE size_t source_row(row_map map, size_t y, int64_t offset) {
    const int64_t row = mapped(map, y % map.height, offset);
    return y / map.height * map.source_height + (row < 0 ? 0 : min_size(row, map.source_height));
}

/* A stage's share of a strip is the same part of its height as the strip is of the whole. Its halo is the
 * most rows that it needs above and below that share. */
typedef struct {
    size_t above, below;
} halo;

/* Widens a `source`'s halo for a `reader`. A map is linear, so strays furthest at an end of the image. */
static void widen(halo *source, halo reader, row_map map) {
    const int64_t from = map.source_height, to = map.height, rounding = map.divisor > 1;
    const int64_t ends[] = {0, to - 1};
    for (size_t i = 0; i < 2; i++) {
        const int64_t y = ends[i];
        const int64_t above = (int64_t)share_rounded_up(y, to, from) - mapped(map, y, map.first) + rounding;
        const int64_t below = mapped(map, y, map.end) - (y + 1) * from / to + rounding;
        source->above =
            max_size(source->above, share_rounded_up(reader.above, to, from) + (above > 0 ? above : 0));
        source->below =
            max_size(source->below, share_rounded_up(reader.below, to, from) + (below > 0 ? below : 0));
    }
}

/* Scratch has the stages' own bytes, the rows that each buffer holds, and then the buffers. This fills in
 * their `offsets` and returns their end. It runs for every new shape, so it has no loop over rows. */
static size_t place_buffers(const strips_params *p, size_t *offsets) {
    halo halos[p->stage_count + 1];
    for (size_t k = 0; k < p->stage_count; k++) /* A shorter result's share is rounded down. */
        halos[k] = (halo){.above = p->stages[k].is_result && p->stages[k].height != p->height};
    size_t end = p->stage_scratch_bytes + p->stage_count * sizeof(span);
    for (size_t k = p->stage_count; k--;) {
        const strip_stage *stage = &p->stages[k];
        const size_t share = share_rounded_up(p->strip_rows, max_size(p->height, 1), stage->height);
        offsets[k] = round_up(end, 64);
        end =
            offsets[k] + min_size(halos[k].above + share + halos[k].below, stage->height) * stage->row_bytes;
        for (size_t i = 0; i < stage->source_count && stage->height; i++)
            widen(&halos[stage->sources[i].stage], halos[k], stage->sources[i].rows);
    }
    return end;
}

EXPORT_SIZE(strips_scratch_bytes, strips_params) {
    size_t offsets[p->stage_count + 1];
    return place_buffers(p, offsets);
}

/* Moves the rows that are still `wanted` to the top of the buffer, and returns those that are missing. */
static span slide(char *buffer, size_t row_bytes, span *held, span wanted) {
    const span before = *held;
    *held = wanted;
    if (wanted.first < before.first || wanted.first >= before.end) return wanted;
    const size_t end = min_size(before.end, wanted.end);
    if (wanted.first > before.first)
        memmove(buffer, buffer + (wanted.first - before.first) * row_bytes, (end - wanted.first) * row_bytes);
    return (span){end, wanted.end};
}

/* Finds the `rows` that each stage must compute for a `strip`, working back from the results. */
static void plan_strip(const strips_params *p, span strip, char *scratch, const size_t *offsets, span *held,
                       span *rows) {
    for (size_t k = 0; k < p->stage_count; k++) {
        const size_t height = p->stages[k].height;
        rows[k] = (span){SIZE_MAX, 0};
        if (p->stages[k].is_result)
            rows[k] =
                (span){share_of(strip.first, p->height, height), share_of(strip.end, p->height, height)};
    }
    for (size_t k = p->stage_count; k--;) {
        const strip_stage *stage = &p->stages[k];
        if (!stage->is_result && length(rows[k]))
            rows[k] = slide(scratch + offsets[k], stage->row_bytes, &held[k], rows[k]);
        for (size_t i = 0; i < stage->source_count && length(rows[k]); i++) {
            const row_map map = stage->sources[i].rows;
            span *wanted = &rows[stage->sources[i].stage];
            wanted->first = min_size(wanted->first, source_row(map, rows[k].first, map.first));
            wanted->end = max_size(wanted->end, source_row(map, rows[k].end - 1, map.end));
        }
    }
}

KERNEL(strips, strips_params) {
    /* Buffers keep their rows from call to call, because a thread's next range mostly follows its last. */
    const size_t count = p->stage_count;
    char *scratch = run->scratch;
    span *held = (span *)(scratch + p->stage_scratch_bytes), rows[count];
    if (!*run->memo) memset(held, 0, count * sizeof *held);
    size_t offsets[count];
    place_buffers(p, offsets);

    void *slots[count + run->slot_count];
    context inner = *run;
    inner.bases = memcpy(slots + count, run->bases, run->slot_count * sizeof *slots);
    for (size_t row = begin; row < end; row += p->strip_rows) {
        plan_strip(p, (span){row, min_size(row + p->strip_rows, end)}, scratch, offsets, held, rows);
        for (size_t k = 0; k < count; k++) {
            const strip_stage *stage = &p->stages[k];
            /* Where row 0 would be, so that kernels index a buffer as they would the whole tensor. */
            slots[count - 1 - k] =
                (void *)((uintptr_t)scratch + offsets[k] - held[k].first * stage->row_bytes);
            *run->memo = SIZE_MAX; /* The stage has run before, but others have used its scratch since. */
            if (length(rows[k])) stage->function(&inner, stage->params, rows[k].first, rows[k].end);
        }
    }
    *run->memo = 1;
}
