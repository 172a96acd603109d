/* Packs the weights of the nbits format, and reads them back as floats. micro/nbits.h describes them. */
#pragma once
#include "kernels/gemm/widened.h"
#include "micro/nbits.h"

static size_t column_bytes(const panels *shape) {
    const panel_map map = map_panel(shape, 1);
    return round_up(map.first_block + map.blocks * map.block_bytes, sizeof(float));
}

/* From the start of a block to the vector with word number `word` of vector `j` of the columns. */
INLINE size_t word_offset(const panel_map *map, size_t bits, size_t word, size_t j) {
    const size_t words = words_in_unit(bits);
    return map->codes + word / words * map->unit_bytes + (j * words + word % words) * sizeof(vwords);
}

INLINE vf32 zero_points_of(const panels *shape, const panel_map *map, const void *block, size_t j) {
    if (!shape->has_zero_points) return vf32_splat((float)middle_code(shape->bits));
    return vf32_load_as(shape->floats, skip_bytes(block, map->zero_points), j);
}

/* Some `steps` of depth within one block. */
INLINE void widen_block(const panels *shape, const panel_map *map, const void *block, span steps, float *to,
                        size_t width, size_t bits) {
    const size_t in_word = 32 / bits;
    const uint32_t mask = (1u << bits) - 1;
    for (size_t j = 0; j < width / LANES; j++) {
        const vf32 scale = vf32_load_as(shape->floats, block, j), zero = zero_points_of(shape, map, block, j);
        float *row = to + j * LANES;
        for (size_t k = steps.first; k < steps.end;) {
            const vwords word = vwords_load(skip_bytes(block, word_offset(map, bits, k / in_word, j)));
            if (k % in_word || k + in_word > steps.end) {
                const vwords code = word >> (uint32_t)(k++ % in_word * bits) & mask;
                vf32_store_and_step(&row, (vwords_to_f32(code) - zero) * scale, width);
                continue;
            }
            UNROLLED_FOR(i, in_word)
                vf32_store_and_step(&row, (vwords_to_f32(word >> (uint32_t)(i * bits) & mask) - zero) * scale,
                                    width);
            k += in_word;
        }
    }
}

static void widen(const panels *shape, const void *panel, size_t cols, span depth, float *to) {
    const size_t width = round_up(cols, LANES), size = shape->block_size;
    const panel_map map = map_panel(shape, width);
    for (size_t index = depth.first / size; index * size < depth.end; index++) {
        const size_t start = index * size;
        const span steps = {max_size(depth.first, start) - start, min_size(depth.end - start, size)};
        const void *block = skip_bytes(panel, map.first_block + index * map.block_bytes);
        if (shape->bits == 4)
            widen_block(shape, &map, block, steps, to, width, 4);
        else
            widen_block(shape, &map, block, steps, to, width, 8);
        to += (steps.end - steps.first) * width;
    }
}

INLINE void widen_codes(const panels *shape, const void *panel, size_t cols, size_t col, float *to,
                        size_t bits) {
    const panel_map map = map_panel(shape, round_up(cols, LANES));
    const size_t in_word = 32 / bits, j = col / LANES, lane = col % LANES;
    for (size_t index = 0; index < map.blocks; index++) {
        const void *block = skip_bytes(panel, map.first_block + index * map.block_bytes);
        const size_t steps = min_size(shape->block_size, shape->depth - index * shape->block_size);
        float scales[LANES], zeros[LANES];
        vf32_store(scales, vf32_load_as(shape->floats, block, j));
        vf32_store(zeros, zero_points_of(shape, &map, block, j));
        for (size_t k = 0; k < steps; k += in_word) {
            const uint32_t *words = skip_bytes(block, word_offset(&map, bits, k / in_word, j));
            UNROLLED_FOR(i, in_word)
                if (k + i < steps)
                    *to++ = ((float)(int32_t)(words[lane] >> i * bits & ((1u << bits) - 1)) - zeros[lane]) *
                            scales[lane];
        }
    }
}

static void widen_column(const panels *shape, const void *panel, size_t cols, size_t col, float *to) {
    if (shape->bits == 4)
        widen_codes(shape, panel, cols, col, to, 4);
    else
        widen_codes(shape, panel, cols, col, to, 8);
}

