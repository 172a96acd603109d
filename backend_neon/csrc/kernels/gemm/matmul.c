/* MatMul, Gemm, and convolutions of 1x1. */
#include "kernels/gemm/blocks.h"
#include "kernels/gemm/matmul_params.h"
#include "kernels/view.h"

KERNEL(matmul, matmul_params) {
    float *y = address_of(run, p->y);
    for (size_t item = begin; item < end;) {
        const block b = next_block(&p->tiles, run, &item, end);
        const size_t row = b.matrix * p->tiles.rows + b.row;
        product part = {
            .rows = b.rows,
            .cols = b.cols,
            .depth = p->depth,
            .a = floats_at(run, &p->a, b.matrix, 0) + b.row * p->a_stride,
            .a_stride = p->a_stride,
            .b = floats_at(run, &p->b, b.matrix, 0) + b.col * p->depth,
            .b_is_cold = b.has_new_weights,
            .c = y + row * p->y_stride + b.col,
            .c_stride = p->y_stride,
        };
        part.upcoming = part.a + b.rows * p->a_stride;
        part.upcoming_floats = b.rows * p->a_stride;
        multiply_block(&part, &p->after, run, row, b.col);
    }
}
