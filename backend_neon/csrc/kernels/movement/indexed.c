/* Gathers and scatters. Every index is checked before it is used. */
#include "kernels/movement/indexed_params.h"
#include "kernels/movement/indices.h"
#include "kernels/movement/items.h"
#include "kernels/views.h"

KERNEL(indexed_slices, indexed_slices_params) {
    const void *indices = address_of(run, p->indices);
    char *batch = (char *)address_of(run, p->data) + begin / p->per_batch * p->batch_bytes;
    char *listed = (char *)address_of(run, p->slices) + begin * p->slice_bytes;
    for (size_t item = begin, at = begin % p->per_batch; item < end; item++, listed += p->slice_bytes) {
        const size_t tuple = (p->shares_indices ? at : item) * p->depth;
        size_t slice = 0, index;
        for (size_t axis = 0; axis < p->depth; axis++) {
            if (!read_index(run, indices, p->has_wide_indices, tuple + axis, p->sizes[axis], &index)) return;
            slice = slice * p->sizes[axis] + index;
        }
        char *named = batch + slice * p->slice_bytes;
        copy_run(p->scatters ? named : listed, p->scatters ? listed : named, p->slice_bytes);
        if (++at == p->per_batch) at = 0, batch += p->batch_bytes;
    }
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
