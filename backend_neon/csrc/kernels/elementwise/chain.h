/* Chains of pointwise operators, which any float kernel may apply to its results while they are in cache. */
#pragma once
#include "kernel.h"
#include "kernels/elementwise/chain_params.h"

/* The rows x cols that one link works on. y may be x or z. Strides count floats. */
typedef struct {
    const float *x, *z;
    float *y;
    ptrdiff_t x_stride, z_stride, y_stride;
    bool z_has_cols; /* Otherwise one number serves each whole row. */
    size_t rows, cols;
    float alpha, beta;
} formula_block;

typedef void (*formula)(const formula_block *block);

#define apply_chain BASE_ISA(apply_chain)
/* Runs every link, in place, on a block of a result that is seen as a matrix of [leading axes, last axis].
 * The block starts at (row, col) of that matrix, which places it in the links' other operands. Each link is
 * one pass, so blocks of 1 to 16 KB are best. */
void apply_chain(const chain *links, const context *run, float *block, size_t stride, size_t row, size_t col,
                 size_t rows, size_t cols);
