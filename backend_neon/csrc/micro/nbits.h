/* The packed weights of the nbits format, and what its microkernels do.
 *
 * A weight is scale * (code - zero point), and a code has 4 or 8 bits. A panel is read from start to end,
 * which is what memory serves fastest. It opens with each column's sum, in float32. Then, for each block, it
 * has a row of scales, a row of zero points if there are any, and the block's groups of codes.
 *
 * A group is 32 steps of depth, or 16 where the blocks are no longer, and is padded with zeros. It is made of
 * units of 16 steps. A unit has a few vectors for each vector of columns in turn. Each lane of those is a
 * word: consecutive codes of one column, from the lowest bits upwards. */
#pragma once
#include "kernels/gemm/driver_params.h"
#include "kernels/gemm/gemm.h"
#include "vec/halves.h"

enum { GROUP = 32, UNIT = 16 };

INLINE size_t groups_in_block(const panels *shape) { return ceil_div(shape->block_size, GROUP); }
INLINE size_t block_count(const panels *shape) { return ceil_div(shape->depth, shape->block_size); }
INLINE size_t words_in_unit(size_t bits) { return UNIT * bits / 32; }

/* The zero point where the weights have none of their own. */
INLINE int32_t middle_code(size_t bits) { return 1 << (bits - 1); }

/* Where the parts of a panel lie. */
typedef struct {
    size_t blocks, groups, units; /* In the panel, in a block, and in a group. */
    size_t first_block;           /* This and the rest count bytes. */
    size_t zero_points, codes;    /* From the start of a block. */
    size_t unit_bytes, block_bytes;
} panel_map;

/* For `width` columns. */
INLINE panel_map map_panel(const panels *shape, size_t width) {
    panel_map map = {.blocks = block_count(shape), .groups = groups_in_block(shape)};
    map.units = shape->block_size > UNIT ? GROUP / UNIT : 1;
    map.first_block = width * sizeof(float);
    map.zero_points = width * float_bytes(shape->floats);
    map.codes = map.zero_points * (1 + shape->has_zero_points);
    map.unit_bytes = width * UNIT * shape->bits / 8;
    map.block_bytes = map.codes + map.groups * map.units * map.unit_bytes;
    return map;
}

/* A group of the input in 8 bits, which stand for `scale * steps + offset`. For codes of 4 bits, each eight
 * steps have the even ones first: those meet the low halves of a word's bytes. */
typedef struct {
    int8_t steps[GROUP];
    float scale;
    int32_t start; /* What the middle code takes from a sum of products: -middle_code * the sum of `steps`. */
    float scaled_start;
    float offset; /* The same throughout a row. */
} byte_group;

/* A microkernel does all rows of one panel. The job's `a` and `a_stride` are in byte_groups. */
typedef void tile_nbits(const gemm_job *panel, const panels *shape, const panel_map *map);
