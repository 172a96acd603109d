/* Fourier transforms of any length: radix 2 for a power of two, and for any other length Bluestein's method,
 * which multiplies by a chirp, convolves with its conjugate through radix 2, and multiplies again.
 * It works in doubles: in floats a faint bin can round to zero, and models take its phase by dividing.
 * The parts of complex numbers lie apart, so that the compiler makes vector code of the loops. */
#include <float.h>
#include <math.h>

#include "kernel.h"
#include "kernels/spectral/fourier_params.h"

typedef struct {
    double *re, *im;
} numbers;

typedef struct {
    size_t size;      /* Of the radix 2 transforms. */
    numbers twiddles; /* Those of a stage that pairs numbers `half` apart start at `half`. */
    numbers chirp;    /* exp(-i pi k^2 / length). */
    numbers filter;   /* The spectrum of the chirp's conjugate, over `size`, in bit-reversed order. */
} tables;

INLINE size_t radix_2_size(size_t length) {
    size_t size = 1;
    while (size < length) size *= 2;
    return size == length ? size : 2 * size;
}

INLINE numbers numbers_at(double *room, size_t size) { return (numbers){room, room + size}; }

INLINE tables tables_of(const context *run, const fourier_params *p) {
    const size_t size = radix_2_size(p->length);
    double *room = address_of(run, p->tables);
    return (tables){size, numbers_at(room, size), numbers_at(room + 2 * size, size),
                    numbers_at(room + 4 * size, size)};
}

EXPORT_SIZE(fourier_tables_bytes, fourier_params) { return 6 * radix_2_size(p->length) * sizeof(double); }
EXPORT_SIZE(fourier_scratch_bytes, fourier_params) { return 2 * radix_2_size(p->length) * sizeof(double); }

/* The butterflies of one stage. Those of the inverse undo those of the forward transform, but for a factor
 * of 2. */
INLINE void butterflies(double *restrict re, double *restrict im, const tables *t, size_t half, bool undo) {
    const double *restrict w_re = t->twiddles.re + half, *restrict w_im = t->twiddles.im + half;
    for (size_t first = 0, size = t->size; first < size; first += 2 * half) {
        INDEPENDENT_TURNS
        for (size_t j = 0; j < half; j++) {
            const size_t a = first + j, b = a + half;
            const double b_re = undo ? re[b] * w_re[j] + im[b] * w_im[j] : re[b];
            const double b_im = undo ? im[b] * w_re[j] - re[b] * w_im[j] : im[b];
            const double less_re = re[a] - b_re, less_im = im[a] - b_im;
            re[a] += b_re, im[a] += b_im;
            re[b] = undo ? less_re : less_re * w_re[j] - less_im * w_im[j];
            im[b] = undo ? less_im : less_im * w_re[j] + less_re * w_im[j];
        }
    }
}

/* The shortest loops are only quick if their length is a constant. */
INLINE void stage(numbers z, const tables *t, size_t half, bool undo) {
    UNROLLED_FOR(power, 3)
        if (half == 1u << power) butterflies(z.re, z.im, t, 1u << power, undo);
    if (half > 4) butterflies(z.re, z.im, t, half, undo);
}

/* Leaves the spectrum in bit-reversed order. */
NOINLINE void transform(numbers z, const tables *t) {
    for (size_t half = t->size / 2; half; half /= 2) stage(z, t, half, false);
}

/* From a spectrum in bit-reversed order to `size` times its signal. */
NOINLINE void transform_back(numbers z, const tables *t) {
    for (size_t half = 1; half < t->size; half *= 2) stage(z, t, half, true);
}

INLINE void multiply(numbers z, numbers by, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const double re = z.re[i], im = z.im[i];
        z.re[i] = re * by.re[i] - im * by.im[i];
        z.im[i] = re * by.im[i] + im * by.re[i];
    }
}

