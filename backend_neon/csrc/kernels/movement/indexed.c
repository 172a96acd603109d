/* Gathers and scatters. Every index is checked before it is used. */
#include "kernels/movement/indexed_params.h"
#include "kernels/movement/indices.h"
#include "kernels/movement/items.h"
#include "kernels/views.h"

INLINE void move_slices(const context *run, indexed_slices_params p, size_t begin, size_t end, size_t depth,
                        size_t slice_bytes) {
    const void *indices = address_of(run, p.indices);
    char *batch = (char *)address_of(run, p.data) + begin / p.per_batch * p.batch_bytes;
    char *listed = (char *)address_of(run, p.slices) + begin * slice_bytes;
    for (size_t item = begin, at = begin % p.per_batch; item < end; at = 0, batch += p.batch_bytes) {
        const size_t first = p.shares_indices ? at : item, count = min_size(p.per_batch - at, end - item);
        for (size_t tuple = first; tuple < first + count; tuple++, listed += slice_bytes) {
            size_t slice = 0, index;
            for (size_t axis = 0; axis < depth; axis++) {
                if (!read_index(run, indices, p.has_wide_indices, tuple * depth + axis, p.sizes[axis],
                                &index))
                    return;
                slice = slice * p.sizes[axis] + index;
            }
            char *named = batch + slice * slice_bytes;
            copy_run(p.scatters ? named : listed, p.scatters ? listed : named, slice_bytes);
        }
        item += count;
    }
}

KERNEL(indexed_slices, indexed_slices_params) {
    if (p->depth == 1 && p->slice_bytes == sizeof(float) &&
        !p->scatters) /* Single floats get a loop of their own. */
        move_slices(run, *p, begin, end, 1, sizeof(float));
    else
        move_slices(run, *p, begin, end, p->depth, p->slice_bytes);
}

INLINE void move_items(const context *run, indexed_items_params p, size_t row, size_t item_bytes) {
    const void *indices = address_of(run, p.indices);
    char *data = view_at(run, &p.data, row, 0, item_bytes), *items = address_of(run, p.items);
    for (size_t col = 0, at = row * p.cols, index; col < p.cols; col++, at++) {
        if (!read_index(run, indices, p.has_wide_indices, at, p.axis_size, &index)) return;
        char *named = data + (col * (size_t)p.data.col_stride + index * p.axis_stride) * item_bytes;
        char *listed = items + at * item_bytes;
        memcpy(p.scatters ? named : listed, p.scatters ? listed : named, item_bytes);
    }
}

KERNEL(indexed_items, indexed_items_params) {
    for (size_t row = begin; row < end; row++) WITH_ITEM_BYTES(p->item_bytes, move_items, run, *p, row);
}
