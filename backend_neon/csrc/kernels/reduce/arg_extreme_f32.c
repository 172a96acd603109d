/* ArgMax and ArgMin with vectors: first the extreme, which is NaN if any item is, and then where it lies.
 * Lines are shorter than 2^24, so a float holds an index. They are of floats, or are short rows of bytes. */
#include "kernels/reduce/lines.h"

/* For each column, the first row that holds its `extreme` or a NaN, or the last one if `reverse`.
 * One that has none gets -1. */
INLINE vf32 find_in_columns(const float *x, size_t stride, size_t rows, size_t cols, vf32 extreme,
                            bool reverse) {
    vf32 found = vf32_splat(-1.0f), row = vf32_splat(reverse ? 0.0f : (float)rows - 1);
    for (size_t i = 0; i < rows; i++, row += reverse ? 1.0f : -1.0f) {
        const vf32 items = vf32_load_up_to(x + (reverse ? i : rows - 1 - i) * stride, cols);
        found = vf32_select(vf32_equal(items, extreme), row, found);
        found = vf32_select(vf32_equal(items, items), found, row);
    }
    return found;
}

INLINE void find_columns(reduction kind, const reduce_params *p, const float *x, size_t stride, size_t cols,
                         int64_t *y) {
    const vf32 extreme = fold_column(kind, x, stride, p->length, cols);
    float found[LANES];
    vf32_store(found, find_in_columns(x, stride, p->length, cols, extreme, p->reverse));
    for (size_t col = 0; col < min_size(cols, LANES); col++) y[col] = (int32_t)found[col];
}

/* Each lane searches a column of the row's whole vectors. The last vector, which may overlap, is apart. */
INLINE int64_t find_in_row(reduction kind, const reduce_params *p, const float *x) {
    const vf32 extreme = vf32_splat(fold_lanes(kind, fold_row(kind, x, p->length)));
    const size_t starts[] = {0, p->length - LANES}, vectors[] = {p->length / LANES, 1};
    const float sign = p->reverse ? 1.0f : -1.0f;
    vf32 best = vf32_splat(-INFINITY);
    UNROLLED_FOR(i, 2) {
        const vf32 rows = find_in_columns(x + starts[i], LANES, vectors[i], LANES, extreme, p->reverse);
        const vf32 indices = rows * (float)LANES + lane_numbers() + (float)starts[i];
        best = vf32_select(vf32_is_negative(rows), best, vf32_max(best, indices * sign));
    }
    return (int64_t)(vf32_largest(best) * sign);
}

/* The floats from item `first` on, which are x's own or made in `room`. */
INLINE const float *as_floats(item_type type, const void *x, size_t first, size_t count,
                              float *restrict room) {
    if (type == ITEM_FLOAT32) return (const float *)x + first;
    const uint8_t flip = type == ITEM_INT8 ? 0x80 : 0;
    for (size_t i = 0; i < count; i++) room[i] = ((const uint8_t *)x)[first + i] ^ flip;
    return room;
}

INLINE void find_lines(reduction kind, const context *run, const reduce_params *p, size_t begin, size_t end) {
    const float *x = address_of(run, p->x);
    int64_t *y = address_of(run, p->y);
    if (has_short_rows(p)) {
        column_block columns, room;
        for (size_t row = begin; row < end; row += BLOCK_ROWS) {
            const size_t count = min_size(BLOCK_ROWS, end - row);
            const float *rows =
                as_floats(p->type, address_of(run, p->x), row * p->length, count * p->length, room);
            to_columns(rows, p->length, count, columns);
            for (size_t col = 0; col < count; col += LANES)
                find_columns(kind, p, columns + col, BLOCK_ROWS, count - col, y + row + col);
        }
    } else if (p->inner == 1) {
        for (size_t row = begin; row < end; row++) y[row] = find_in_row(kind, p, x + row * p->length);
    } else {
        for (size_t item = begin; item < end; item++) {
            const column_item at = columns_of(p, item, LANES);
            find_columns(kind, p, x + at.start, p->inner, at.cols, y + at.line);
        }
    }
}

EXPORT_CONSTANT(arg_extreme_f32_block_cols, LANES);
EXPORT_CONSTANT(short_row, SHORT_ROW);

KERNEL(arg_extreme_f32, reduce_params) {
    if (p->reduction == REDUCE_MAX)
        find_lines(REDUCE_MAX, run, p, begin, end);
    else
        find_lines(REDUCE_MIN, run, p, begin, end);
}
