/* Pooling and softmax on bytes. */
#include "kernels/conv/pool_i8_params.h"
#include "vec/bytes.h"

/* The taps of one window along an axis. */
typedef struct {
    size_t first, inside; /* Where the first that is in the image lies, and how many are. */
    size_t padded;        /* How many are in the image or its padding. */
} span;

INLINE size_t taps_before(const window_axis *w, size_t start, size_t limit) {
    if (limit <= start) return 0;
    return min_size(w->kernel, w->dilation == 1 ? limit - start : ceil_div(limit - start, w->dilation));
}

INLINE span span_at(const window_axis *w, size_t position, size_t behind) {
    const size_t start = position * w->stride, skipped = taps_before(w, start, w->before);
    const size_t inside = taps_before(w, start, w->before + w->input) - skipped;
    return (span){inside ? start + skipped * w->dilation - w->before : 0, inside,
                  taps_before(w, start, w->before + w->input + behind)};
}

/* sum / count with halves away from zero. Floats come within one of it, and the remainder settles it. */
INLINE vsum rounded_quotient(vsum sum, int32_t count) {
    const vsum sign = sum >> 31, size = (sum ^ sign) - sign;
    vsum quotient = vsum_round(vsum_to_f32(size) / (float)count);
    const vsum twice_rest = 2 * (size - quotient * count);
    quotient += ((twice_rest + count) >> 31) - ((count - 1 - twice_rest) >> 31);
    return (quotient ^ sign) - sign;
}

INLINE vbytes mean_of(const pool_i8_params *p, vsum sums[4], size_t inside, size_t divisor,
                      const vformat *format) {
    const int32_t count = (int32_t)max_size(divisor, 1);
    vf32 steps[4];
    if (p->kind == POOL_I8_STORED_MEAN) {
        const int32_t shift = !p->x.format.flip ? 0
                              : (byte)0x80 < 0  ? 128
                                                : -128; /* From native to stored. */
        UNROLLED_FOR(j, 4) {
            const vsum mean = rounded_quotient(sums[j] + shift * (int32_t)inside, count);
            steps[j] = vsum_to_f32(mean - shift - p->x.format.zero_point);
        }
    } else {
        UNROLLED_FOR(j, 4)
            steps[j] =
                vsum_to_f32(sums[j] - p->x.format.zero_point * (int32_t)inside) / (float)count * p->ratio;
    }
    return round_to_bytes(steps, format);
}

INLINE void pool_row(const pool_i8_params *p, const byte *image, size_t row, byte *y, bool is_max) {
    const byte_images x = p->x;
    const vformat format = vformat_of(&p->format);
    const vbytes flip = vbytes_splat(x.format.flip);
    const size_t down = x.down.dilation * x.across.input * x.channels,
                 across = x.across.dilation * x.channels;
    const span rows = span_at(&x.down, row, p->below);
    for (size_t column = 0; column < x.across.output; column++, y += x.channels) {
        const span columns = span_at(&x.across, column, p->right);
        const byte *corner = image + (rows.first * x.across.input + columns.first) * x.channels;
        const size_t inside = rows.inside * columns.inside;
        for (size_t channel = 0; channel < x.channels; channel += BYTES) {
            vbytes result = format.low;
            vsum sums[4] = {0}, wide[4];
            for (size_t i = 0; i < rows.inside; i++)
                for (size_t k = 0; k < columns.inside; k++) {
                    const vbytes tap =
                        vbytes_load_up_to(corner + i * down + k * across + channel, x.channels - channel) ^
                        flip;
                    result = vbytes_max(result, tap);
                    vbytes_widen(tap, wide);
                    UNROLLED_FOR(j, 4) sums[j] += wide[j];
                }
            result = is_max ? vbytes_min(result, format.high)
                            : mean_of(p, sums, inside,
                                      p->counts_padding ? rows.padded * columns.padded : inside, &format);
            vbytes_store_up_to(y + channel, result ^ format.flip, x.channels - channel);
        }
    }
}

KERNEL(pool_i8, pool_i8_params) {
    const byte_images *x = &p->x;
    const size_t image_size = x->down.input * x->across.input * x->channels;
    for (size_t item = begin; item < end; item++) {
        const byte *image = (const byte *)address_of(run, x->data) + item / x->down.output * image_size;
        byte *y = (byte *)address_of(run, p->y) + item * x->across.output * x->channels;
        if (p->kind == POOL_I8_MAX)
            pool_row(p, image, item % x->down.output, y, true);
        else
            pool_row(p, image, item % x->down.output, y, false);
    }
}

/* The powers come from a table and are summed in one order, so that every set gives the same bytes. */
KERNEL(softmax_i8, softmax_i8_params) {
    const float *powers = address_of(run, p->powers);
    const vformat format = vformat_of(&p->format);
    const size_t length = p->length;
    const byte flip = (byte)p->x_format.flip;
    float *shares = run->scratch;
    for (size_t row = begin; row < end; row++) {
        const byte *x = (const byte *)address_of(run, p->x) + row * length;
        byte *y = (byte *)address_of(run, p->y) + row * length;
        byte greatest = x[0] ^ flip;
        for (size_t i = 0; i < length; i++)
            greatest = (byte)(x[i] ^ flip) > greatest ? x[i] ^ flip : greatest;
        double total = 0.0;
        for (size_t i = 0; i < length; i++) total += shares[i] = powers[greatest - (byte)(x[i] ^ flip)];
        memset(shares + length, 0, BYTES * sizeof *shares);
        const float ratio = (float)(1.0 / (total * p->scale));
        for (size_t i = 0; i < length; i += BYTES) {
            vf32 steps[4];
            UNROLLED_FOR(j, 4) steps[j] = vf32_load(shares + i + j * LANES) * ratio;
            vbytes_store_up_to(y + i, vbytes_gather(round_to_bytes(steps, &format)) ^ format.flip,
                               length - i);
        }
    }
}
