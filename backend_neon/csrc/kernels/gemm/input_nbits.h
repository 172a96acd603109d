/* Lays a row of the input out in the groups of the nbits format, as bytes or as floats. */
#pragma once
#include <float.h>
#include <math.h>

#include "micro/nbits.h"

/* Each number is divided by the place of its code in a word, so that a mask is enough to pick that out. */
typedef struct {
    float x[GROUP];
    float sum; /* Of the numbers as they were given. */
} float_group;

INLINE size_t groups_in_row(const panels *shape) { return block_count(shape) * groups_in_block(shape); }

/* Walks through the groups of a row. */
typedef struct {
    const float *x;
    size_t block_size, left, left_in_block, groups_left_in_block;
    float padded[GROUP];
} group_reader;

INLINE group_reader read_groups(const panels *shape, const float *x) {
    return (group_reader){.x = x, .block_size = shape->block_size, .left = shape->depth};
}

/* GROUP numbers, with zeros for padding. */
INLINE const float *next_group_of(group_reader *r) {
    if (!r->groups_left_in_block) {
        r->left_in_block = min_size(r->block_size, r->left), r->left -= r->left_in_block;
        r->groups_left_in_block = ceil_div(r->block_size, GROUP);
    }
    const size_t count = min_size(GROUP, r->left_in_block);
    const float *group = r->x;
    r->x += count, r->left_in_block -= count, r->groups_left_in_block--;
    if (count == GROUP) return group;
    memset(r->padded, 0, sizeof r->padded);
    return memcpy(r->padded, group, count * sizeof(float));
}

INLINE uint32_t bits_of(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* As integers, magnitudes keep their order, and NaN comes last. */
INLINE float largest_magnitude(const float *x) {
    uint32_t top = 0;
    for (size_t i = 0; i < GROUP; i++) {
        const uint32_t magnitude = bits_of(x[i]) & 0x7fffffff;
        top = magnitude > top ? magnitude : top;
    }
    float largest;
    memcpy(&largest, &top, sizeof largest);
    return largest;
}

/* Rounds halves to even. The sum has no room for a fraction, so its lowest bits are the whole number. */
INLINE int32_t rounded(float x) { return (int16_t)bits_of(x + 0x1.8p23f); }

INLINE void store_group(const int32_t *steps, float scale, float offset, size_t bits, byte_group *to) {
    typedef int8_t unit __attribute__((vector_size(UNIT)));
    int32_t sum = 0;
    for (size_t i = 0; i < GROUP; i++) to->steps[i] = (int8_t)steps[i], sum += steps[i];
    to->scale = scale, to->offset = offset;
    to->start = -middle_code(bits) * sum, to->scaled_start = (float)to->start * scale;
    for (size_t i = 0; bits == 4 && i < GROUP; i += UNIT) {
        unit given;
        memcpy(&given, to->steps + i, UNIT);
        const unit dealt = {given[0], given[2],  given[4],  given[6],  given[1],  given[3],
                            given[5], given[7],  given[8],  given[10], given[12], given[14],
                            given[9], given[11], given[13], given[15]};
        memcpy(to->steps + i, &dealt, UNIT);
    }
}

/* Each group goes from -127 to 127 about zero. */
static void quantize_groups(const panels *shape, const float *row, byte_group *to) {
    group_reader reader = read_groups(shape, row);
    for (const byte_group *end = to + groups_in_row(shape); to < end; to++) {
        const float *x = next_group_of(&reader), step = largest_magnitude(x) / 127.0f;
        const float scale = step < FLT_MIN ? FLT_MIN : step;
        int32_t steps[GROUP];
        for (size_t i = 0; i < GROUP; i++) steps[i] = rounded(x[i] / scale);
        /* For a group of zeros, the least scale would give subnormal products, which are slow. */
        store_group(steps, step == 0.0f ? 0.0f : scale, 0.0f, shape->bits, to);
    }
}

/* The row's range, which holds zero, goes from -128 to 127. */
static void quantize_row(const panels *shape, const float *row, byte_group *to) {
    vf32 lows = vf32_zero(), highs = vf32_zero();
    for (size_t k = 0; k < shape->depth; k += LANES) {
        const vf32 x = vf32_load_up_to(row + k, shape->depth - k);
        lows = vf32_min_nan(lows, x), highs = vf32_max(highs, x);
    }
    const float low = isnan(vf32_sum(lows)) ? NAN : -vf32_largest(-lows);
    const float step = (vf32_largest(highs) - low) / 255.0f, scale = step == 0.0f ? 1.0f : step;
    const int32_t zero_point = rounded(-low / scale) - 128;
    group_reader reader = read_groups(shape, row);
    for (const byte_group *end = to + groups_in_row(shape); to < end; to++) {
        const float *first = reader.x, *x = next_group_of(&reader);
        int32_t steps[GROUP];
        for (size_t i = 0; i < GROUP; i++) {
            const int32_t stored = rounded(x[i] / scale) + zero_point;
            steps[i] = stored < -128 ? -128 : stored > 127 ? 127 : stored;
        }
        for (size_t i = (size_t)(reader.x - first); i < GROUP; i++) steps[i] = 0;
        store_group(steps, step, -step * (float)zero_point, shape->bits, to);
    }
}

static void arrange_floats(const panels *shape, const float *row, float_group *to) {
    const size_t bits = shape->bits, in_word = 32 / bits;
    float factors[GROUP]; /* A word's last code is shifted down instead, as it would reach the sign bit. */
    for (size_t i = 0; i < GROUP; i++)
        factors[i] = i % in_word + 1 < in_word ? 1.0f / (float)(1 << i % in_word * bits) : 1.0f;
    group_reader reader = read_groups(shape, row);
    for (const float_group *end = to + groups_in_row(shape); to < end; to++) {
        const float *x = next_group_of(&reader);
        vf32 sums = vf32_zero();
        for (size_t i = 0; i < GROUP; i += LANES) {
            vf32_store(to->x + i, vf32_load(x + i) * vf32_load(factors + i));
            sums += vf32_load(x + i);
        }
        to->sum = vf32_sum(sums);
    }
}
