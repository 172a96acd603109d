/* Transposed convolution: an ordinary one gives every phase of the stride, and these are then dealt out. */
#include "kernels/conv/transposed_params.h"
#include "kernels/gemm/few_columns.h"

/* The tap of the transposed kernel that a phase applies at tap `tap` of the ordinary one, or -1. */
static ptrdiff_t source_tap(const window_axis *axis, size_t tap, size_t phase) {
    const size_t at = (ceil_div(extent_of(axis), axis->stride) - 1 - tap) * axis->stride + phase;
    return at % axis->dilation == 0 && at < extent_of(axis) ? (ptrdiff_t)(at / axis->dilation) : -1;
}

KERNEL(pack_phases, pack_phases_params) {
    const size_t taps_across = ceil_div(extent_of(&p->across), p->across.stride);
    const size_t taps = ceil_div(extent_of(&p->down), p->down.stride) * taps_across;
    const size_t depth = taps * p->group_inputs, cols = p->down.stride * p->across.stride * p->group_channels;
    const size_t panels = ceil_div(cols, GEMM_NR), kernel = p->down.kernel * p->across.kernel;
    for (size_t item = begin; item < end; item++) {
        const size_t group = item / panels, first = item % panels * GEMM_NR;
        const size_t width = round_up(min_size(GEMM_NR, cols - first), LANES);
        const float *weights = address_of(run, p->weights);
        weights += group * p->group_inputs * p->group_channels * kernel;
        float *to =
            (float *)address_of(run, p->packed) + group * gemm_packed_floats(depth, cols) + first * depth;
        for (size_t tap = 0; tap < taps; tap++) {
            ptrdiff_t sources[GEMM_NR];
            for (size_t j = 0; j < width; j++) {
                const size_t phase = (first + j) / p->group_channels,
                             channel = (first + j) % p->group_channels;
                const ptrdiff_t y = source_tap(&p->down, tap / taps_across, phase / p->across.stride);
                const ptrdiff_t x = source_tap(&p->across, tap % taps_across, phase % p->across.stride);
                const bool is_used = first + j < cols && y >= 0 && x >= 0;
                sources[j] = is_used ? (ptrdiff_t)(channel * kernel + y * p->across.kernel + x) : -1;
            }
            for (size_t input = 0; input < p->group_inputs; input++, to += width) {
                const float *from = weights + input * p->group_channels * kernel;
                for (size_t j = 0; j < width; j++) to[j] = sources[j] < 0 ? 0.0f : from[sources[j]];
            }
        }
    }
}

/* A pixel of the ordinary convolution has, for each group in turn, the channels of each phase. */
INLINE size_t result_cols(const conv_transpose_params *p) {
    return p->phases.shape.groups * p->phases.tiles.cols;
}

/* One line of one group's output, from the results for its phase. */
static void deal_line(const conv_transpose_params *p, float *to, const float *from) {
    const size_t channels = p->group_channels, y_stride = p->phases.window.y_stride;
    const size_t stride = p->across.stride, cols = result_cols(p);
    for (size_t x = 0, phase = p->across.before; x < p->across.output;) {
        const size_t pixels = y_stride == channels ? min_size(stride - phase, p->across.output - x) : 1;
        for (size_t i = 0, count = pixels * channels; i < count; i += LANES)
            vf32_store_up_to(to + x * y_stride + i, vf32_load_up_to(from + phase * channels + i, count - i),
                             count - i);
        x += pixels;
        if ((phase += pixels) == stride) phase = 0, from += cols;
    }
}

/* The same for all groups, where each has one channel. */
static void deal_singles(const conv_transpose_params *p, float *restrict to, const float *restrict from) {
    const size_t groups = p->phases.shape.groups, phases = p->phases.tiles.cols, stride = p->across.stride;
    const size_t y_stride = p->phases.window.y_stride, width = p->across.output;
    if (y_stride == 1 && stride == 2 && !p->across.before) { /* A mask that doubles goes by pairs. */
        for (size_t i = 0; i < width / 2; i++) memcpy(to + 2 * i, from + i * phases, 2 * sizeof *to);
        if (width % 2) to[width - 1] = from[width / 2 * phases];
        return;
    }
    for (size_t first = 0; first < min_size(stride, width); first++) {
        const size_t at = first + p->across.before;
        const float *source = from + at / stride * groups * phases + at % stride;
        if (groups == 1)
            for (size_t x = first; x < width; x += stride, source += phases) to[x * y_stride] = *source;
        else
            for (size_t x = first; x < width; x += stride)
                for (size_t group = 0; group < groups; group++, source += phases)
                    to[x * y_stride + group] = *source;
    }
}

/* After the driver's part, a thread's scratch holds a bias for each column, and then a block's results. */
INLINE size_t driver_bytes(const conv_transpose_params *p) {
    return p->has_few_columns ? ISA(lw_few_columns_scratch_bytes)(&p->phases)
                              : ISA(lw_gemm_driver_scratch_bytes)(&p->phases);
}

EXPORT_SIZE(conv_transpose_scratch_bytes, conv_transpose_params) {
    const size_t cols = result_cols(p);
    return driver_bytes(p) +
           (round_up(cols, LANES) + max_block_rows(&p->phases.tiles) * cols) * sizeof(float);
}

static void multiply_groups(const conv_transpose_params *p, const context *run, gemm_job job) {
    if (p->has_few_columns) {
        multiply_few_columns(&p->phases, run, &job);
        return;
    }
    for (size_t group = 0; group < p->phases.shape.groups; group++, next_group(&job, &p->phases)) {
        gemm(&job);
        job.c = (float *)job.c + job.cols;
        if (job.bias) job.bias += job.cols;
    }
}

KERNEL(conv_transpose, conv_transpose_params) {
    const gemm_params *conv = &p->phases;
    const size_t cols = result_cols(p), channels = p->group_channels, groups = conv->shape.groups;
    const size_t y_stride = conv->window.y_stride, width = conv->window.across.output;
    float *phase_bias = skip_bytes(run->scratch, driver_bytes(p)),
          *results = phase_bias + round_up(cols, LANES);
    const float *bias = address_of(run, conv->after.bias);
    for (size_t col = 0; bias && col < cols; col += channels)
        memcpy(phase_bias + col, bias + col / conv->tiles.cols * channels, channels * sizeof(float));
    for (size_t item = begin; item < end;) {
        const block b = next_block(&conv->tiles, run, &item, end);
        gemm_job job = open_block(conv, run, &b);
        set_result(&job, &conv->window, &conv->after, run, 0, 0);
        job.bias = bias ? phase_bias : NULL, job.c = results, job.c_stride = cols;
        multiply_groups(p, run, job);

        const ptrdiff_t top = origin_of(&p->down, b.row / width);
        const span lines = inside(top, b.rows / width * p->down.stride, 1, p->down.output);
        const size_t first_pixel = (b.matrix * p->down.output + top + lines.first) * p->across.output;
        float *y = (float *)address_of(run, conv->window.y) + first_pixel * y_stride;
        for (size_t line = lines.first; line < lines.end; line++) {
            const float *from = results + line / p->down.stride * width * cols;
            from += line % p->down.stride * p->across.stride * channels;
            float *to = y + (line - lines.first) * p->across.output * y_stride;
            if (channels == 1)
                deal_singles(p, to, from);
            else
                for (size_t group = 0; group < groups; group++)
                    deal_line(p, to + group * channels, from + group * conv->tiles.cols);
        }
        apply_chain(&conv->after.chain, run, y, y_stride, first_pixel, 0,
                    (lines.end - lines.first) * p->across.output, groups * channels);
    }
}
