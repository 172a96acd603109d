/* The innermost tiles of integer products, and the layout of the weights that they read. */
#pragma once
#include "kernels/gemm/product_i8_params.h"
#include "vec/bytes.h"

/* A panel is up to PANEL_VECTORS vectors wide. It holds DEPTH_GROUP weights of each column in turn. */
#if defined(__ARM_FEATURE_MATMUL_INT8)
#define DEPTH_GROUP 8
#else
#define DEPTH_GROUP DOT
#endif
#if defined(ISA_AVX2)
#define PANEL_VECTORS 2
#else
#define PANEL_VECTORS 4
#endif
#define PANEL_COLUMNS (PANEL_VECTORS * LANES)

INLINE size_t padded_columns(const packed_shape *shape) { return round_up(shape->columns, LANES); }
INLINE size_t padded_run(const packed_shape *shape) {
    return round_up(max_size(shape->run_depth, 1), DEPTH_GROUP);
}

/* Where the panel that starts at a padded column lies in a packed matrix. */
INLINE weight *panel_at(const packed_shape *shape, void *packed, size_t column) {
    weight *panels = (weight *)((int32_t *)packed + shape->groups * padded_columns(shape));
    return panels + column * shape->runs * padded_run(shape);
}

/* One panel times some rows: out[i][j] = starts[j] + the sum over runs r and depths k of
 * factors[row_offsets[i] + run_offsets[r] + k] * weight[r][k][j]. */
typedef struct {
    const factor *factors;
    const size_t *run_offsets;
    size_t runs, run_depth; /* The depth is padded. */
    const weight *panel;
    size_t columns;
    const int32_t *starts;
    const float *scales; /* If set, `out` gets `columns` native bytes a row. If not, whole vsums. */
    int32_t zero_point;
    size_t out_stride_bytes;
    /* Memory that is needed next. The tiles fetch a little with each step, and advance this. */
    uintptr_t ahead;
    size_t ahead_step_bytes;
} panel_product;

#define multiply_panel ISA(multiply_panel)
void multiply_panel(panel_product *job, const size_t *row_offsets, size_t rows, void *out);
