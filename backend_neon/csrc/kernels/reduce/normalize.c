/* Layer, RMS, instance and group normalisation. A variance is always a sum of squared deviations from a mean,
 * so it keeps its digits however large the mean is. y may be x. */
#include "kernels/elementwise/chain.h"
#include "kernels/reduce/fold.h"
#include "kernels/reduce/normalize_params.h"
#include "vec/transpose.h"

INLINE float squared_deviations(const float *x, size_t count, vf32 mean) {
    vf32 totals[ACCUMULATORS] = {0};
    size_t at = 0;
    for (; at + ACCUMULATORS * LANES <= count; at += ACCUMULATORS * LANES)
        UNROLLED_FOR(i, ACCUMULATORS) {
            const vf32 deviation = vf32_load(x + at + i * LANES) - mean;
            totals[i] = vf32_fma(deviation, deviation, totals[i]);
        }
    for (; at < count; at += LANES) {
        const vf32 deviation = keep_first(vf32_load_up_to(x + at, count - at) - mean, count - at, 0.0f);
        totals[0] = vf32_fma(deviation, deviation, totals[0]);
    }
    return vf32_sum((totals[0] + totals[1]) + (totals[2] + totals[3]));
}

INLINE void scale_vector(const float *x, vf32 mean, float factor, const float *scale, const float *bias,
                         float *y, size_t at, size_t count) {
    const vf32 standard = (vf32_load_up_to(x + at, count) - mean) * factor;
    const vf32 shift = bias ? vf32_load_up_to(bias + at, count) : vf32_zero();
    vf32_store_up_to(y + at, vf32_fma(standard, vf32_load_up_to(scale + at, count), shift), count);
}

KERNEL(layer_norm, layer_norm_params) {
    const float *scale = address_of(run, p->scale), *bias = address_of(run, p->bias);
    const size_t cols = p->cols;
    const float *x = (const float *)address_of(run, p->x) + begin * cols;
    float *y = (float *)address_of(run, p->y) + begin * cols;
    for (size_t row = begin, waiting = 0; row < end; row++, x += cols, y += cols) {
        const vf32 mean =
            vf32_splat(p->centres ? vf32_sum(fold_row(REDUCE_SUM, x, cols)) / (float)cols : 0.0f);
        const float factor = 1.0f / sqrtf(squared_deviations(x, cols, mean) / (float)cols + p->epsilon);
        size_t at = 0;
        for (; at + LANES <= cols; at += LANES) scale_vector(x, mean, factor, scale, bias, y, at, LANES);
        if (at < cols) scale_vector(x, mean, factor, scale, bias, y, at, cols - at);
        /* The chain runs on a block of several rows at a time. */
        if (!p->chain.count || (++waiting * cols < CHAIN_BLOCK && row + 1 < end)) continue;
        apply_chain(&p->chain, run, y - (waiting - 1) * cols, cols, row + 1 - waiting, 0, waiting, cols);
        waiting = 0;
    }
}

INLINE size_t image_bands(const group_norm_params *p) { return ceil_div(p->pixels, p->band_pixels); }

/* The statistics are pairs of rows of `channels` floats. Each band of the batch has a pair: the means, and
 * the sums of squared deviations. After those, each image has one: its groups' means, and the scales. */
INLINE size_t pair_offset(const group_norm_params *p, size_t pair) { return pair * 2 * p->channels; }

INLINE float *band_moments(const context *run, const group_norm_params *p, size_t band) {
    return (float *)address_of(run, p->statistics) + pair_offset(p, band);
}

INLINE float *image_factors(const context *run, const group_norm_params *p, size_t image) {
    return band_moments(run, p, p->batch * image_bands(p) + image);
}

EXPORT_SIZE(group_norm_statistics_bytes, group_norm_params) {
    return pair_offset(p, p->batch * image_bands(p) + p->batch) * sizeof(float);
}

typedef struct {
    size_t image, first, rows; /* `first` counts pixels from the start of the tensor. */
} band;

INLINE band band_of(const group_norm_params *p, size_t item) {
    const size_t bands = image_bands(p), top = item % bands * p->band_pixels;
    return (band){item / bands, item / bands * p->pixels + top, min_size(p->band_pixels, p->pixels - top)};
}

