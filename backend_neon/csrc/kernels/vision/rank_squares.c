/* The commonest rank filters, 3x3 and the 5x5 median, in registers.
 *
 * Each row of a window is sorted once, and several rows of results share that. The compiler drops the
 * comparisons whose results are not used. */
#include "kernels/vision/rank.h"

enum { SHARED_ROWS = 4 };

/* Loads the `count` pixels of a window's row, and moves to the next row. */
INLINE void load_row(vu8 *pixels, size_t count, const uint8_t **row, size_t pixel_bytes, size_t stride) {
    UNROLLED_FOR(i, count) pixels[i] = vu8_load_once(*row + i * pixel_bytes);
    *row += stride;
    __asm__("" : "+r"(*row)); /* Or GCC keeps a pointer for every load, and spills them. */
}

INLINE void sort_three(vu8 *x, item_type type) {
    order(&x[0], &x[1], type), order(&x[1], &x[2], type), order(&x[0], &x[1], type);
}

INLINE vu8 of_three(vu8 a, vu8 b, vu8 c, rank_statistic statistic, item_type type) {
    if (statistic != RANK_MEDIAN) return extreme(extreme(a, b, statistic, type), c, statistic, type);
    return greater(lesser(a, b, type), lesser(greater(a, b, type), c, type), type);
}

/* Of three rows. For the median they are sorted, and it is that of the greatest of their least pixels, the
 * median of their middle ones, and the least of their greatest. For an extreme, each has its own first. */
INLINE vu8 of_nine(const vu8 *a, const vu8 *b, const vu8 *c, rank_statistic statistic, item_type type) {
    if (statistic != RANK_MEDIAN) return of_three(a[0], b[0], c[0], statistic, type);
    return of_three(of_three(a[0], b[0], c[0], RANK_MAXIMUM, type),
                    of_three(a[1], b[1], c[1], RANK_MEDIAN, type),
                    of_three(a[2], b[2], c[2], RANK_MINIMUM, type), RANK_MEDIAN, type);
}

INLINE void rows_3x3(size_t pixel_bytes, image_tile t, size_t y, size_t count, rank_statistic statistic,
                     item_type type) {
    for (size_t x = 0; x < row_bytes(t, type); x += PIXELS) {
        vu8 rows[SHARED_ROWS + 2][3];
        const uint8_t *in = (const uint8_t *)in_row(t, 0, y) + x;
        UNROLLED_FOR(r, count + 2) {
            load_row(rows[r], 3, &in, pixel_bytes, t.in_stride_bytes[0]);
            if (statistic == RANK_MEDIAN)
                sort_three(rows[r], type);
            else
                rows[r][0] = of_three(rows[r][0], rows[r][1], rows[r][2], statistic, type);
            if (r < 2) continue;
            /* Two results start with the two rows that they share, and the compiler compares those once. */
            const size_t shared = r % 2 ? r - 2 : r - 1, own = r % 2 ? r : r - 2;
            vu8_store((uint8_t *)out_row(t, y + r - 2) + x,
                      of_nine(rows[shared], rows[shared + 1], rows[own], statistic, type));
        }
    }
}

INLINE void tile_3x3(size_t pixel_bytes, image_tile t, rank_statistic statistic, item_type type) {
    size_t y = 0;
    for (; y + SHARED_ROWS <= t.rows; y += SHARED_ROWS)
        rows_3x3(pixel_bytes, t, y, SHARED_ROWS, statistic, type);
    for (; y < t.rows; y++) rows_3x3(pixel_bytes, t, y, 1, statistic, type);
}

STAGE(rank_3x3, square_rank_params) {
    if (p->statistic == RANK_MINIMUM) WITH_TYPE(p->type, tile_3x3, p->pixel_bytes, t, RANK_MINIMUM);
    if (p->statistic == RANK_MAXIMUM) WITH_TYPE(p->type, tile_3x3, p->pixel_bytes, t, RANK_MAXIMUM);
    if (p->statistic == RANK_MEDIAN) WITH_TYPE(p->type, tile_3x3, p->pixel_bytes, t, RANK_MEDIAN);
}

/* Sorting networks: each pair of positions is put in order in turn. */
static const uint8_t SORT_5[][2] = {{0, 1}, {3, 4}, {2, 4}, {2, 3}, {0, 3}, {0, 2}, {1, 4}, {1, 3}, {1, 2}};
/* Batcher's odd-even merges of two sorted halves. The second only places the middle six. */
static const uint8_t MERGE_10[][2] = {{0, 5}, {4, 9}, {4, 5}, {2, 7}, {2, 4}, {5, 7}, {1, 6},
                                      {3, 8}, {3, 6}, {1, 2}, {3, 4}, {5, 6}, {7, 8}};
static const uint8_t MERGE_20[][2] = {{0, 10},  {8, 18}, {8, 10},  {4, 14},  {4, 8},  {10, 14}, {2, 12},
                                      {6, 16},  {6, 12}, {6, 8},   {10, 12}, {1, 11}, {9, 19},  {9, 11},
                                      {5, 15},  {5, 9},  {11, 15}, {3, 13},  {7, 17}, {7, 13},  {7, 9},
                                      {11, 13}, {7, 8},  {9, 10},  {11, 12}};

#define APPLY(network, x, type)                                                                              \
    UNROLLED_FOR(pair, sizeof network / sizeof *network)                                                     \
    order(&(x)[network[pair][0]], &(x)[network[pair][1]], type)

INLINE void load_sorted_row(vu8 *pixels, const uint8_t **row, size_t pixel_bytes, size_t stride,
                            item_type type) {
    load_row(pixels, 5, row, pixel_bytes, stride);
    APPLY(SORT_5, pixels, type);
}

/* The median of six sorted values and five more. */
INLINE vu8 median_of_eleven(const vu8 *six, const vu8 *five, item_type type) {
    vu8 median = six[0];
    UNROLLED_FOR(i, 5) median = greater(median, lesser(six[i + 1], five[4 - i], type), type);
    return median;
}

/* Two rows of results share 20 pixels, of which only the middle six can be a median. */
INLINE void tile_5x5(size_t pixel_bytes, image_tile t, item_type type) {
    const size_t stride = t.in_stride_bytes[0];
    for (size_t y = 0; y < t.rows; y += 2) {
        for (size_t x = 0; x < row_bytes(t, type); x += PIXELS) {
            const uint8_t *top = (const uint8_t *)in_row(t, 0, y) + x, *in = top + stride;
            vu8 shared[20], own[5];
            UNROLLED_FOR(half, 2) {
                UNROLLED_FOR(r, 2)
                    load_sorted_row(shared + 10 * half + 5 * r, &in, pixel_bytes, stride, type);
                APPLY(MERGE_10, shared + 10 * half, type);
            }
            APPLY(MERGE_20, shared, type);
            load_sorted_row(own, &top, pixel_bytes, stride, type);
            vu8_store((uint8_t *)out_row(t, y) + x, median_of_eleven(shared + 7, own, type));
            if (y + 1 == t.rows) continue;
            load_sorted_row(own, &in, pixel_bytes, stride, type);
            vu8_store((uint8_t *)out_row(t, y + 1) + x, median_of_eleven(shared + 7, own, type));
        }
    }
}

STAGE(median_5x5, square_rank_params) { WITH_TYPE(p->type, tile_5x5, p->pixel_bytes, t); }
