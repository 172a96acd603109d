/* Walks a `tiling`, and hands an `epilogue` to a product. */
#pragma once
#include "kernels/elementwise/chain.h"
#include "kernels/gemm/blocks_params.h"
#include "kernels/gemm/gemm.h"

typedef struct {
    size_t matrix, row, rows, col, cols;
    bool has_new_weights; /* False if this thread has been through them, and they stay in cache. */
    bool has_new_rows; /* False if this thread's last block had the same rows, so scratch still holds them. */
} block;

/* As many items from `*item` on as make one block. */
INLINE block next_block(const tiling *t, const context *run, size_t *item, size_t end) {
    const size_t across = ceil_div(t->cols, t->item_cols), down = ceil_div(t->rows, t->item_rows);
    const size_t band = *item / across, x = *item % across, y = band % down;
    size_t wide = min_size(across - x, end - *item), tall = 1;
    if (across == 1) {
        const size_t left = min_size(down - y, end - *item);
        tall = ceil_div(left, ceil_div(left, t->block_items));
    }
    *item += wide * tall;
    block b = {.matrix = band / down, .row = y * t->item_rows, .col = x * t->item_cols};
    b.rows = min_size(tall * t->item_rows, t->rows - b.row);
    b.cols = min_size(wide * t->item_cols, t->cols - b.col);
    b.has_new_weights = across > 1 || !*run->memo;
    b.has_new_rows = *run->memo != band + 1;
    *run->memo = band + 1;
    return b;
}

/* Sets the bias, the addend and the clamp of a product whose result starts at (row, col) of the output. */
INLINE void set_epilogue(product *p, const epilogue *after, const context *run, size_t row, size_t col) {
    const float *bias = address_of(run, after->bias), *addend = address_of(run, after->addend);
    p->bias = bias ? bias + col : NULL;
    p->addend = addend ? addend + row * after->addend_stride + col : NULL;
    p->addend_stride = after->addend_stride;
    p->clamps = after->clamps;
    p->low = after->low;
    p->high = after->high;
}

/* The product, with all of its epilogue. */
INLINE void multiply_block(product *p, const epilogue *after, const context *run, size_t row, size_t col) {
    set_epilogue(p, after, run, row, col);
    p->c_is_cold = true;
    p->in_halves = after->in_halves;
    gemm(p);
    if (after->chain.count) apply_chain(&after->chain, run, p->c, p->c_stride, row, col, p->rows, p->cols);
}