INLINE uint32_t code_at(const uint8_t *row, size_t index, size_t bits) {
    return (uint32_t)row[index * bits / 8] >> index * bits % 8 & ((1u << bits) - 1);
}

/* The word that starts at step `k` of a column, with zeros from step `end` on. */
INLINE uint32_t read_word(const pack_params *p, const uint8_t *column, size_t k, size_t end, size_t bits) {
    uint32_t word = 0;
    if (p->source_bits == bits && k * bits % 8 == 0 && k + 32 / bits <= end)
        memcpy(&word, column + k * bits / 8, sizeof word);
    else
        for (size_t i = 0; i < 32 / bits && k + i < end; i++)
            word |= code_at(column, k + i, p->source_bits) << i * bits;
    return word;
}

static float read_zero_point(const pack_params *p, const void *zero_points, size_t col, size_t index) {
    const size_t blocks = block_count(&p->shape), bits = p->source_bits;
    if (!zero_points) return (float)middle_code(bits);
    if (p->has_float_zero_points) return ((const float *)zero_points)[col * blocks + index];
    return (float)code_at(skip_bytes(zero_points, col * ceil_div(blocks * bits, 8)), index, bits);
}

/* Block `index` of the columns in `cols`, into memory that is all zeros. */
INLINE void pack_block(const pack_params *p, const context *run, const panel_map *map, span cols,
                       size_t index, void *block, size_t bits) {
    const panels *shape = &p->shape;
    const size_t first = index * shape->block_size, end = min_size(first + shape->block_size, shape->depth);
    const float *all_scales = address_of(run, p->scales);
    float scales[GEMM_NR] = {0}, zero_points[GEMM_NR] = {0};
    for (size_t col = cols.first, at = 0; col < cols.end; col++, at++) {
        const uint8_t *column = skip_bytes(address_of(run, p->weights), col * p->source_column_bytes);
        scales[at] = all_scales[col * map->blocks + index];
        if (shape->has_zero_points)
            zero_points[at] = read_zero_point(p, address_of(run, p->zero_points), col, index);
        for (size_t k = first, word = 0; k < end; k += 32 / bits, word++) {
            uint32_t *lanes = skip_bytes(block, word_offset(map, bits, word, at / LANES));
            memcpy(lanes + at % LANES, &(uint32_t){read_word(p, column, k, end, bits)}, sizeof *lanes);
        }
    }
    for (size_t j = 0; j * LANES < cols.end - cols.first; j++) {
        vf32_store_as(shape->floats, block, j, vf32_load(scales + j * LANES));
        if (shape->has_zero_points)
            vf32_store_as(shape->floats, skip_bytes(block, map->zero_points), j,
                          vf32_load(zero_points + j * LANES));
    }
}

/* Adds each column's weights to the sums that open a panel. */
static void sum_columns(const panels *shape, void *panel, size_t cols) {
    const size_t width = round_up(cols, LANES);
    float *sums = panel, weights[GROUP * GEMM_NR];
    for (size_t k = 0; k < shape->depth; k += GROUP) {
        const span depth = {k, min_size(k + GROUP, shape->depth)};
        widen(shape, panel, cols, depth, weights);
        for (size_t col = 0; col < width; col += LANES) {
            vf32 sum = vf32_zero();
            for (size_t i = 0; i < depth.end - k; i++) sum += vf32_load(weights + i * width + col);
            vf32_store(sums + col, vf32_load(sums + col) + sum);
        }
    }
}

static void pack(const pack_params *p, const context *run, UNUSED size_t matrix, size_t first, size_t count,
                 void *to) {
    const size_t bytes = column_bytes(&p->shape);
    for (size_t col = first; col < first + count; col += GEMM_NR, to = skip_bytes(to, GEMM_NR * bytes)) {
        const span cols = {col, min_size(col + GEMM_NR, first + count)};
        const size_t width = round_up(cols.end - col, LANES);
        const panel_map map = map_panel(&p->shape, width);
        memset(to, 0, width * bytes);
        for (size_t index = 0; index < map.blocks; index++) {
            void *block = skip_bytes(to, map.first_block + index * map.block_bytes);
            if (p->shape.bits == 4)
                pack_block(p, run, &map, cols, index, block, 4);
            else
                pack_block(p, run, &map, cols, index, block, 8);
        }
        sum_columns(&p->shape, to, cols.end - col);
    }
}
