#pragma once
#include "kernels/gemm/blocks.h"
#include "kernels/window.h"

#define conv_product ISA(conv_product)
/* The product for a block's lines of group 0, all but its result. Copies its input to scratch if need be. */
product conv_product(const conv_params *p, const context *run, const block *b);

/* Moves that product on to the next group. */
INLINE void next_group(product *part, const conv_params *p) {
    part->a += p->window.channels / p->groups;
    part->b += gemm_packed_floats(p->taps * p->depth, p->tiles.cols);
}