/* Few channels would leave most of a vector empty, so the band is transposed first. */
NOINLINE void narrow_moments(const float *x, size_t rows, size_t channels, float *means) {
    float planes[BAND_ITEMS];
    transpose_f32(x, (ptrdiff_t)channels, planes, (ptrdiff_t)rows, rows, channels);
    for (size_t c = 0; c < channels; c++) {
        means[c] = vf32_sum(fold_row(REDUCE_SUM, planes + c * rows, rows)) / (float)rows;
        means[channels + c] = squared_deviations(planes + c * rows, rows, vf32_splat(means[c]));
    }
}

KERNEL(group_norm_moments, group_norm_params) {
    const size_t channels = p->channels;
    for (size_t item = begin; item < end; item++) {
        const band part = band_of(p, item);
        const float *x = (const float *)address_of(run, p->x) + part.first * channels;
        float *means = band_moments(run, p, item);
        if (channels < LANES) {
            narrow_moments(x, part.rows, channels, means);
            continue;
        }
        for (size_t col = 0; col < channels; col += LANES) {
            const size_t left = channels - col;
            const vf32 mean = fold_column(REDUCE_SUM, x + col, channels, part.rows, left) / (float)part.rows;
            vf32 total = vf32_zero();
            for (size_t row = 0; row < part.rows; row++) {
                const vf32 deviation = vf32_load_up_to(x + row * channels + col, left) - mean;
                total = vf32_fma(deviation, deviation, total);
            }
            vf32_store_up_to(means + col, mean, left);
            vf32_store_up_to(means + channels + col, total, left);
        }
    }
}

KERNEL(group_norm_factors, group_norm_params) {
    const size_t channels = p->channels, width = channels / p->groups, bands = image_bands(p);
    const float *scale = address_of(run, p->scale);
    for (size_t item = begin; item < end; item++) {
        const size_t image = item / p->groups, first = item % p->groups * width;
        const float *moments = band_moments(run, p, image * bands);
        const double origin = moments[first], count = (double)p->pixels * (double)width;
        double sum = 0, squares = 0; /* About an origin near the mean. */
        for (size_t i = 0; i < bands; i++, moments += 2 * channels) {
            const double rows = (double)min_size(p->band_pixels, p->pixels - i * p->band_pixels);
            for (size_t col = first; col < first + width; col++) {
                const double offset = moments[col] - origin;
                sum += rows * offset;
                squares += moments[channels + col] + rows * offset * offset;
            }
        }
        const double factor = 1 / sqrt((squares - sum * sum / count) / count + p->epsilon);
        float *factors = image_factors(run, p, image);
        for (size_t col = first; col < first + width; col++) {
            factors[col] = (float)(origin + sum / count);
            factors[channels + col] = (float)(factor * scale[col]);
        }
    }
}

/* For few channels, the band is one long row. Their factors repeat along it, so a table of a few vectors has
 * them. */
NOINLINE void apply_narrow(const float *x, float *y, size_t count, size_t channels, const float *factors,
                           const float *bias) {
    float means[2 * LANES], scales[2 * LANES], shifts[2 * LANES];
    for (size_t i = 0, c = 0; i < 2 * LANES; i++, c = c + 1 < channels ? c + 1 : 0)
        means[i] = factors[c], scales[i] = factors[channels + c], shifts[i] = bias ? bias[c] : 0.0f;
    for (size_t at = 0, c = 0, step = LANES % channels; at < count; at += LANES) {
        scale_vector(x + at, vf32_load(means + c), 1.0f, scales + c, shifts + c, y + at, 0, count - at);
        c += c + step < channels ? step : step - channels;
    }
}

KERNEL(group_norm_apply, group_norm_params) {
    const size_t channels = p->channels;
    const float *bias = address_of(run, p->bias);
    for (size_t item = begin; item < end; item++) {
        const band part = band_of(p, item);
        const float *x = (const float *)address_of(run, p->x) + part.first * channels;
        const float *means = image_factors(run, p, part.image);
        float *y = (float *)address_of(run, p->y) + part.first * channels;
        if (channels < LANES)
            apply_narrow(x, y, part.rows * channels, channels, means, bias);
        else
            for (size_t start = 0; start < part.rows * channels; start += channels)
                for (size_t col = 0; col < channels; col += LANES) {
                    const vf32 mean = vf32_load_up_to(means + col, channels - col);
                    scale_vector(x + start, mean, 1.0f, means + channels, bias, y + start, col,
                                 channels - col);
                }
        if (p->chain.count) apply_chain(&p->chain, run, y, channels, part.first, 0, part.rows, channels);
    }
}
