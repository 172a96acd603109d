/* The nbits format: floats times weights of 4 or 8 bits, with a scale for each block of a column.
 *
 * Where the input may be rounded to bytes, a microkernel multiplies those. Otherwise a few rows meet the
 * codes in registers, and more share weights that are widened for the float32 tile. */
#include "kernels/gemm/input_nbits.h"
#include "kernels/gemm/pack_nbits.h"

static size_t scratch_bytes(const gemm_params *p) {
    const size_t groups = groups_in_row(&p->shape);
    if (p->input_ranges != KEEPS_FLOATS) return max_block_rows(&p->tiles) * groups * sizeof(byte_group);
    return WIDENED_BYTES + MAX_STREAMED_ROWS * groups * sizeof(float_group);
}

/* Adds one unit of depth. Alternate steps have sums of their own, so that none waits for the last. */
INLINE void add_float_unit(vf32 sums[2][GEMM_NV], const float *x, const vwords *codes, size_t bits) {
    const size_t words = words_in_unit(bits), in_word = 32 / bits;
    UNROLLED_FOR(w, words)
        UNROLLED_FOR(i, in_word)
            UNROLLED_FOR(j, GEMM_NV) {
                const vwords word = vwords_load(codes + j * words + w);
                const uint32_t shift = (uint32_t)(i * bits), mask = ((1u << bits) - 1) << shift;
                const vf32 code = vwords_to_f32(i + 1 < in_word ? word & mask : word >> shift);
                vf32_accumulate(&sums[i % 2][j], code, vf32_splat(x[w * in_word + i]));
            }
}

/* One row of floats times a whole panel. */
INLINE void stream_row(const gemm_job *panel, const panels *shape, size_t row, const float_group *group,
                       size_t bits) {
    const panel_map map = map_panel(shape, GEMM_NR);
    const void *block = skip_bytes(panel->b, map.first_block);
    vf32 totals[GEMM_NV] = {0};
    for (size_t index = 0; index < map.blocks; index++, block = skip_bytes(block, map.block_bytes)) {
        const vwords *codes = skip_bytes(block, map.codes);
        vf32 sums[2][GEMM_NV] = {0};
        float x_sum = 0.0f;
        prefetch_stream(block, GEMM_NR * sizeof(float));
        for (size_t g = 0; g < map.groups; g++, x_sum += group++->sum)
            for (size_t unit = 0; unit < map.units; unit++, codes += GEMM_NV * words_in_unit(bits)) {
                prefetch_stream(codes, GEMM_NR * UNIT * bits / 8);
                add_float_unit(sums, group->x + unit * UNIT, codes, bits);
            }
        UNROLLED_FOR(j, GEMM_NV) {
            const vf32 zero = zero_points_of(shape, &map, block, j);
            const vf32 sum = vf32_fma(zero, vf32_splat(-x_sum), sums[0][j] + sums[1][j]);
            totals[j] = vf32_fma(sum, vf32_load_as(shape->floats, block, j), totals[j]);
        }
    }
    UNROLLED_FOR(j, GEMM_NV) finish_vector(panel, row, j * LANES, totals[j]);
}

static void multiply_floats(const gemm_params *p, const context *run, const gemm_job *job) {
    const panels *shape = &p->shape;
    const size_t groups = groups_in_row(shape), bytes = column_bytes(shape);
    const bool streams = p->tiles.rows <= MAX_STREAMED_ROWS;
    float_group *input = skip_bytes(run->scratch, WIDENED_BYTES);
    for (size_t row = 0; streams && job->has_new_rows && row < job->rows; row++)
        arrange_floats(shape, (const float *)job->a + row * job->a_stride, input + row * groups);
    for (size_t col = 0; col < job->cols; col += GEMM_NR) {
        const gemm_job panel = panel_job_at(p, job, col, bytes);
        if (!streams || panel.cols < GEMM_NR)
            multiply_widened(p, run, &panel, bytes);
        else if (shape->bits == 4)
            for (size_t row = 0; row < job->rows; row++)
                stream_row(&panel, shape, row, input + row * groups, 4);
        else
            for (size_t row = 0; row < job->rows; row++)
                stream_row(&panel, shape, row, input + row * groups, 8);
        apply_panel_chain(p, run, &panel);
    }
}

/* Each thread rounds the rows that it needs. That costs less than a step of its own for all to wait for. */
static void multiply_bytes(const gemm_params *p, const context *run, const gemm_job *job) {
    const panels *shape = &p->shape;
    const size_t groups = groups_in_row(shape), bytes = column_bytes(shape);
    byte_group *input = run->scratch;
    for (size_t row = 0; job->has_new_rows && row < job->rows; row++)
        (p->input_ranges == RANGES_BY_ROW ? quantize_row : quantize_groups)(
            shape, (const float *)job->a + row * job->a_stride, input + row * groups);
    panel_map map = map_panel(shape, GEMM_NR);
    for (size_t col = 0; col < job->cols; col += GEMM_NR) {
        gemm_job panel = panel_job_at(p, job, col, bytes);
        panel.a = input, panel.a_stride = groups;
        if (panel.cols < GEMM_NR) map = map_panel(shape, round_up(panel.cols, LANES));
        ((tile_nbits *)job->tile)(&panel, shape, &map);
        apply_panel_chain(p, run, &panel);
    }
}

static void multiply(const gemm_params *p, const context *run, const gemm_job *job) {
    (p->input_ranges == KEEPS_FLOATS ? multiply_floats : multiply_bytes)(p, run, job);
}

EXPORT const gemm_format ISA(lw_format_nbits) = {
    .a_bytes = sizeof(float),
    .panel_cols = GEMM_NR,
    .scratch_bytes = scratch_bytes,
    .column_bytes = column_bytes,
    .pack = pack,
    .widen = widen,
    .widen_column = widen_column,
    .multiply = multiply,
};
