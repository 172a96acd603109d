/* Runs chains: as another kernel's epilogue, or alone for pointwise nodes. */
#include "kernels/elementwise/chain.h"
#include "kernels/views.h"

static void apply_link(const chain_link *link, const context *run, formula_block b, size_t row, size_t col) {
    const view *other = &link->other;
    b.alpha = link->alpha, b.beta = link->beta;
    b.z = &link->alpha;
    b.z_stride = other->rank ? row_stride(other) : 0;
    b.z_has_cols = other->col_stride != 0;
    const size_t cols = b.cols, end = row + b.rows;
    const ptrdiff_t dense = (ptrdiff_t)cols;
    const bool is_flat =
        b.x_stride == dense && b.y_stride == dense && b.z_stride == (b.z_has_cols ? dense : 0);
    while (row < end) {
        const size_t rows = other->rank ? even_rows(other, row, end - row) : end - row;
        if (other->rank) b.z = floats_at(run, other, row, col);
        b.rows = is_flat ? 1 : rows;
        b.cols = is_flat ? rows * cols : cols;
        ((formula)link->function)(&b);
        b.x += (ptrdiff_t)rows * b.x_stride, b.y += (ptrdiff_t)rows * b.y_stride, row += rows;
    }
}

static void apply_links(const chain *links, const context *run, formula_block b, size_t row, size_t col) {
    for (size_t i = 0; i < links->count; i++) {
        apply_link(&links->links[i], run, b, row, col);
        b.x = b.y, b.x_stride = b.y_stride;
    }
}

void apply_chain(const chain *links, const context *run, float *block, size_t stride, size_t row, size_t col,
                 size_t rows, size_t cols) {
    if (!cols) return;
    formula_block b = {.x = block, .y = block, .rows = rows, .cols = cols};
    b.x_stride = b.y_stride = (ptrdiff_t)stride;
    apply_links(links, run, b, row, col);
}

KERNEL(pointwise, pointwise_params) {
    for (size_t item = begin; item < end; item++) {
        const grid_block part = grid_block_at(&p->grid, item);
        for (size_t row = part.top, rows; row < part.bottom; row += rows) {
            rows = even_rows(&p->x, row, even_rows(&p->y, row, part.bottom - row));
            const formula_block b = {
                .x = floats_at(run, &p->x, row, part.col),
                .y = floats_at(run, &p->y, row, part.col),
                .x_stride = row_stride(&p->x),
                .y_stride = row_stride(&p->y),
                .rows = rows,
                .cols = part.cols,
            };
            apply_links(&p->chain, run, b, row, part.col);
        }
    }
}
