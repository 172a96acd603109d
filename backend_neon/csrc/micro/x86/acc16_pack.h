/* Finds the outliers of the acc16 format, and packs its panels. */
#pragma once
#include "micro/x86/acc16.h"

/* A window of one column. Comparisons give -1 for true. */
typedef int16_t vwindow __attribute__((vector_size(WINDOW * sizeof(int16_t))));

static const vwindow PLACES = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* Gives place n the item from place n ^ flip, for a `flip` below 8. */
INLINE vwindow partners(vwindow x, int16_t flip) {
    return (vwindow)_mm256_shuffle_epi8((__m256i)x, (__m256i)((PLACES ^ flip) * 0x202 + 0x100));
}

INLINE __m128i narrow_window(vwindow x) {
    return _mm_packs_epi16(_mm256_castsi256_si128((__m256i)x), _mm256_extracti128_si256((__m256i)x, 1));
}

/* A weight is an outlier if it leaves int8's range together with the smaller ones of its sign in its quad. */
INLINE vwindow find_outliers(vwindow weights) {
    static const int16_t rest_of_quad[] = {1, 4, 5};
    const vwindow rank =
        (vwindow)_mm256_abs_epi16((__m256i)weights) * WINDOW + PLACES; /* No two are equal. */
    vwindow total = weights;
    UNROLLED_FOR(n, 3) {
        const vwindow other = partners(weights, rest_of_quad[n]);
        total += other & ((other ^ weights) >= 0) & (partners(rank, rest_of_quad[n]) < rank);
    }
    return (total > INT8_MAX) | (total < INT8_MIN);
}

/* Packs one vector of a panel's columns. Without `dense` and `list`, it only counts their outlier steps. */
typedef struct {
    size_t cols, vectors; /* The columns of this vector; the vectors of its panel. */
    weight *dense;
    outliers *list;
    size_t steps;
    int16_t piece[LANES][PIECE]; /* Of each column: weights less their zero point, in whole windows. */
} packer;

/* Reads `count` weights of a column into `to`, and returns their sum. */
INLINE uint32_t read_piece(const pack_params *p, const column *c, size_t k, size_t count, int16_t *to) {
    const int8_t flip = p->is_unsigned ? INT8_MIN : 0;
    const int16_t zero_point = (int16_t)c->zero_point;
    int8_t bytes[PIECE];
    uint32_t sum = 0;
    read_column(p, c, k, count, bytes);
    memset(to + (count - 1) / WINDOW * WINDOW, 0, sizeof(vwindow));
    for (size_t i = 0; i < count; i++) {
        to[i] = (int16_t)((int8_t)(bytes[i] ^ flip) - zero_point);
        sum += (uint32_t)to[i];
    }
    return sum;
}

/* Packs the window at depth `k` of a tap. If the tap has only half of one left, `depth` says so. */
INLINE void pack_window(packer *to, size_t tap, size_t k, size_t depth) {
    const size_t overlap =
        WINDOW - depth; /* The tile's window starts this much earlier, to stay in the tap. */
    const size_t dot_stride = to->vectors * LANES * DOT;
    size_t most = 0;
    for (size_t lane = 0; lane < to->cols; lane++) {
        const int16_t *from = &to->piece[lane][k % PIECE];
        vwindow weights;
        memcpy(&weights, from, sizeof weights);
        const vwindow is_outlier = find_outliers(weights);
        uint32_t places = (uint32_t)_mm_movemask_epi8(narrow_window(is_outlier));
        most = max_size(most, (size_t)__builtin_popcount(places));
        if (!to->dense) continue;

        weight kept[WINDOW];
        _mm_storeu_si128((__m128i *)kept, narrow_window(weights & ~is_outlier));
        for (size_t at = 0; at < depth; at += DOT)
            memcpy(to->dense + at / DOT * dot_stride + lane * DOT, kept + at, DOT);
        for (size_t n = 0; places; n++, places &= places - 1) {
            const int place = __builtin_ctz(places);
            outliers *step = &to->list[(to->steps + n / 2) * to->vectors];
            step->picks[lane][n % 2] = (int16_t)(from[place] * WINDOW + place + (int)overlap);
            step->tap = (uint32_t)tap, step->k = (uint32_t)(k - overlap);
        }
    }
    to->steps += ceil_div(most, 2);
    if (to->dense) to->dense += depth / DOT * dot_stride;
}

/* Returns the outlier steps of a panel of `cols` columns, and packs it unless `packed` is NULL. */
INLINE size_t pack_panel(const pack_params *p, const context *run, size_t matrix, size_t col, size_t cols,
                         const panel *packed) {
    const size_t vectors = ceil_div(cols, LANES), taps = p->shape.taps, depth = p->shape.depth;
    const size_t padded = padded_depth(&p->shape);
    outlier_list *list = packed ? (outlier_list *)(packed->weights + vectors * LANES * taps * padded) : NULL;
    size_t steps = 0;
    for (size_t j = 0; j < vectors; j++) {
        packer to;
        to.cols = min_size(LANES, cols - j * LANES), to.vectors = vectors, to.steps = 0;
        to.dense = packed ? packed->weights + j * LANES * DOT : NULL;
        to.list = packed ? list->of_vectors + j : NULL;
        column columns[LANES];
        uint32_t sums[LANES] = {0};
        for (size_t lane = 0; lane < to.cols; lane++)
            columns[lane] = column_at(p, run, matrix, col + j * LANES + lane);
        for (size_t tap = 0; tap < taps; tap++)
            for (size_t k = 0; k < depth; k += WINDOW) {
                for (size_t lane = 0; k % PIECE == 0 && lane < to.cols; lane++)
                    sums[lane] += read_piece(p, &columns[lane], tap * depth + k, min_size(PIECE, depth - k),
                                             to.piece[lane]);
                pack_window(&to, tap, k, min_size(WINDOW, padded - k));
            }
        for (size_t lane = 0; packed && lane < to.cols; lane++)
            describe_column(p, &columns[lane], sums[lane], packed, j * LANES + lane);
        steps = max_size(steps, to.steps);
    }
    if (packed) list->steps = (uint32_t)steps;
    return steps;
}

static void pack(const pack_params *p, const context *run, size_t matrix, size_t col, size_t cols, void *to) {
    for (const size_t end = col + cols; col < end; col += GEMM_NR) {
        const size_t count = min_size(GEMM_NR, end - col);
        const size_t bytes = round_up(count, LANES) * column_bytes(&p->shape);
        const panel packed = panel_at(memset(to, 0, bytes), count);
        pack_panel(p, run, matrix, col, count, &packed);
        to = skip_bytes(to, bytes);
    }
}

/* Writes each panel's outlier steps to `packed`, as an int64. An item of work is a panel. */
KERNEL(count_outlier_steps, pack_params) {
    const size_t across = ceil_div(p->shape.cols, GEMM_NR);
    int64_t *steps = address_of(run, p->packed);
    for (size_t item = begin; item < end; item++) {
        const size_t col = item % across * GEMM_NR, cols = min_size(GEMM_NR, p->shape.cols - col);
        steps[item] = (int64_t)pack_panel(p, run, item / across, col, cols, NULL);
    }
}
