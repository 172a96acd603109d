/* Looks embeddings up in a GEMM's panels, so that an output layer with the same weights can share them. */
#include "kernels/gemm/driver.h"
#include "kernels/gemm/embedding_params.h"
#include "kernels/movement/indices.h"

KERNEL(look_up_columns, embedding_params) {
    enum { BAND = 32 };
    const panels *shape = &p->shape;
    const size_t column_bytes = shape->format->column_bytes(shape);
    for (size_t item = begin, col; item < end; item++) {
        if (!read_index(run, address_of(run, p->indices), p->has_wide_indices, item, shape->cols, &col))
            return;
        const size_t first = col / GEMM_NR * GEMM_NR, cols = min_size(GEMM_NR, shape->cols - first);
        const void *panel = skip_bytes(address_of(run, p->weights), first * column_bytes);
        float *y = (float *)address_of(run, p->y) + item * shape->depth;
        if (shape->format->widen_column) {
            shape->format->widen_column(shape, panel, cols, col - first, y);
            continue;
        }
        for (size_t k = 0; k < shape->depth; k += BAND) {
            const size_t count = min_size(BAND, shape->depth - k);
            float band[BAND * GEMM_NR];
            shape->format->widen(shape, panel, cols, (span){k, k + count}, band);
            for (size_t i = 0; i < count; i++) y[k + i] = band[i * round_up(cols, LANES) + col - first];
        }
    }
}
