/* The tables of Resize. They are filled here, so that a new size needs no Python. */
#include <math.h>

#include "kernel.h"
#include "kernels/movement/taps_params.h"

/* Where in the input an output lies. */
INLINE double coordinate_of(const resize_taps_params *p, double scale, double at) {
    const double from = p->axis.from, to = p->axis.to;
    switch (p->coordinates) {
    case PLACE_ASYMMETRIC:
        return at / scale;
    case PLACE_TF_HALF_PIXEL_FOR_NN:
        return (at + 0.5) / scale;
    case PLACE_ALIGN_CORNERS:
        return at * (from - 1) / (to > 1 ? to - 1 : 1);
    case PLACE_HALF_PIXEL_SYMMETRIC:
        return (from - to / scale) / 2 + (at + 0.5) / scale - 0.5;
    default:
        return p->coordinates == PLACE_PYTORCH_HALF_PIXEL && to == 1 ? at : (at + 0.5) / scale - 0.5;
    }
}

INLINE double nearest(sampling_mode sampling, double coordinate) {
    const double at =
        (float)coordinate; /* This removes the error from one that should be whole or halfway. */
    if (sampling == SAMPLE_ROUND_PREFER_FLOOR) return ceil(at - 0.5);
    if (sampling == SAMPLE_ROUND_PREFER_CEIL) return floor(at + 0.5);
    return sampling == SAMPLE_FLOOR ? floor(at) : ceil(at);
}

INLINE int64_t clamped(double index, size_t size) {
    return index < 0 ? 0 : index < size ? (int64_t)index : (int64_t)size - 1;
}

INLINE double weight_of(const resize_taps_params *p, double index, double coordinate, double squeeze) {
    if (p->exclude_outside && (index < 0 || index >= p->axis.from)) return 0;
    const double d = fabs(index - coordinate) * squeeze, a = p->cubic_coeff_a;
    if (p->sampling == SAMPLE_LINEAR) return d < 1 ? 1 - d : 0;
    if (d <= 1) return ((a + 2) * d - (a + 3)) * (d * d) + 1;
    return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

KERNEL(resize_taps, resize_taps_params) {
    const size_t taps = p->axis.taps;
    const double scale = p->scale ? p->scale : (double)p->axis.to / p->axis.from;
    const double squeeze = p->antialias && scale < 1 ? scale : 1;
    int64_t *indices = address_of(run, p->axis.indices);
    float *weights = address_of(run, p->axis.weights);
    for (size_t output = begin; output < end; output++) {
        const double coordinate = coordinate_of(p, scale, output);
        if (p->sampling < SAMPLE_LINEAR) {
            indices[output] = clamped(nearest(p->sampling, coordinate), p->axis.from);
            continue;
        }
        const double first = floor(coordinate) + 1 - (double)(taps / 2);
        double total = 0;
        for (size_t k = 0; k < taps; k++) total += weight_of(p, first + k, coordinate, squeeze);
        for (size_t k = 0; k < taps; k++) {
            indices[output * taps + k] = clamped(first + k, p->axis.from);
            weights[output * taps + k] = weight_of(p, first + k, coordinate, squeeze) / total;
        }
    }
}
