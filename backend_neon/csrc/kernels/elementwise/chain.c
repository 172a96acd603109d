/* Runs chains: as another kernel's epilogue, or alone for pointwise nodes. */
#include "kernels/elementwise/chain.h"
#include "kernels/views.h"
#include "vec/vec.h"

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

/* Copies rows so that they lie end to end. It may write a vector too far. */
static void pack_rows(float *to, const float *from, ptrdiff_t stride, bool has_cols, size_t rows,
                      size_t cols) {
    const size_t distinct = stride ? rows : 1, count = rows * cols;
    for (size_t row = 0; row < distinct; row++, from += stride)
        for (size_t col = 0; col < cols; col += LANES)
            vf32_store(to + row * cols + col,
                       has_cols ? vf32_load_up_to(from + col, cols - col) : vf32_splat(*from));
    for (size_t done = distinct * cols; done < count; done *= 2)
        memcpy(to + done, to, min_size(done, count - done) * sizeof *to);
}

/* Gives `b`, which is one long row, a link's other operand for `rows` rows of `cols`. It may go into `room`.
 */
static void flatten_other(formula_block *b, const chain_link *link, const context *run, size_t row,
                          size_t col, size_t rows, size_t cols, float *room) {
    const view *other = &link->other;
    b->z_has_cols = other->col_stride != 0;
    b->z = other->rank ? floats_at(run, other, row, col) : &link->alpha;
    if (!other->rank) return;
    if (even_rows(other, row, rows) == rows && row_stride(other) == (b->z_has_cols ? (ptrdiff_t)cols : 0))
        return;
    for (size_t at = 0, count; at < rows; at += count) {
        count = even_rows(other, row + at, rows - at);
        const float *from = floats_at(run, other, row + at, col);
        pack_rows(room + at * cols, from, row_stride(other), b->z_has_cols, count, cols);
    }
    b->z = room, b->z_has_cols = true;
}

/* Rows of a few floats would leave vectors mostly empty, and each load would wait for the store before it,
 * which it overlaps. So they are joined into one long row. There are at most CHAIN_BLOCK floats. */
static void apply_to_narrow(const chain *links, const context *run, formula_block b, size_t row, size_t col) {
    float results[CHAIN_BLOCK + LANES], others[CHAIN_BLOCK + LANES];
    formula_block flat = {.x = b.x, .y = b.y, .rows = 1, .cols = b.rows * b.cols};
    if (b.x_stride != (ptrdiff_t)b.cols)
        pack_rows(results, b.x, b.x_stride, true, b.rows, b.cols), flat.x = results;
    if (b.y_stride != (ptrdiff_t)b.cols) flat.y = results;
    for (const chain_link *link = links->links; link < links->links + links->count; link++, flat.x = flat.y) {
        flat.alpha = link->alpha, flat.beta = link->beta;
        flatten_other(&flat, link, run, row, col, b.rows, b.cols, others);
        ((formula)link->function)(&flat);
    }
    for (size_t i = 0; flat.y == results && i < b.rows; i++, b.y += b.y_stride)
        vf32_store_first(b.y, vf32_load_first(results + i * b.cols, b.cols), b.cols);
}

INLINE bool is_narrow(const formula_block *b) {
    const bool is_dense = b->x_stride == (ptrdiff_t)b->cols && b->y_stride == (ptrdiff_t)b->cols;
    return b->rows > 1 && b->cols % LANES && b->cols < (is_dense ? 2 * LANES : LANES);
}

static void apply_links(const chain *links, const context *run, formula_block b, size_t row, size_t col) {
    if (links->count && is_narrow(&b)) {
        for (const size_t end = row + b.rows; row < end; row += b.rows) {
            b.rows = min_size(CHAIN_BLOCK / b.cols, end - row);
            apply_to_narrow(links, run, b, row, col);
            b.x += (ptrdiff_t)b.rows * b.x_stride, b.y += (ptrdiff_t)b.rows * b.y_stride;
        }
        return;
    }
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
