/* The commonest rank filters, 3x3 and the 5x5 median, in registers.
 *
 * Each row of a window is sorted once, and several rows of results share that. The compiler drops the
 * comparisons whose results are not used. */
#include "kernels/vision/rank.h"

enum { SHARED_ROWS = 4 };

/* Loads the `count` pixels of a window's row, and moves to the next row. Returns their witness. */
INLINE vu8 load_row(vu8 *pixels, size_t count, const uint8_t **row, size_t pixel_bytes, size_t stride,
                    item_type type) {
    UNROLLED_FOR(i, count) pixels[i] = vu8_load_once(*row + i * pixel_bytes);
    *row += stride;
    __asm__("" : "+r"(*row)); /* Or GCC keeps a pointer for every load, and spills them. */
    vu8 witness = pixels[0];
    UNROLLED_FOR(i, count - 1) witness = witness_of(witness, pixels[i + 1], type);
    return witness;
}

/* Three pixels. For a median they are sorted, and for an extreme the first is that. */
typedef struct {
    vu8 at[3], witness;
} triple;

INLINE triple prepared(triple row, rank_statistic statistic, item_type type) {
    vu8 *x = row.at;
    if (statistic == RANK_MEDIAN)
        order(&x[0], &x[1], type), order(&x[1], &x[2], type), order(&x[0], &x[1], type);
    else
        x[0] = extreme(extreme(x[0], x[1], statistic, type), x[2], statistic, type);
    return row;
}

INLINE vu8 middle(vu8 a, vu8 b, vu8 c, item_type type) {
    return greater(lesser(a, b, type), lesser(greater(a, b, type), c, type), type);
}

/* The median of three sorted rows is that of three candidates, one from each of their columns. */
INLINE vu8 of_nine(triple a, triple b, triple c, rank_statistic statistic, item_type type) {
    if (statistic != RANK_MEDIAN)
        return extreme(extreme(a.at[0], b.at[0], statistic, type), c.at[0], statistic, type);
    const vu8 low = greater(greater(a.at[0], b.at[0], type), c.at[0], type);
    const vu8 high = lesser(lesser(a.at[2], b.at[2], type), c.at[2], type);
    const vu8 median = middle(low, middle(a.at[1], b.at[1], c.at[1], type), high, type);
    return with_nan(median, witness_of(witness_of(a.witness, b.witness, type), c.witness, type), type);
}

INLINE void rows_3x3(size_t pixel_bytes, image_tile t, size_t y, size_t count, rank_statistic statistic,
                     item_type type) {
    for (size_t x = 0; x < row_bytes(t, type); x += PIXELS) {
        triple rows[SHARED_ROWS + 2], row;
        const uint8_t *in = (const uint8_t *)in_row(t, 0, y) + x;
        UNROLLED_FOR(r, count + 2) {
            row.witness = load_row(row.at, 3, &in, pixel_bytes, t.in_stride_bytes[0], type);
            rows[r] = prepared(row, statistic, type);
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

INLINE vu8 load_sorted_row(vu8 *pixels, const uint8_t **row, size_t pixel_bytes, size_t stride,
                           item_type type) {
    const vu8 witness = load_row(pixels, 5, row, pixel_bytes, stride, type);
    APPLY(SORT_5, pixels, type);
    return witness;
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
            vu8 shared[20], own[5], witness = vu8_load(in);
            UNROLLED_FOR(r, 4) {
                witness = witness_of(witness, load_sorted_row(shared + 5 * r, &in, pixel_bytes, stride, type),
                                     type);
                if (r % 2) APPLY(MERGE_10, shared + 5 * (r - 1), type);
            }
            APPLY(MERGE_20, shared, type);
            UNROLLED_FOR(r, 2) {
                if (y + r == t.rows) continue;
                const vu8 seen = witness_of(
                    witness, load_sorted_row(own, r ? &in : &top, pixel_bytes, stride, type), type);
                vu8_store((uint8_t *)out_row(t, y + r) + x,
                          with_nan(median_of_eleven(shared + 7, own, type), seen, type));
            }
        }
    }
}

STAGE(median_5x5, square_rank_params) { WITH_TYPE(p->type, tile_5x5, p->pixel_bytes, t); }
