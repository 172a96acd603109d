/* Writes part of a tensor, at a place that arrives as data: how a cache of a fixed size gains a token. */
#include "kernels/movement/items.h"
#include "kernels/movement/update_params.h"
#include "kernels/views.h"

INLINE int64_t start_at(const void *starts, bool is_wide, size_t index) {
    if (!starts) return 0;
    return is_wide ? ((const int64_t *)starts)[index] : ((const int32_t *)starts)[index];
}

KERNEL(update_slice, update_slice_params) {
    size_t offset_bytes = 0;
    for (size_t axis = 0; axis < p->rank; axis++) {
        const int64_t start = start_at(address_of(run, p->starts), p->has_wide_starts, axis);
        if (start > 0)
            offset_bytes += min_size((size_t)start, p->axes[axis].last_start) * p->axes[axis].stride_bytes;
    }
    for (size_t row = begin; row < end; row++) {
        char *y = view_at(run, &p->y, row, 0, p->item_bytes);
        copy_run(y + offset_bytes, view_at(run, &p->update, row, 0, p->item_bytes), p->row_bytes);
    }
}

/* Faults, and writes nothing, if any sample's steps do not fit. */
KERNEL(scatter_steps, scatter_steps_params) {
    const void *starts = address_of(run, p->starts);
    const int64_t room = (int64_t)p->room, last_start = room - (int64_t)p->steps;
    for (size_t sample = 0; sample < p->samples && !p->wraps; sample++) {
        const int64_t start = start_at(starts, p->has_wide_starts, sample);
        if (start < 0 || start > last_start) {
            report_bad_index(run, start, last_start);
            return;
        }
    }
    for (size_t row = begin; row < end; row++) {
        const int64_t given = start_at(starts, p->has_wide_starts, row / p->sample_rows);
        const size_t start = (size_t)((given % room + room) % room),
                     before_end = min_size(p->steps, p->room - start);
        const char *update = (const char *)address_of(run, p->update) + row * p->steps * p->step_bytes;
        char *y = view_at(run, &p->y, row, 0, p->item_bytes);
        copy_run(y + start * p->step_bytes, update, before_end * p->step_bytes);
        copy_run(y, update + before_end * p->step_bytes, (p->steps - before_end) * p->step_bytes);
    }
}
