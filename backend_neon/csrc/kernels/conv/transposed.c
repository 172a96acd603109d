/* Transposed convolution: an ordinary one gives every phase of the stride, and these are then dealt out. */
#include "kernels/conv/transposed_params.h"
#include "kernels/gemm/driver.h"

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

/* One line of one group's output, from the results for its phase. */
static void deal_line(const conv_transpose_params *p, float *to, const float *from) {
    const size_t channels = p->group_channels, y_stride = p->phases.window.y_stride;
    const size_t stride = p->across.stride, cols = p->phases.tiles.cols;
    for (size_t x = 0, phase = p->across.before; x < p->across.output;) {
        const size_t pixels = y_stride == channels ? min_size(stride - phase, p->across.output - x) : 1;
        for (size_t i = 0, count = pixels * channels; i < count; i += LANES)
            vf32_store_up_to(to + x * y_stride + i, vf32_load_up_to(from + phase * channels + i, count - i),
                             count - i);
        x += pixels;
        if ((phase += pixels) == stride) phase = 0, from += cols;
    }
}

/* After the driver's part, a thread's scratch holds a bias for each phase, and then a block's results. */
INLINE size_t driver_bytes(const conv_transpose_params *p) {
    return ISA(lw_gemm_driver_scratch_bytes)(&p->phases);
}

EXPORT_SIZE(conv_transpose_scratch_bytes, conv_transpose_params) {
    const tiling *t = &p->phases.tiles;
    return driver_bytes(p) + (round_up(t->cols, LANES) + max_block_rows(t) * t->cols) * sizeof(float);
}

KERNEL(conv_transpose, conv_transpose_params) {
    const gemm_params *conv = &p->phases;
    const size_t cols = conv->tiles.cols, channels = p->group_channels, y_stride = conv->window.y_stride;
    const size_t line_floats = p->across.output * y_stride, width = conv->window.across.output;
    float *phase_bias = skip_bytes(run->scratch, driver_bytes(p)),
          *results = phase_bias + round_up(cols, LANES);
    const float *bias = address_of(run, conv->after.bias);
    for (size_t item = begin; item < end;) {
        const block b = next_block(&conv->tiles, run, &item, end);
        const ptrdiff_t top = origin_of(&p->down, b.row / width);
        const span lines = inside(top, b.rows / width * p->down.stride, 1, p->down.output);
        const size_t first_line = b.matrix * p->down.output + top + lines.first;
        float *y = (float *)address_of(run, conv->window.y) + first_line * line_floats;

        gemm_job part = open_block(conv, run, &b);
        set_result(&part, &conv->window, &conv->after, run, 0, 0);
        part.bias = bias ? phase_bias : NULL;
        part.c = results;
        part.c_stride = cols;
        for (size_t group = 0; group < conv->shape.groups; group++, next_group(&part, conv)) {
            for (size_t col = 0; bias && col < cols; col += channels)
                memcpy(phase_bias + col, bias + group * channels, channels * sizeof(float));
            gemm(&part);
            for (size_t line = lines.first; line < lines.end; line++) {
                const float *from = results + line / p->down.stride * width * cols;
                from += line % p->down.stride * p->across.stride * channels;
                deal_line(p, y + (line - lines.first) * line_floats + group * channels, from);
            }
        }
        apply_chain(&conv->after.chain, run, y, y_stride, first_line * p->across.output, 0,
                    (lines.end - lines.first) * p->across.output, conv->shape.groups * channels);
    }
}
