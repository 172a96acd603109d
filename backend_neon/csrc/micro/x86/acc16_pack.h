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

/* A piece of one column, from one tap. */
typedef struct {
    int16_t weights[PIECE];     /* Less their zero point, and with zeros to the end of a window. */
    uint16_t places[PIECE + 1]; /* Of the outliers, in order, and then NO_PLACE. */
    size_t taken;               /* How many of those have been given to steps. */
} piece;

enum { NO_PLACE = UINT16_MAX };

/* Reads `count` weights of a column, and returns their sum. */
INLINE uint32_t read_piece(const pack_params *p, const column *c, size_t k, size_t count, piece *to) {
    const int8_t flip = p->is_unsigned ? INT8_MIN : 0;
    const int16_t zero_point = (int16_t)c->zero_point;
    int8_t bytes[PIECE];
    uint32_t sum = 0;
    read_column(p, c, k, count, bytes);
    memset(to->weights + (count - 1) / WINDOW * WINDOW, 0, sizeof(vwindow));
    for (size_t i = 0; i < count; i++) {
        to->weights[i] = (int16_t)((int8_t)(bytes[i] ^ flip) - zero_point);
        sum += (uint32_t)to->weights[i];
    }
    return sum;
}

/* Lists the places of a piece's outliers. Its other weights go to `kept`, which has zeros in those places. */
INLINE void split_piece(piece *from, size_t count, weight kept[PIECE]) {
    uint16_t *place = from->places;
    for (size_t k = 0; k < count; k += WINDOW) {
        vwindow weights;
        memcpy(&weights, from->weights + k, sizeof weights);
        const vwindow is_outlier = find_outliers(weights);
        _mm_storeu_si128((__m128i *)(kept + k), narrow_window(weights & ~is_outlier));
        for (int bits = _mm_movemask_epi8(narrow_window(is_outlier)); bits; bits &= bits - 1)
            *place++ = (uint16_t)(k + (size_t)__builtin_ctz((unsigned)bits));
    }
    *place = NO_PLACE, from->taken = 0;
}

/* Fills a step from pieces that start at depth `k`, or returns false if they have no outliers left. Its
 * window starts at the first of those, so that it reaches as many others as it can. */
INLINE bool take_step(piece *pieces, size_t cols, size_t tap, size_t k, size_t tap_depth, outliers *step) {
    size_t first = NO_PLACE;
    for (size_t j = 0; j < cols; j++) first = min_size(first, pieces[j].places[pieces[j].taken]);
    if (first == NO_PLACE) return false;
    const size_t start = min_size(k + first, tap_depth - WINDOW);
    *step = (outliers){.tap = (int32_t)tap, .k = (int32_t)start};
    for (size_t j = 0; j < cols; j++)
        for (size_t n = 0; n < 2; n++, pieces[j].taken++) {
            const size_t place = pieces[j].places[pieces[j].taken], in_window = k + place - start;
            if (in_window >= WINDOW) break;
            step->picks[j][n] = (int16_t)(pieces[j].weights[place] * WINDOW + (int)in_window);
        }
    return true;
}

INLINE outlier_list *outliers_of(const panel *packed, size_t vectors, const panels *shape) {
    return (outlier_list *)(packed->weights + vectors * LANES * shape->taps * padded_depth(shape));
}

/* Returns the outlier steps of vector `v` of a panel's `vectors`, and packs it unless `packed` is NULL. */
INLINE size_t pack_vector(const pack_params *p, const column *columns, size_t cols, const panel *packed,
                          size_t v, size_t vectors) {
    const size_t depth = p->shape.depth, padded = padded_depth(&p->shape), width = vectors * LANES;
    piece pieces[LANES];
    uint32_t sums[LANES] = {0};
    size_t steps = 0;
    for (size_t tap = 0; tap < p->shape.taps; tap++)
        for (size_t k = 0; k < depth; k += PIECE) {
            const size_t count = min_size(PIECE, depth - k);
            for (size_t j = 0; j < cols; j++) {
                weight kept[PIECE];
                sums[j] += read_piece(p, &columns[j], tap * depth + k, count, &pieces[j]);
                split_piece(&pieces[j], count, kept);
                for (size_t i = 0; packed && i < count; i += DOT)
                    memcpy(packed->weights + (tap * padded + k + i) * width + (v * LANES + j) * DOT, kept + i,
                           DOT);
            }
            for (outliers step; take_step(pieces, cols, tap, k, padded, &step); steps++)
                if (packed) outliers_of(packed, vectors, &p->shape)->of_vectors[steps * vectors + v] = step;
        }
    for (size_t j = 0; packed && j < cols; j++)
        describe_column(p, &columns[j], sums[j], packed, v * LANES + j);
    return steps;
}

/* Likewise for a panel. Its vectors take their steps together, so it needs the most that any of them does. */
INLINE size_t pack_panel(const pack_params *p, const context *run, size_t matrix, size_t col, size_t cols,
                         const panel *packed) {
    const size_t vectors = ceil_div(cols, LANES);
    column columns[GEMM_NR];
    for (size_t j = 0; j < cols; j++) columns[j] = column_at(p, run, matrix, col + j);
    size_t steps = 0;
    for (size_t v = 0; v < vectors; v++) {
        const size_t count = min_size(LANES, cols - v * LANES);
        steps = max_size(steps, pack_vector(p, columns + v * LANES, count, packed, v, vectors));
    }
    if (packed) outliers_of(packed, vectors, &p->shape)->steps = (uint32_t)steps;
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
