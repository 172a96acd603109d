/* Products with one row or one column. Each item of the matrix is used once, so it is read where it lies. */
#include "kernels/elementwise/chain.h"
#include "kernels/gemm/matvec_params.h"
#include "kernels/views.h"
#include "vec/vec.h"

enum { TOGETHER = 4, BLOCK = TOGETHER * LANES }; /* Independent sums; and the results of an item of work. */
EXPORT_CONSTANT(matvec_block, BLOCK);

/* y[i] is row i times the vector, for `count` rows. */
INLINE void dot_rows(const float *matrix, const float *vector, size_t cols, float *y, size_t count) {
    for (size_t row = 0; row < count; row += TOGETHER) {
        const float *rows[TOGETHER];
        vf32 sums[TOGETHER];
        UNROLLED_FOR(i, TOGETHER)
            rows[i] = matrix + min_size(row + i, count - 1) * cols, sums[i] = vf32_zero();
        for (size_t k = 0; k < cols; k += LANES) {
            const vf32 factors = vf32_load_up_to(vector + k, cols - k);
            UNROLLED_FOR(i, TOGETHER)
                sums[i] = vf32_fma(vf32_load_up_to(rows[i] + k, cols - k), factors, sums[i]);
        }
        UNROLLED_FOR(i, TOGETHER) y[min_size(row + i, count - 1)] = vf32_sum(sums[i]);
    }
}

/* y is the vector times `count` columns. */
INLINE void weigh_rows(const float *matrix, const float *vector, size_t rows, size_t cols, float *y,
                       size_t count) {
    vf32 sums[TOGETHER];
    UNROLLED_FOR(j, TOGETHER) sums[j] = vf32_zero();
    for (size_t k = 0; k < rows; k++, matrix += cols)
        UNROLLED_FOR(j, TOGETHER)
            if (j * LANES < count)
                sums[j] = vf32_fma(vf32_load_up_to(matrix + j * LANES, count - j * LANES),
                                   vf32_splat(vector[k]), sums[j]);
    UNROLLED_FOR(j, TOGETHER)
        if (j * LANES < count) vf32_store_up_to(y + j * LANES, sums[j], count - j * LANES);
}

INLINE void multiply(const context *run, const matvec_params *p, size_t item, bool matrix_is_first) {
    const size_t length = matrix_is_first ? p->rows : p->cols, blocks = ceil_div(length, BLOCK);
    const size_t product = item / blocks, first = item % blocks * BLOCK,
                 count = min_size(BLOCK, length - first);
    const float *matrix = floats_at(run, &p->matrices, product, 0),
                *vector = floats_at(run, &p->vectors, product, 0);
    float *y = (float *)address_of(run, p->y) + product * length + first;
    if (matrix_is_first) {
        dot_rows(matrix + first * p->cols, vector, p->cols, y, count);
        apply_chain(&p->chain, run, y, 1, product * length + first, 0, count, 1);
        return;
    }
    if (count == BLOCK)
        weigh_rows(matrix + first, vector, p->rows, p->cols, y, BLOCK);
    else
        weigh_rows(matrix + first, vector, p->rows, p->cols, y, count);
    apply_chain(&p->chain, run, y, length, product, first, 1, count);
}

KERNEL(matrix_by_column, matvec_params) {
    for (size_t item = begin; item < end; item++) multiply(run, p, item, true);
}

KERNEL(row_by_matrix, matvec_params) {
    for (size_t item = begin; item < end; item++) multiply(run, p, item, false);
}
