/* What a format gives the driver, and the parts of the driver that special convolutions use. */
#pragma once
#include "kernels/elementwise/chain.h"
#include "kernels/gemm/driver_params.h"
#include "kernels/gemm/gemm.h"
#include "kernels/window.h"

/* Writes some of the depth of a packed panel of `cols` columns, as a float32 panel. */
typedef void widen_function(const panels *shape, const void *panel, size_t cols, span depth, float *to);

/* A type of weights. Python finds each as lw_format_NAME. */
struct gemm_format {
    size_t a_bytes;    /* Of an item that its tiles read. Input of another size must be gathered. */
    size_t panel_cols; /* Its GEMM_NR. */
    size_t (*scratch_bytes)(const gemm_params *p); /* Optional: what `multiply` needs at `run->scratch`. */
    size_t (*column_bytes)(const panels *shape);   /* Of packed weights. */
    /* Packs whole panels of one matrix, counted through the groups, from column `col` on. */
    void (*pack)(const pack_params *p, const context *run, size_t matrix, size_t col, size_t cols, void *to);
    /* Copies what some lines of an image's output read, with its padding. It may write a vector too far. */
    void (*gather)(const gemm_params *p, const context *run, size_t image, span lines, void *to);
    widen_function *widen; /* Only for weights that stand for floats. */
    /* Optional: writes the whole depth of one column of a panel of `cols`, quicker than `widen` could. */
    void (*widen_column)(const panels *shape, const void *panel, size_t cols, size_t col, float *to);
    /* Runs the tiles over one group of a block, and finishes their sums. */
    void (*multiply)(const gemm_params *p, const context *run, const gemm_job *job);
};

INLINE void *skip_bytes(const void *start, size_t count) { return (void *)((uintptr_t)start + count); }

INLINE size_t matrix_bytes(const panels *shape) {
    const size_t cols = round_up(shape->cols, LANES) + shape->keeps_zero_point * LANES;
    return cols * shape->format->column_bytes(shape);
}

typedef struct {
    size_t matrix, row, rows, col, cols;
    bool has_new_weights; /* False if this thread has been through them, and they stay in cache. */
    bool has_new_rows; /* False if this thread's last block had the same rows, so scratch still holds them. */
} block;

INLINE size_t max_block_rows(const tiling *t) { return min_size(t->rows, t->item_rows * t->block_items); }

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

/* Gives a job its result, which starts at (row, col) of y, and its bias, addend and clamp. */
INLINE void set_result(gemm_job *job, const sliding *w, const epilogue *after, const context *run, size_t row,
                       size_t col) {
    const size_t item_bytes = after->gives >= GIVES_BYTES ? 1 : sizeof(float);
    const float *bias = address_of(run, after->bias);
    const void *addend = address_of(run, after->addend);
    job->row = row, job->col = col;
    job->c = skip_bytes(address_of(run, w->y), (row * w->y_stride + col) * item_bytes);
    job->c_stride = w->y_stride;
    job->bias = bias ? bias + col : NULL;
    job->addend = addend ? skip_bytes(addend, (row * after->addend_stride + col) * item_bytes) : NULL;
    job->addend_stride = after->addend_stride;
    job->clamps = after->clamps, job->low = after->low, job->high = after->high;
}

#define open_block BASE_ISA(open_block)
/* The job for a block of group 0, all but its result. Gathers its input into scratch if need be. */
gemm_job open_block(const gemm_params *p, const context *run, const block *b);

/* Moves that job on to the next group. */
INLINE void next_group(gemm_job *job, const gemm_params *p) {
    job->a = skip_bytes(job->a, p->window.channels / p->shape.groups * p->shape.format->a_bytes);
    job->b = skip_bytes(job->b, matrix_bytes(&p->shape));
}

EXPORT size_t BASE_ISA(lw_gemm_driver_scratch_bytes)(const gemm_params *p);