/* One item of work. */
KERNEL(fourier_tables, fourier_params) {
    (void)begin, (void)end;
    const tables t = tables_of(run, p);
    const size_t half = t.size / 2, length = p->length;
    for (size_t j = 0; j < half; j++) {
        t.twiddles.re[half + j] = cos(M_PI * j / half);
        t.twiddles.im[half + j] = -sin(M_PI * j / half);
    }
    for (size_t at = half; at-- > 1;)
        t.twiddles.re[at] = t.twiddles.re[2 * at], t.twiddles.im[at] = t.twiddles.im[2 * at];
    if (t.size == length) return;
    memset(t.filter.re, 0, 2 * t.size * sizeof(double));
    for (size_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), k++) {
        const double re = cos(M_PI * square / length), im = sin(M_PI * square / length);
        const size_t opposite = k ? t.size - k : 0;
        t.chirp.re[k] = re, t.chirp.im[k] = -im;
        t.filter.re[k] = t.filter.re[opposite] = re / t.size;
        t.filter.im[k] = t.filter.im[opposite] = im / t.size;
    }
    transform(t.filter, &t);
}

INLINE float *line_at(const context *run, const fourier_params *p, const signal_lines *lines, size_t item) {
    const size_t batch = item / p->lines_per_batch, line = item % p->lines_per_batch;
    return (float *)address_of(run, lines->data) +
           (batch * lines->batch_stride + line * lines->line_stride) * lines->parts;
}

/* The inverse is the forward transform between two conjugations, which this and `write_line` do. */
INLINE void read_line(const fourier_params *p, const float *x, const float *window, numbers z) {
    const bool is_half = p->y.parts == 1;
    const size_t count = min_size(p->x.length, is_half ? p->length / 2 + 1 : p->length);
    for (size_t i = 0; i < count; i++, x += p->x.step * p->x.parts) {
        const double weight = window ? window[i] : 1;
        z.re[i] = x[0] * weight;
        if (p->x.parts == 2) z.im[i] = x[1] * (p->is_inverse ? -weight : weight);
    }
    if (!is_half) return;
    for (size_t i = 1; i < count; i++) z.re[p->length - i] = z.re[i], z.im[p->length - i] = -z.im[i];
    z.im[0] = 0; /* These two bins are their own conjugates. */
    if (p->length % 2 == 0) z.im[p->length / 2] = 0;
}

/* Counts up in bit-reversed order: the highest clear bit is set, and those above it are cleared. */
INLINE size_t next_reversed(size_t at, size_t size) {
    size_t bit = size / 2;
    for (; at & bit; bit /= 2) at ^= bit;
    return at | bit;
}

INLINE void write_line(const fourier_params *p, numbers z, bool is_reversed, float *y) {
    const double scale = p->is_inverse ? 1.0 / p->length : 1;
    for (size_t i = 0, at = 0; i < p->y.length; i++, y += p->y.step * p->y.parts) {
        y[0] = (float)(z.re[at] * scale);
        if (p->y.parts == 2) y[1] = (float)(z.im[at] * (p->is_inverse ? -scale : scale));
        at = is_reversed ? next_reversed(at, p->length) : at + 1;
    }
}

/* A real signal's first and middle bins are real, but Bluestein's method leaves a rounding error in their
 * imaginary parts. Its sign decides whether a negative bin's phase is pi or -pi. Vocoders are trained on pi,
 * and PyTorch's export of atan2 gives that only above zero, so the error is made positive. */
INLINE void settle_real_bins(numbers z, size_t length) {
    z.im[0] = fabs(z.re[0]) * DBL_EPSILON;
    if (length % 2 == 0) z.im[length / 2] = fabs(z.re[length / 2]) * DBL_EPSILON;
}

KERNEL(fourier, fourier_params) {
    const tables t = tables_of(run, p);
    const numbers z = numbers_at(run->scratch, t.size);
    const bool is_power_of_2 = t.size == p->length;
    for (size_t item = begin; item < end; item++) {
        memset(z.re, 0, 2 * t.size * sizeof(double));
        read_line(p, line_at(run, p, &p->x, item), address_of(run, p->window), z);
        if (is_power_of_2) {
            transform(z, &t);
        } else {
            multiply(z, t.chirp, p->length);
            transform(z, &t);
            multiply(z, t.filter, t.size);
            transform_back(z, &t);
            multiply(z, t.chirp, p->y.length);
            if (p->x.parts == 1 && !p->is_inverse) settle_real_bins(z, p->length);
        }
        write_line(p, z, is_power_of_2, line_at(run, p, &p->y, item));
    }
}
