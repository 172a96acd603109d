/* RoiAlign. Bilinear weights are separable, so each row of bins first pools its rows of pixels into one, with
 * vectors along the row. Those rows are transposed, and their columns are pooled with vectors across the
 * channels. A tap of weight 0 gives 0, even if its pixel is NaN. */
#include "kernels/detection/sampling_params.h"
#include "kernels/reduce/fold.h"
#include "vec/transpose.h"

enum { MAX_SAMPLES = 1 << 12 }; /* Along one axis of a region. */

/* A region along one axis, in pixels. */
typedef struct {
    float start, bin_size, samples; /* The samples are those of one bin. */
} extent;

typedef struct {
    size_t index;
    float weight;
} tap;

typedef struct {
    size_t per_bin, first, last; /* Only the pixels from `first` to `last` have taps. */
    tap taps[2 * MAX_SAMPLES];
} axis_taps;

typedef struct {
    axis_taps down, across;
    float floats[]; /* For LANES channels: the pooled rows, their transpose, and a row of bins. */
} room;

/* `ends` has the region's start, and two floats later its end. */
INLINE extent extent_along(const roi_align_params *p, const float *ends, roi_axis axis) {
    const float start = ends[0] * p->spatial_scale, size = ends[2] * p->spatial_scale - start;
    const float bin_size = (!p->is_half_pixel && size < 1 ? 1 : size) / (float)axis.bins;
    const float samples = p->sampling_ratio ? (float)p->sampling_ratio : bin_size < 0 ? 0 : ceilf(bin_size);
    return (extent){p->is_half_pixel ? start - 0.5f : start, bin_size, samples};
}

/* Runs first, and ends the run if a region has too many samples. An item of work is a region. */
KERNEL(check_regions, roi_align_params) {
    for (size_t region = begin; region < end; region++) {
        const float *corners = (const float *)address_of(run, p->rois) + 4 * region;
        const double across = extent_along(p, corners, p->across).samples * (double)p->across.bins;
        const double down = extent_along(p, corners + 1, p->down).samples * (double)p->down.bins;
        if (!(across <= MAX_SAMPLES && down <= MAX_SAMPLES))
            report_bad_index(run, (int64_t)region, MAX_SAMPLES * MAX_SAMPLES);
    }
}

INLINE void find_taps(extent along, roi_axis axis, axis_taps *found) {
    const size_t samples = (size_t)along.samples;
    const double last = (double)(axis.size - 1);
    found->per_bin = 2 * samples, found->first = axis.size - 1, found->last = 0;
    tap *next = found->taps;
    for (size_t bin = 0; bin < axis.bins; bin++)
        for (size_t i = 0; i < samples; i++) {
            const double at = along.start + (bin + (i + 0.5) / samples) * along.bin_size;
            const bool is_inside = at >= -1 && at <= last + 1;
            const double clamped = at > last ? last : at > 0 ? at : 0;
            const size_t below = (size_t)clamped, above = min_size(below + 1, axis.size - 1);
            *next++ = (tap){below, is_inside ? (float)(below + 1 - clamped) : 0};
            *next++ = (tap){above, is_inside ? (float)(clamped - below) : 0};
            found->first = min_size(found->first, below);
            found->last = max_size(found->last, above);
        }
}

/* Pools `width` floats at each tap, which lies `stride` floats on for each step of its index. */
INLINE vf32 pool_taps(const float *x, size_t stride, size_t width, const tap *taps, size_t count,
                      bool takes_max) {
    vf32 pooled = vf32_splat(takes_max ? -INFINITY : 0);
    for (const tap *t = taps; t < taps + count; t++) {
        vf32 term = vf32_zero();
        if (t->weight != 0) term = vf32_load_up_to(x + t->index * stride, width) * t->weight;
        pooled = combine(takes_max ? REDUCE_MAX : REDUCE_SUM, pooled, term);
    }
    return pooled;
}

/* Up to LANES channels. ONNX takes the maximum over the weighted pixels, not over the samples that they add
 * up to. */
INLINE void align_planes(const roi_align_params *p, const float *planes, size_t channels, room *r, float *y,
                         bool takes_max) {
    const size_t width = p->across.size, pitch = width + LANES, bins = p->across.bins;
    const size_t per_row = r->down.per_bin, per_col = r->across.per_bin, first = r->across.first,
                 last = r->across.last;
    const float scale = takes_max ? 1 : 4.0f / (float)(per_row * per_col);
    float *rows = r->floats, *columns = rows + LANES * pitch, *pooled = columns + LANES * width;
    for (size_t row = 0; row < p->down.bins; row++, y += bins) {
        for (size_t c = 0; c < channels; c++)
            for (size_t col = first; col <= last; col += LANES) {
                const float *x = planes + c * p->down.size * width + col;
                vf32_store(
                    rows + c * pitch + col,
                    pool_taps(x, width, width - col, r->down.taps + row * per_row, per_row, takes_max));
            }
        transpose_f32(rows + first, pitch, columns + first * LANES, LANES, channels, last + 1 - first);
        for (size_t bin = 0; bin < bins; bin++)
            vf32_store(pooled + bin * LANES, pool_taps(columns, LANES, channels,
                                                       r->across.taps + bin * per_col, per_col, takes_max) *
                                                 scale);
        transpose_f32(pooled, LANES, y, p->down.bins * bins, bins, channels);
    }
}

EXPORT_SIZE(roi_align_scratch_bytes, roi_align_params) {
    return sizeof(room) + (2 * p->across.size + LANES + p->across.bins) * LANES * sizeof(float);
}

KERNEL(roi_align, roi_align_params) {
    const void *owners = address_of(run, p->batch_indices);
    const float *x = address_of(run, p->x), *rois = address_of(run, p->rois);
    const size_t bins = p->down.bins * p->across.bins, pixels = p->down.size * p->across.size;
    const size_t blocks = ceil_div(p->channels, LANES);
    room *r = run->scratch;
    for (size_t item = begin; item < end; item++) {
        const size_t region = item / blocks, channel = item % blocks * LANES;
        const size_t channels = min_size(LANES, p->channels - channel);
        const int64_t owner =
            p->has_wide_indices ? ((const int64_t *)owners)[region] : ((const int32_t *)owners)[region];
        if ((uint64_t)owner >= p->batch) {
            report_bad_index(run, owner, (int64_t)p->batch);
            return;
        }
        if (item == begin || channel == 0) {
            find_taps(extent_along(p, rois + 4 * region, p->across), p->across, &r->across);
            find_taps(extent_along(p, rois + 4 * region + 1, p->down), p->down, &r->down);
        }
        const float *planes = x + ((size_t)owner * p->channels + channel) * pixels;
        float *y = (float *)address_of(run, p->y) + (region * p->channels + channel) * bins;
        if (!r->down.per_bin || !r->across.per_bin)
            memset(y, 0, channels * bins * sizeof *y);
        else if (p->takes_max)
            align_planes(p, planes, channels, r, y, true);
        else
            align_planes(p, planes, channels, r, y, false);
    }
}
